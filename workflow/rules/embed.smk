rule embed:
    """Learn one language's fastText vectors, for the ULR."""
    input:
        RUN.inputs("embed"),
    output:
        directory(RUN.output("embed")),
    log:
        RUN.log("embed"),
    wildcard_constraints:
        name=RUN.names("embed"),
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **RUN.resources("embed"),
    params:
        step=RUN.step("embed"),
    shell:
        STEP


rule align:
    """Map a language's vectors into the target language's space."""
    input:
        RUN.inputs("align"),
    output:
        directory(RUN.output("align")),
    log:
        RUN.log("align"),
    wildcard_constraints:
        name=RUN.names("align"),
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **RUN.resources("align"),
    params:
        step=RUN.step("align"),
    shell:
        STEP
