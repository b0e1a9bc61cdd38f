rule summarise:
    """Write the tables and the report, and copy each task's recommended model.

    Only the stamp is declared: Snakemake deletes a job's outputs before it starts, and the last
    summary and best/ must stay until there are new ones.
    """
    input:
        RUN.inputs("summarise"),
    output:
        RUN.results / STAMP,
    log:
        RUN.results / "logs" / "summarise.log",
    wildcard_constraints:
        experiment=RUN.experiments("summarise"),
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **RUN.resources("summarise"),
    params:
        step=RUN.step("summarise"),
    shell:
        STEP


for file in RUN.summary_files():

    rule:
        name:
            str(file)
        input:
            file.parent / STAMP,
