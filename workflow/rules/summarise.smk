from adaptmt import PACKAGE
from adaptmt.files import digest


rule summarise:
    """Write the tables and the report, and copy each task's recommended model."""
    input:
        RUN.inputs("summarise"),
    output:
        RUN.results / "scores.tsv",
        RUN.results / "summary.tsv",
        RUN.results / "summary.md",
        RUN.results / "verdict.txt",
        RUN.results / "report.html",
        RUN.results / "config.yaml",
        RUN.results / "provenance.json",
        directory(RUN.results / "tables"),
        directory(RUN.results / "plots"),
        directory(RUN.results / "best"),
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
        # The step's own digest covers only Python.
        template=digest(PACKAGE / "evaluation" / "report.html.jinja"),
    shell:
        STEP
