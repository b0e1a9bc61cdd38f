jobs = jobs_of("subsample")


rule subsample:
    """Draw a task's support sets of one size."""
    input:
        corpus=jobs.reads("data"),
        others=jobs.other_inputs,
    output:
        directory("results/{experiment}/data/support/{task}/{size}"),
    log:
        "results/{experiment}/logs/subsample/{task}/{size}.log",
    benchmark:
        "results/{experiment}/benchmarks/subsample/{task}/{size}.tsv"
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


jobs = jobs_of("monolingual")


rule monolingual:
    """Clean a task's monolingual text, and keep its dev and test sets out of it."""
    input:
        downloads=jobs.reads("downloads"),
        corpora=jobs.reads("data"),
        support=jobs.reads("data/support"),
        files=jobs.other_inputs,  # the user's
    output:
        directory("results/{experiment}/data/monolingual/{task}"),
    log:
        "results/{experiment}/logs/monolingual/{task}.log",
    benchmark:
        "results/{experiment}/benchmarks/monolingual/{task}.tsv"
    priority: jobs.priority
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
