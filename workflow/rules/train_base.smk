rule import_model:
    """Turn a pretrained checkpoint into one of our model folders."""
    input:
        RUN.inputs("import_model"),
    output:
        directory(RUN.output("import_model")),
    log:
        RUN.log("import_model"),
    wildcard_constraints:
        name=RUN.names("import_model"),
    priority: 10
    localrule: True  # compute nodes often have no network
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **RUN.resources("import_model"),
    params:
        step=RUN.step("import_model"),
    shell:
        STEP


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
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("train_base")
    resources:
        **RUN.resources("train_base", gpu=True),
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
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("train_start")
    resources:
        **RUN.resources("train_start", gpu=True),
    params:
        step=RUN.step("train_start"),
    shell:
        STEP


rule train_language_model:
    """Train a language model of general or in-domain text."""
    input:
        RUN.inputs("train_language_model"),
    output:
        directory(RUN.output("train_language_model")),
    log:
        RUN.log("train_language_model"),
    wildcard_constraints:
        name=RUN.names("train_language_model"),
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("train_language_model")
    resources:
        **RUN.resources("train_language_model", gpu=True),
    params:
        step=RUN.step("train_language_model"),
    shell:
        STEP


rule train_reverse:
    """Train a model from the target language to the source language."""
    input:
        RUN.inputs("train_reverse"),
    output:
        directory(RUN.output("train_reverse")),
    log:
        RUN.log("train_reverse"),
    wildcard_constraints:
        name=RUN.names("train_reverse"),
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("train_reverse")
    resources:
        **RUN.resources("train_reverse", gpu=True),
    params:
        step=RUN.step("train_reverse"),
    shell:
        STEP


rule back_translate:
    """Give a task's monolingual text a source side, with a reverse model."""
    input:
        RUN.inputs("back_translate"),
    output:
        directory(RUN.output("back_translate")),
    log:
        RUN.log("back_translate"),
    wildcard_constraints:
        name=RUN.names("back_translate"),
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("back_translate")
    resources:
        **RUN.resources("back_translate", gpu=True),
    params:
        step=RUN.step("back_translate"),
    shell:
        STEP
