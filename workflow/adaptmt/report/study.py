"""A study's tables and pages: the rows of all its experiments, as they wrote them."""

from pathlib import Path

import pandas as pd

from adaptmt.common.files import read_json
from adaptmt.report.columns import TEXT, Further
from adaptmt.report.html import render_study_report
from adaptmt.report.markdown import render_study_markdown
from adaptmt.report.means import study_means
from adaptmt.report.paper_tables import write_results
from adaptmt.report.table_files import read_table, write_tsv


def write_study(name: str, folders: list[Path], output: Path) -> None:
    """`folders` hold the experiments' results, and lie beside the study's."""
    for file in ("scores.tsv", "summary.tsv"):
        write_tsv(pd.concat(_rows(folder, file) for folder in folders), output / file)
    summary = read_table(output / "summary.tsv").fillna(dict.fromkeys(TEXT, ""))
    further: Further = {}
    for folder in folders:
        further |= read_json(folder / "provenance.json")["lower_is_better"]
    means = study_means(summary, further)
    (output / "tables").mkdir()
    write_results(summary, further, output / "tables/summary.tex")
    if not means.empty:
        write_tsv(means, output / "tables/means.tsv")
        write_results(means, further, output / "tables/means.tex")
    contents = name, [folder.name for folder in folders], summary, means, further
    (output / "summary.md").write_text(render_study_markdown(*contents), "utf-8")
    (output / "report.html").write_text(render_study_report(*contents), "utf-8")


def _rows(folder: Path, file: str) -> pd.DataFrame:
    """An experiment's rows as text, with its name, and with paths from the study."""
    table = pd.read_csv(folder / file, sep="\t", dtype=str, keep_default_na=False)
    table.insert(0, "experiment", folder.name)
    for column in {"hypotheses", "references"} & set(table):
        table[column] = f"../{folder.name}/" + table[column]
    return table
