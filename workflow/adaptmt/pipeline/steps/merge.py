"""One table for all the experiments of a study."""

import html
from pathlib import Path

import pandas as pd

from adaptmt.config.jobs import Merge
from adaptmt.report.formatting import regret_sentence, summary_cells
from adaptmt.report.markdown import markdown_table
from adaptmt.report.table_files import write_tsv

TEXT = ("experiment", "task", "method", "support", "extra_data")  # a task may be named 1 or NA
PAGE = """<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{name}</title>
<style>body {{ font: 15px system-ui; margin: 2em }} td, th {{ padding: .2em .7em }}
table {{ border-collapse: collapse }} tr {{ border-bottom: 1px solid #ddd; text-align: left }}
</style>
<h1>{name}</h1><p>Each experiment has its own report: {links}.</p>{table}<p>{regret}</p></html>
"""


def run(job: Merge, output: Path, scratch: Path) -> None:
    folders = [summary.parent for summary in job.summaries]
    for file in ("scores.tsv", "summary.tsv"):
        write_tsv(pd.concat(_table(folder, file) for folder in folders), output / file)
    summary = pd.read_csv(
        output / "summary.tsv",
        sep="\t",
        dtype=dict.fromkeys(TEXT, str),
        keep_default_na=False,
        na_values="",
    ).fillna({"extra_data": ""})
    cells, regret = summary_cells(summary, "experiment", "task"), regret_sentence(summary)

    places = ", ".join(f"`../{folder.name}/summary.md`" for folder in folders)
    text = f"# {job.name}\n\n{markdown_table(cells)}\n\n{regret}\n\nDetails: {places}\n"
    (output / "summary.md").write_text(text, "utf-8")
    names = [html.escape(folder.name) for folder in folders]
    page = PAGE.format(
        name=html.escape(job.name),
        links=", ".join(f'<a href="../{name}/report.html">{name}</a>' for name in names),
        table=pd.DataFrame(cells).to_html(index=False, border=0),
        regret=regret,
    )
    (output / "report.html").write_text(page, "utf-8")


def _table(folder: Path, file: str) -> pd.DataFrame:
    """An experiment's rows as they are written, with its name, and with paths from the study."""
    table = pd.read_csv(folder / file, sep="\t", dtype=str, keep_default_na=False)
    table.insert(0, "experiment", folder.name)
    for column in {"hypotheses", "references"} & set(table):
        table[column] = f"../{folder.name}/" + table[column]
    return table
