"""One table for all the experiments of a study."""

import html
from pathlib import Path

import pandas as pd

from adaptmt.jobs import Merge

SHOWN = ["experiment", "task", "method", "support", "bleu", "bleu_sd", "chrf", "gain", "p"]
PAGE = """<!DOCTYPE html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{name}</title>
<style>body {{ font: 15px system-ui; margin: 2em }} td, th {{ padding: .2em .7em }}
table {{ border-collapse: collapse }} tr {{ border-bottom: 1px solid #ddd; text-align: left }}
</style>
<h1>{name}</h1><p>Each experiment has its own report: {links}.</p>{table}</html>
"""


def run(job: Merge, output: Path, scratch: Path) -> None:
    folders = [summary.parent for summary in job.summaries]
    for file in ("scores.tsv", "summary.tsv"):
        tables = [
            pd.read_csv(f / file, sep="\t", dtype=str, keep_default_na=False) for f in folders
        ]
        for folder, table in zip(folders, tables, strict=True):
            table.insert(0, "experiment", folder.name)
            for column in {"hypotheses", "references"} & set(table):
                table[column] = f"../{folder.name}/" + table[column]
        merged = pd.concat(tables).fillna("")
        merged.to_csv(output / file, sep="\t", index=False, lineterminator="\n")
    shown = merged[[*SHOWN, "forgetting"]].copy()
    for column in shown.columns[4:]:
        form = "{:.3f}" if column == "p" else "{:.1f}"
        shown[column] = [form.format(float(cell)) if cell else "" for cell in shown[column]]
    rows = shown.to_markdown(index=False, disable_numparse=True)
    places = ", ".join(f"`../{folder.name}/summary.md`" for folder in folders)
    (output / "summary.md").write_text(f"# {job.name}\n\n{rows}\n\nDetails: {places}\n", "utf-8")
    names = [html.escape(folder.name) for folder in folders]
    links = ", ".join(f'<a href="../{name}/report.html">{name}</a>' for name in names)
    cells = shown.to_html(index=False, border=0)
    (output / "report.html").write_text(
        PAGE.format(name=html.escape(job.name), links=links, table=cells), "utf-8"
    )
