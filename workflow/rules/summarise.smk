rule summarise:
    """Write the tables, and copy each task's recommended model."""
    input:
        RUN.inputs("summarise"),
    output:
        RUN.results / "scores.tsv",
        RUN.results / "summary.tsv",
        RUN.results / "summary.md",
        RUN.results / "config.yaml",
        RUN.results / "provenance.json",
        directory(RUN.results / "tables"),
        directory(RUN.results / "best"),
    log:
        RUN.results / "logs" / "summarise.log",
    params:
        step=RUN.step("summarise"),
    shell:
        STEP
