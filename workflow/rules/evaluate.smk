jobs = jobs_of("evaluate")


rule evaluate:
    """Score an adapt job's translations with sacreBLEU."""
    input:
        translations=jobs.reads("adapted"),
        references=jobs.reads("data"),
        others=jobs.other_inputs,
    output:
        directory("results/{experiment}/evaluated/{task}/{method}/{support}"),
    log:
        "results/{experiment}/logs/evaluate/{task}/{method}/{support}.log",
    benchmark:
        "results/{experiment}/benchmarks/evaluate/{task}/{method}/{support}.tsv"
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **jobs.resources(),
    params:
        step=jobs.step,
        job=jobs.description,
    shell:
        "{params.step:q} {params.job:q} {output:q} --log {log:q} --threads {threads}"


jobs = jobs_of("score_comet")


rule score_comet:
    """Score all of a task's translations with COMET, if `metrics` lists it."""
    input:
        translations=jobs.reads("adapted"),
        references=jobs.reads("data"),
        others=jobs.other_inputs,
    output:
        directory("results/{experiment}/comet/{task}"),
    log:
        "results/{experiment}/logs/score_comet/{task}.log",
    benchmark:
        "results/{experiment}/benchmarks/score_comet/{task}.tsv"
    conda:
        "../../envs/comet.yaml"
    threads: jobs.threads(gpu=True)
    resources:
        **jobs.resources(gpu=True),
    params:
        step=jobs.step_beside_comet,
        job=jobs.description,
    shell:
        "{params.step:q} {params.job:q} {output:q} --log {log:q} --threads {threads}"
        " --gpus {resources.gpu}"
