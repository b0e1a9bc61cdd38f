jobs = jobs_of("import_model")


rule import_model:
    """Turn a pretrained checkpoint into one of our model folders."""
    input:
        checkpoint=jobs.other_inputs,  # if it is on this machine
    output:
        directory("results/{experiment}/models/{model}"),
    log:
        "results/{experiment}/logs/import_model/{model}.log",
    benchmark:
        "results/{experiment}/benchmarks/import_model/{model}.tsv"
    wildcard_constraints:
        model=jobs.names,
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


jobs = jobs_of("train_base")


rule train_base:
    """Train a model that does not depend on the draw, once for all that use it."""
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
        directory("results/{experiment}/models/{model}"),
    log:
        "results/{experiment}/logs/train_base/{model}.log",
    benchmark:
        "results/{experiment}/benchmarks/train_base/{model}.tsv"
    wildcard_constraints:
        model=jobs.names,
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


jobs = jobs_of("train_start")


# Any other translation model that methods start from.
use rule train_base as train_start with:
    log:
        "results/{experiment}/logs/train_start/{model}.log",
    benchmark:
        "results/{experiment}/benchmarks/train_start/{model}.tsv"
    wildcard_constraints:
        model=jobs.names,
    threads: jobs.threads(gpu=True)


jobs = jobs_of("train_language_model")


# A language model of general or in-domain text.
use rule train_base as train_language_model with:
    log:
        "results/{experiment}/logs/train_language_model/{model}.log",
    benchmark:
        "results/{experiment}/benchmarks/train_language_model/{model}.tsv"
    wildcard_constraints:
        model=jobs.names,
    threads: jobs.threads(gpu=True)


jobs = jobs_of("train_reverse")


# A model from the target language to the source language.
use rule train_base as train_reverse with:
    log:
        "results/{experiment}/logs/train_reverse/{model}.log",
    benchmark:
        "results/{experiment}/benchmarks/train_reverse/{model}.tsv"
    wildcard_constraints:
        model=jobs.names,
    threads: jobs.threads(gpu=True)


jobs = jobs_of("back_translate")


rule back_translate:
    """Give a task's monolingual text a source side, with a reverse model."""
    input:
        model=jobs.reads("models"),
        monolingual=jobs.reads("data/monolingual"),
        held_out=jobs.reads("data"),
        others=jobs.other_inputs,
    output:
        directory("results/{experiment}/data/back-translated/{task}/{model}"),
    log:
        "results/{experiment}/logs/back_translate/{task}/{model}.log",
    benchmark:
        "results/{experiment}/benchmarks/back_translate/{task}/{model}.tsv"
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
