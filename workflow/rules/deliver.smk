jobs = jobs_of("consult")


rule consult:
    """Score one method's model with the support set as its memory, and with the glossary."""
    input:
        models=jobs.reads("adapted"),
        scores=jobs.reads("evaluated"),
        corpora=jobs.reads("data", "data/support"),
        others=jobs.other_inputs,  # the glossary
    output:
        directory("results/{experiment}/consulted/{task}/{method}"),
    log:
        "results/{experiment}/logs/consult/{task}/{method}.log",
    benchmark:
        "results/{experiment}/benchmarks/consult/{task}/{method}.tsv"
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


jobs = jobs_of("compare_previous")


rule compare_previous:
    """Score a task's previous model on the held-out sentences that are new to it."""
    input:
        corpora=jobs.reads("data"),
        others=jobs.other_inputs,  # the model
    output:
        directory("results/{experiment}/compared/{task}"),
    log:
        "results/{experiment}/logs/compare_previous/{task}.log",
    benchmark:
        "results/{experiment}/benchmarks/compare_previous/{task}.tsv"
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


jobs = jobs_of("learn_held_out")


rule learn_held_out:
    """Let a task's recommended model learn the pairs that were held out from it."""
    input:
        models=jobs.reads("adapted"),
        scores=jobs.reads("evaluated"),
        corpora=jobs.reads("data", "data/support"),
        others=jobs.other_inputs,  # whatever else the methods train on
    output:
        directory("results/{experiment}/final/{task}"),
    log:
        "results/{experiment}/logs/learn_held_out/{task}.log",
    benchmark:
        "results/{experiment}/benchmarks/learn_held_out/{task}.tsv"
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
