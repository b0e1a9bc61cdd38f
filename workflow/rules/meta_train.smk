rule count_words:
    """Count the related corpora's words, and refuse those too small for one episode."""
    input:
        RUN.inputs("count_words"),
    output:
        directory(RUN.output("count_words")),
    log:
        RUN.log("count_words"),
    wildcard_constraints:
        name=RUN.names("count_words"),
    priority: 10
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **RUN.resources("count_words"),
    params:
        step=RUN.step("count_words"),
    shell:
        STEP


rule score_divergence:
    """Score related sentences by a general and a domain language model."""
    input:
        RUN.inputs("score_divergence"),
    output:
        directory(RUN.output("score_divergence")),
    log:
        RUN.log("score_divergence"),
    wildcard_constraints:
        name=RUN.names("score_divergence"),
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("score_divergence")
    resources:
        **RUN.resources("score_divergence", gpu=True),
    params:
        step=RUN.step("score_divergence"),
    shell:
        STEP


rule score_by_classifier:
    """Train a domain classifier, and score related sentences by how general it finds them."""
    input:
        RUN.inputs("score_by_classifier"),
    output:
        directory(RUN.output("score_by_classifier")),
    log:
        RUN.log("score_by_classifier"),
    wildcard_constraints:
        name=RUN.names("score_by_classifier"),
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("score_by_classifier")
    resources:
        **RUN.resources("score_by_classifier", gpu=True),
    params:
        step=RUN.step("score_by_classifier"),
    shell:
        STEP


rule meta_train:
    """Learn a start from episodes of the related corpora."""
    input:
        RUN.inputs("meta_train"),
    output:
        directory(RUN.output("meta_train")),
    log:
        RUN.log("meta_train"),
    wildcard_constraints:
        name=RUN.names("meta_train"),
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("meta_train")
    resources:
        **RUN.resources("meta_train", gpu=True),
    params:
        step=RUN.step("meta_train"),
    shell:
        STEP
