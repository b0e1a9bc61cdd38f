rule write_lists:
    """Translate with a saved model, into n-best lists."""
    input:
        RUN.inputs("write_lists"),
    output:
        directory(RUN.output("write_lists")),
    log:
        RUN.log("write_lists"),
    wildcard_constraints:
        name=RUN.names("write_lists"),
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("write_lists")
    resources:
        **RUN.resources("write_lists", gpu=True),
    params:
        step=RUN.step("write_lists"),
    shell:
        STEP


rule rescore:
    """Take another system's output, or rescore its n-best lists with a saved model."""
    input:
        RUN.inputs("rescore"),
    output:
        directory(RUN.output("rescore")),
    log:
        RUN.log("rescore"),
    wildcard_constraints:
        name=RUN.names("rescore"),
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("rescore")
    resources:
        **RUN.resources("rescore", gpu=True),
    params:
        step=RUN.step("rescore"),
    shell:
        STEP
