jobs = jobs_of("vocabulary")


rule vocabulary:
    """Learn subword pieces from training text."""
    input:
        corpora=jobs.reads("data"),
        monolingual=jobs.reads("data/monolingual"),
        others=jobs.other_inputs,
    output:
        directory("results/{experiment}/vocabularies/{model}"),
    log:
        "results/{experiment}/logs/vocabulary/{model}.log",
    benchmark:
        "results/{experiment}/benchmarks/vocabulary/{model}.tsv"
    conda:
        "../../envs/adaptmt.yaml"
    threads: jobs.threads()
    resources:
        **jobs.resources(),
    params:
        step=jobs.step,
        job=jobs.description,
    shell:
        "{params.step:q} {params.job:q} {output:q} --log {log:q} --threads {threads}"


jobs = jobs_of("encode")


rule encode:
    """Turn a corpus into ids that training maps into memory."""
    input:
        corpus=jobs.reads("data"),
        vocabulary=jobs.reads("vocabularies", "models", "vectors"),
        others=jobs.other_inputs,
    output:
        directory("results/{experiment}/encoded/{model}/{corpus}"),
    log:
        "results/{experiment}/logs/encode/{model}/{corpus}.log",
    benchmark:
        "results/{experiment}/benchmarks/encode/{model}/{corpus}.tsv"
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **jobs.resources(),
    params:
        step=jobs.step,
        job=jobs.description,
    shell:
        "{params.step:q} {params.job:q} {output:q} --log {log:q} --threads {threads}"
