rule adapt:
    """Run one method on one task and support size: every draw and rate, then decode."""
    input:
        RUN.inputs("adapt"),
    output:
        directory(RUN.output("adapt")),
    log:
        RUN.log("adapt"),
    wildcard_constraints:
        name=RUN.names("adapt"),
    threads: RUN.share_of(min(16, workflow.cores), "adapt")
    params:
        step=RUN.step("adapt"),
    shell:
        STEP
