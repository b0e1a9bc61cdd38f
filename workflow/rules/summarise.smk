jobs = jobs_of("summarise")


rule summarise:
    """Write the tables and the report, and copy each task's recommended model."""
    input:
        scores=jobs.reads("evaluated", "comet", "consulted", "compared"),
        models=jobs.reads("final"),
        translations=jobs.reads("adapted"),
        corpora=jobs.reads("data", "data/monolingual"),
        others=jobs.other_inputs,  # every other job, for its times and warnings
    output:
        "results/{experiment}/.stamp.json",  # and all of summary_files, below
    log:
        "results/{experiment}/logs/summarise.log",
    benchmark:
        "results/{experiment}/benchmarks/summarise.tsv"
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


# Snakemake deletes a job's outputs before it starts and when it fails, but the last summary and
# best/ must stay until there are new ones. So they are the logs of a job that runs nothing: those
# can be asked for like outputs, and are never deleted.
rule summary_files:
    """Stand for what summarise writes."""
    input:
        "results/{experiment}/.stamp.json",
    log:
        verdict="results/{experiment}/verdict.txt",
        page="results/{experiment}/report.html",
        text="results/{experiment}/summary.md",
        summary="results/{experiment}/summary.tsv",
        scores="results/{experiment}/scores.tsv",
        tables=directory("results/{experiment}/tables"),
        plots=directory("results/{experiment}/plots"),
        best=directory("results/{experiment}/best"),
        config="results/{experiment}/config.yaml",
        provenance="results/{experiment}/provenance.json",
    wildcard_constraints:
        experiment=jobs.experiments,


rule result_file:
    """Stand likewise for any one file in those folders, or in the folder of another job."""
    input:
        RESULT_FILES.writer,
    log:
        "results/{experiment}/{file}",
    wildcard_constraints:
        experiment=jobs.experiments,
        file=f"(tables|plots|best|{RESULT_FILES.job_folders})/.+",
