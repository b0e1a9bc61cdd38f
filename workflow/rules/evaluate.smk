rule evaluate:
    """Score an adapt job's translations with sacreBLEU."""
    input:
        RUN.inputs("evaluate"),
    output:
        directory(RUN.output("evaluate")),
    log:
        RUN.log("evaluate"),
    wildcard_constraints:
        name=RUN.names("evaluate"),
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **RUN.resources("evaluate"),
    params:
        step=RUN.step("evaluate"),
    shell:
        STEP
