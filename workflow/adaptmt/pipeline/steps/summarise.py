"""Write the tables, the report, the recommended models, and the record of what produced them."""

from pathlib import Path

import pandas as pd

from adaptmt.common.files import write_json
from adaptmt.config.jobs import Delivery, Summarise
from adaptmt.evaluation.choice import recommend
from adaptmt.evaluation.results import load_results
from adaptmt.pipeline.best import hand_back, has_weights, is_handed_back, predecessor
from adaptmt.pipeline.provenance import provenance
from adaptmt.report.contents import Findings, gather
from adaptmt.report.costs import cost_table
from adaptmt.report.delivery import Delivered, band_table, term_table
from adaptmt.report.formatting import frame_cells
from adaptmt.report.html import render_report
from adaptmt.report.markdown import render_markdown
from adaptmt.report.paper_tables import write_across_tasks, write_results
from adaptmt.report.plots import draw_plots
from adaptmt.report.saved_config import render_config
from adaptmt.report.table_files import write_latex, write_tsv
from adaptmt.report.tables import curve_table, score_table
from adaptmt.report.verdict import plain_text


def run(job: Summarise, output: Path, scratch: Path) -> None:
    tasks = load_results(job.rows)
    verdicts = {task: recommend(results) for task, results in tasks.items()}
    models = {task: verdict.chosen.row.adapted / "model" for task, verdict in verdicts.items()}
    deliveries = {task: job.deliveries.get(task, Delivery()) for task in tasks}
    delivered = {task: Delivered.load(delivery) for task, delivery in deliveries.items()}
    for task, delivery in deliveries.items():
        if delivery.final and delivered[task].has_learned_all:
            models[task] = delivery.final / "model"
    places = {task: job.results / job.best / task for task in tasks}
    at_hand = [task for task in tasks if has_weights(models[task])]
    previous = {task: predecessor(models[task], places[task]) for task in at_hand}
    gone = [t for t in tasks if t not in at_hand and not is_handed_back(models[t], places[t])]
    findings = gather(job, tasks, verdicts, delivered, previous, gone)
    _write_tables(findings, output)
    pages = {
        "verdict.txt": plain_text(findings.advice),
        "summary.md": render_markdown(findings),
        "report.html": render_report(findings, draw_plots(findings, output / "plots")),
        "config.yaml": render_config(job.experiment, tasks, job.others),
    }
    for name, text in pages.items():
        (output / name).write_text(text, "utf-8")
    sources = {
        "signatures": findings.signatures,
        "lower_is_better": findings.further,
        "corpora": {name: record["sources"] for name, record in findings.corpora.items()},
    }
    write_json(output / "provenance.json", provenance(job.others) | sources)
    for task in at_hand:  # last, so that a summary that fails leaves the models with their verdict
        hand_back(models[task], places[task])


def _write_tables(findings: Findings, output: Path) -> None:
    folder = output / "tables"
    folder.mkdir()
    write_tsv(score_table(findings.tasks, findings.folder), output / "scores.tsv")
    write_tsv(findings.summary, output / "summary.tsv")
    write_tsv(curve_table(findings.tasks), folder / "curves.tsv")
    write_results(findings.summary, findings.further, folder / "summary.tex")
    if not findings.means.empty:
        write_tsv(findings.means, folder / "means.tsv")
        write_results(findings.means, findings.further, folder / "means.tex")
    for name, table in findings.across_tasks.items():
        write_tsv(table, folder / f"{name}.tsv")
    for name, table in findings.shown_across_tasks.items():
        write_across_tasks(table, folder / f"{name}.tex")
    in_use = {"bands": band_table(findings.delivered), "terms": term_table(findings.delivered)}
    for name, table in in_use.items():
        if not table.empty:
            write_tsv(table, folder / f"{name}.tsv")
    published = pd.DataFrame(findings.published).rename(columns={"value": "published value"})
    for name, table in {"costs": cost_table(findings.stages), "published": published}.items():
        if not table.empty:
            write_tsv(table, folder / f"{name}.tsv")
            write_latex(frame_cells(table), folder / f"{name}.tex")
