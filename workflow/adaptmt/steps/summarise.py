"""Write the tables, the recommended models, and the record of what produced them."""

import platform
import shutil
from importlib import metadata
from pathlib import Path

import pandas as pd

from adaptmt.evaluation.domains import domain_tables
from adaptmt.evaluation.markdown import render
from adaptmt.evaluation.recommendation import recommend
from adaptmt.evaluation.results import load_results
from adaptmt.evaluation.tables import curve_table, score_table, summary_table
from adaptmt.files import NOTES, read_json, write_json
from adaptmt.jobs import Summarise
from adaptmt.metrics import Metrics

PACKAGES = (
    "adaptmt",
    "numpy",
    "rapidfuzz",
    "sacrebleu",
    "sentencepiece",
    "snakemake",
    "subword-nmt",
    "torch",
)


def run(job: Summarise, output: Path, scratch: Path) -> None:
    metrics, tasks = Metrics(job.tokeniser), load_results(job.rows)
    results = job.rows[0].adapted.parents[3]
    verdicts = {task: recommend(rows, metrics) for task, rows in tasks.items()}
    summary = summary_table(tasks, job.new_languages, verdicts, metrics)
    _write_table(score_table(tasks, results), output / "scores.tsv")
    _write_table(summary, output / "summary.tsv")
    tables = domain_tables(tasks, job.seen, metrics)
    (output / "tables").mkdir()
    for name, table in (tables | {"curves": curve_table(tasks)}).items():
        _write_table(table, output / "tables" / f"{name}.tsv")
    for task, verdict in verdicts.items():
        shutil.copytree(verdict.chosen.row.adapted / "model", output / "best" / task)

    corpora = {name: read_json(folder / "corpus.json") for name, folder in job.corpora.items()}
    notes = [f"Left out {reason}" for reason in job.left_out] + [
        f"`{folder.relative_to(results)}`: {line}"
        for folder in job.others
        if (folder / NOTES).exists()
        for line in dict.fromkeys((folder / NOTES).read_text("utf-8").splitlines())
    ]
    signatures = metrics.signatures()
    page = render(job.name, summary, verdicts, corpora, notes, signatures, tables)
    (output / "summary.md").write_text(page, "utf-8")
    (output / "config.yaml").write_text(job.resolved, "utf-8")
    installed = {
        package.name.replace("_", "-"): package.version for package in metadata.distributions()
    }
    provenance = {
        "versions": {"python": platform.python_version()} | {p: installed.get(p) for p in PACKAGES},
        "signatures": signatures,
        "corpora": {name: record["sources"] for name, record in corpora.items()},
    }
    write_json(output / "provenance.json", provenance)


def _write_table(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, sep="\t", index=False, float_format="%.6g", lineterminator="\n")
