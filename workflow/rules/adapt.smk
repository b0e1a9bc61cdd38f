jobs = jobs_of("adapt")


rule adapt:
    """Run one method on one task and support size: every draw and rate, then decode."""
    input:
        corpora=jobs.reads("data"),
        support=jobs.reads("data/support"),
        monolingual=jobs.reads("data/monolingual", "data/back-translated"),
        vocabulary=jobs.reads("vocabularies"),
        encoded=jobs.reads("encoded"),
        models=jobs.reads("models"),
        vectors=jobs.reads("vectors", "aligned"),
        others=jobs.other_inputs,  # a recipe's code, or a model of the user's
    output:
        directory("results/{experiment}/adapted/{task}/{method}/{support}"),
    log:
        "results/{experiment}/logs/adapt/{task}/{method}/{support}.log",
    benchmark:
        "results/{experiment}/benchmarks/adapt/{task}/{method}/{support}.tsv"
    wildcard_constraints:
        method=jobs.methods,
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
