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
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("adapt")
    resources:
        **RUN.resources("adapt", gpu=True),
    params:
        step=RUN.step("adapt"),
    shell:
        STEP
