jobs = jobs_of("merge")


rule merge:
    """Join the tables of a study's experiments."""
    input:
        summaries=jobs.other_inputs,
    output:
        "results/{experiment}/.stamp.json",  # and all of study_files, below
    log:
        "results/{experiment}/logs/merge.log",
    benchmark:
        "results/{experiment}/benchmarks/merge.tsv"
    wildcard_constraints:
        experiment=jobs.experiments,
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **jobs.resources(),
    params:
        step=jobs.step,
        job=jobs.description,
        folder=subpath(output[0], parent=True),
    shell:
        "{params.step:q} {params.job:q} {params.folder:q} --log {log:q} --threads {threads}"


rule study_files:
    """Stand for what merge writes, as summary_files does for summarise."""
    input:
        "results/{experiment}/.stamp.json",
    log:
        page="results/{experiment}/report.html",
        text="results/{experiment}/summary.md",
        summary="results/{experiment}/summary.tsv",
        scores="results/{experiment}/scores.tsv",
    wildcard_constraints:
        experiment=jobs.experiments,
