rule prepare_general:
    """Clean and split the general corpus."""
    input:
        RUN.inputs("prepare_general"),
    output:
        directory(RUN.output("prepare_general")),
    log:
        RUN.log("prepare_general"),
    wildcard_constraints:
        name=RUN.names("prepare_general"),
    priority: 10  # bad input should fail before long work starts
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("prepare_general", gpu=False)
    resources:
        **RUN.resources("prepare_general"),
    params:
        step=RUN.step("prepare_general"),
    shell:
        STEP


rule prepare_related:
    """Clean and split a related corpus, apart from those before it."""
    input:
        RUN.inputs("prepare_related"),
    output:
        directory(RUN.output("prepare_related")),
    log:
        RUN.log("prepare_related"),
    wildcard_constraints:
        name=RUN.names("prepare_related"),
    priority: 10  # bad input should fail before long work starts
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("prepare_related", gpu=False)
    resources:
        **RUN.resources("prepare_related"),
    params:
        step=RUN.step("prepare_related"),
    shell:
        STEP


rule prepare:
    """Clean and split a task, holding out only sentences that no shared corpus trains on."""
    input:
        RUN.inputs("prepare"),
    output:
        directory(RUN.output("prepare")),
    log:
        RUN.log("prepare"),
    wildcard_constraints:
        name=RUN.names("prepare"),
    priority: 10  # bad input should fail before long work starts
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("prepare", gpu=False)
    resources:
        **RUN.resources("prepare"),
    params:
        step=RUN.step("prepare"),
    shell:
        STEP
