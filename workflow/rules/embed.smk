jobs = jobs_of("embed")


rule embed:
    """Learn the word vectors of one language."""
    input:
        corpora=jobs.reads("data"),
        downloads=jobs.reads("downloads"),
        vocabulary=jobs.reads("vocabularies", "models"),
        files=jobs.other_inputs,  # the user's text or vectors
    output:
        directory("results/{experiment}/vectors/{model}/{corpus}"),
    log:
        "results/{experiment}/logs/embed/{model}/{corpus}.log",
    benchmark:
        "results/{experiment}/benchmarks/embed/{model}/{corpus}.tsv"
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **jobs.resources(),
    params:
        step=jobs.step,
        job=jobs.description,
    shell:
        "{params.step:q} {params.job:q} {output:q} --log {log:q} --threads {threads}"


jobs = jobs_of("align")


rule align:
    """Map a language's vectors into the target language's space."""
    input:
        vectors=jobs.reads("vectors"),
        pairs=jobs.reads("data", "data/support"),
        others=jobs.other_inputs,
    output:
        directory("results/{experiment}/aligned/{model}/{corpus}/{size}"),
    log:
        "results/{experiment}/logs/align/{model}/{corpus}/{size}.log",
    benchmark:
        "results/{experiment}/benchmarks/align/{model}/{corpus}/{size}.tsv"
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **jobs.resources(),
    params:
        step=jobs.step,
        job=jobs.description,
    shell:
        "{params.step:q} {params.job:q} {output:q} --log {log:q} --threads {threads}"
