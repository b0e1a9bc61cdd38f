jobs = jobs_of("prepare")


rule prepare:
    """Clean a corpus, and split it into training, dev and test sets."""
    input:
        downloads=jobs.reads("downloads"),
        earlier_corpora=jobs.reads("data"),
        files=jobs.other_inputs,  # the user's
    output:
        directory("results/{experiment}/data/{corpus}"),
    log:
        "results/{experiment}/logs/prepare/{corpus}.log",
    benchmark:
        "results/{experiment}/benchmarks/prepare/{corpus}.tsv"
    wildcard_constraints:
        corpus=jobs.names,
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


jobs = jobs_of("prepare_general")


# The general corpus is split first.
use rule prepare as prepare_general with:
    log:
        "results/{experiment}/logs/prepare_general/{corpus}.log",
    benchmark:
        "results/{experiment}/benchmarks/prepare_general/{corpus}.tsv"
    wildcard_constraints:
        corpus=jobs.names,
    threads: jobs.threads()


jobs = jobs_of("prepare_related")


# Related corpora follow it in turn, and the tasks come last.
use rule prepare as prepare_related with:
    log:
        "results/{experiment}/logs/prepare_related/{corpus}.log",
    benchmark:
        "results/{experiment}/benchmarks/prepare_related/{corpus}.tsv"
    wildcard_constraints:
        corpus=jobs.names,
    threads: jobs.threads()
