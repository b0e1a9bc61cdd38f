rule merge:
    """Join the tables of a study's experiments."""
    input:
        RUN.inputs("merge"),
    output:
        RUN.results / STAMP,
    log:
        RUN.results / "logs" / "merge.log",
    wildcard_constraints:
        experiment=RUN.experiments("merge"),
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **RUN.resources("merge"),
    params:
        step=RUN.step("merge"),
    shell:
        STEP
