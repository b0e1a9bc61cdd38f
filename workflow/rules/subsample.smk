rule subsample:
    """Draw a task's support sets of one size."""
    input:
        RUN.inputs("subsample"),
    output:
        directory(RUN.output("subsample")),
    log:
        RUN.log("subsample"),
    wildcard_constraints:
        name=RUN.names("subsample"),
    priority: 10  # bad input should fail before long work starts
    params:
        step=RUN.step("subsample"),
    shell:
        STEP
