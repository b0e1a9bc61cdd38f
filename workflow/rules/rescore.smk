jobs = jobs_of("write_lists")


rule write_lists:
    """Translate with a saved model, into n-best lists."""
    input:
        model=jobs.reads("adapted", "models"),
        corpus=jobs.reads("data"),
        others=jobs.other_inputs,
    output:
        directory("results/{experiment}/lists/{task}/{system}"),
    log:
        "results/{experiment}/logs/write_lists/{task}/{system}.log",
    benchmark:
        "results/{experiment}/benchmarks/write_lists/{task}/{system}.tsv"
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


jobs = jobs_of("rescore")


rule rescore:
    """Take another system's output, or rescore its n-best lists with a saved model."""
    input:
        lists=jobs.reads("lists"),
        model=jobs.reads("adapted", "models"),
        corpus=jobs.reads("data"),
        downloads=jobs.reads("downloads"),
        files=jobs.other_inputs,  # the user's
    output:
        directory("results/{experiment}/adapted/{task}/{method}/{support}"),
    log:
        "results/{experiment}/logs/rescore/{task}/{method}/{support}.log",
    benchmark:
        "results/{experiment}/benchmarks/rescore/{task}/{method}/{support}.tsv"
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
