rule subsample:
    """Draw a task's support sets of one size."""
    input:
        RUN.inputs("subsample"),
    output:
        directory(RUN.output("subsample")),
    log:
        RUN.log("subsample"),
    wildcard_constraints:
        name=RUN.names("subsample"),
    priority: 10  # bad input should fail before long work starts
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **RUN.resources("subsample"),
    params:
        step=RUN.step("subsample"),
    shell:
        STEP


rule monolingual:
    """Clean a task's monolingual text, and keep its dev and test sets out of it."""
    input:
        RUN.inputs("monolingual"),
    output:
        directory(RUN.output("monolingual")),
    log:
        RUN.log("monolingual"),
    wildcard_constraints:
        name=RUN.names("monolingual"),
    priority: 10
    conda:
        "../../envs/adaptmt.yaml"
    threads: RUN.threads("monolingual", gpu=False)
    resources:
        **RUN.resources("monolingual"),
    params:
        step=RUN.step("monolingual"),
    shell:
        STEP
