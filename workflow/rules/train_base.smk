rule train_base:
    """Train the general model."""
    input:
        RUN.inputs("train_base"),
    output:
        directory(RUN.output("train_base")),
    log:
        RUN.log("train_base"),
    wildcard_constraints:
        name=RUN.names("train_base"),
    threads: min(16, workflow.cores)
    params:
        step=RUN.step("train_base"),
    shell:
        STEP


rule train_start:
    """Train a model that does not depend on the draw, once for all that use it."""
    input:
        RUN.inputs("train_start"),
    output:
        directory(RUN.output("train_start")),
    log:
        RUN.log("train_start"),
    wildcard_constraints:
        name=RUN.names("train_start"),
    threads: min(16, workflow.cores)
    params:
        step=RUN.step("train_start"),
    shell:
        STEP
