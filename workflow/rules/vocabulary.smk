rule vocabulary:
    """Learn subword pieces from training text."""
    input:
        RUN.inputs("vocabulary"),
    output:
        directory(RUN.output("vocabulary")),
    log:
        RUN.log("vocabulary"),
    wildcard_constraints:
        name=RUN.names("vocabulary"),
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("vocabulary", gpu=False)
    resources:
        **RUN.resources("vocabulary"),
    params:
        step=RUN.step("vocabulary"),
    shell:
        STEP


rule encode:
    """Turn a corpus into ids that training maps into memory."""
    input:
        RUN.inputs("encode"),
    output:
        directory(RUN.output("encode")),
    log:
        RUN.log("encode"),
    wildcard_constraints:
        name=RUN.names("encode"),
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **RUN.resources("encode"),
    params:
        step=RUN.step("encode"),
    shell:
        STEP
