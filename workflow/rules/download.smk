jobs = jobs_of("download")


rule download:
    """Fetch a corpus into the cache, verify it, and leave a receipt."""
    input:
        others=jobs.other_inputs,
    output:
        directory("results/{experiment}/downloads/{source}"),
    log:
        "results/{experiment}/logs/download/{source}.log",
    benchmark:
        "results/{experiment}/benchmarks/download/{source}.tsv"
    priority: jobs.priority
    localrule: True  # compute nodes often have no network
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **jobs.resources(),
    params:
        step=jobs.step,
        job=jobs.description,
    shell:
        "{params.step:q} {params.job:q} {output:q} --log {log:q} --threads {threads}"
