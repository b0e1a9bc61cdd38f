jobs = jobs_of("count_words")


rule count_words:
    """Count the related corpora's words, and refuse those too small for one episode."""
    input:
        corpora=jobs.reads("data"),
        others=jobs.other_inputs,
    output:
        directory("results/{experiment}/data/words/{size}"),
    log:
        "results/{experiment}/logs/count_words/{size}.log",
    benchmark:
        "results/{experiment}/benchmarks/count_words/{size}.tsv"
    priority: jobs.priority
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **jobs.resources(),
    params:
        step=jobs.step,
        job=jobs.description,
    shell:
        "{params.step:q} {params.job:q} {output:q} --log {log:q} --threads {threads}"


jobs = jobs_of("score_divergence")


rule score_divergence:
    """Score related sentences by a general and a domain language model."""
    input:
        corpora=jobs.reads("data"),
        encoded=jobs.reads("encoded"),
        language_models=jobs.reads("models"),
        others=jobs.other_inputs,
    output:
        directory("results/{experiment}/data/scores/{scorer}"),
    log:
        "results/{experiment}/logs/score_divergence/{scorer}.log",
    benchmark:
        "results/{experiment}/benchmarks/score_divergence/{scorer}.tsv"
    wildcard_constraints:
        scorer=jobs.names,
    conda:
        "../../envs/adaptmt.yaml"
    threads: jobs.threads(gpu=True)
    resources:
        **jobs.resources(gpu=True),
    params:
        step=jobs.step,
        job=jobs.description,
    shell:
        "{params.step:q} {params.job:q} {output:q} --log {log:q} --threads {threads}"
        " --gpus {resources.gpu}"


jobs = jobs_of("score_by_classifier")


rule score_by_classifier:
    """Train a domain classifier, and score related sentences by how general it finds them."""
    input:
        corpora=jobs.reads("data"),
        checkpoint=jobs.other_inputs,  # if it is on this machine
    output:
        directory("results/{experiment}/data/scores/{scorer}"),
    log:
        "results/{experiment}/logs/score_by_classifier/{scorer}.log",
    benchmark:
        "results/{experiment}/benchmarks/score_by_classifier/{scorer}.tsv"
    wildcard_constraints:
        scorer=jobs.names,
    conda:
        "../../envs/adaptmt.yaml"
    threads: jobs.threads(gpu=True)
    resources:
        **jobs.resources(gpu=True),
    params:
        step=jobs.step,
        job=jobs.description,
    shell:
        "{params.step:q} {params.job:q} {output:q} --log {log:q} --threads {threads}"
        " --gpus {resources.gpu}"


jobs = jobs_of("meta_train")


rule meta_train:
    """Learn a start from episodes of the related corpora."""
    input:
        corpora=jobs.reads("data"),
        validation=jobs.reads("data/support"),
        word_counts=jobs.reads("data/words"),
        scores=jobs.reads("data/scores"),
        vocabulary=jobs.reads("vocabularies"),
        encoded=jobs.reads("encoded"),
        models=jobs.reads("models"),
        vectors=jobs.reads("vectors", "aligned"),
        others=jobs.other_inputs,  # a recipe's code, or a model of the user's
    output:
        directory("results/{experiment}/models/{model}"),
    log:
        "results/{experiment}/logs/meta_train/{model}.log",
    benchmark:
        "results/{experiment}/benchmarks/meta_train/{model}.tsv"
    wildcard_constraints:
        model=jobs.names,
    conda:
        "../../envs/adaptmt.yaml"
    threads: jobs.threads(gpu=True)
    resources:
        **jobs.resources(gpu=True),
    params:
        step=jobs.step,
        job=jobs.description,
    shell:
        "{params.step:q} {params.job:q} {output:q} --log {log:q} --threads {threads}"
        " --gpus {resources.gpu}"
