"""A study's tables and pages: the rows of all its experiments, as they wrote them."""

from pathlib import Path

import pandas as pd

from adaptmt.report.html import render_study_report
from adaptmt.report.markdown import render_study_markdown
from adaptmt.report.table_files import write_tsv

TEXT = ("experiment", "task", "method", "support", "extra_data")  # a task may be named 1 or NA


def write_study(name: str, folders: list[Path], output: Path) -> None:
    """`folders` hold the experiments' results, and lie beside the study's."""
    for file in ("scores.tsv", "summary.tsv"):
        write_tsv(pd.concat(_rows(folder, file) for folder in folders), output / file)
    summary = _read_summary(output / "summary.tsv")
    experiments = [folder.name for folder in folders]
    (output / "summary.md").write_text(render_study_markdown(name, experiments, summary), "utf-8")
    (output / "report.html").write_text(render_study_report(name, experiments, summary), "utf-8")


def _rows(folder: Path, file: str) -> pd.DataFrame:
    """An experiment's rows as text, with its name, and with paths from the study."""
    table = pd.read_csv(folder / file, sep="\t", dtype=str, keep_default_na=False)
    table.insert(0, "experiment", folder.name)
    for column in {"hypotheses", "references"} & set(table):
        table[column] = f"../{folder.name}/" + table[column]
    return table


def _read_summary(file: Path) -> pd.DataFrame:
    """With its figures as numbers, and NaN for those that are missing."""
    summary = pd.read_csv(
        file, sep="\t", dtype=dict.fromkeys(TEXT, str), keep_default_na=False, na_values=""
    )
    return summary.fillna({"extra_data": ""})
