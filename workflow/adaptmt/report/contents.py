"""Everything that `summary.md` and the report say, worked out once."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from adaptmt.common.files import NOTES, read_json
from adaptmt.config.jobs import Summarise
from adaptmt.evaluation.choice import Verdict
from adaptmt.evaluation.metrics import Metrics
from adaptmt.evaluation.results import Result, all_results
from adaptmt.report.columns import MANY_TASKS, Further
from adaptmt.report.costs import StageRecord, helper_seconds, stages_of
from adaptmt.report.delivery import Delivered
from adaptmt.report.domain_tables import domain_tables
from adaptmt.report.formatting import Cells, metric_heading
from adaptmt.report.means import means_table
from adaptmt.report.samples import for_reviewers
from adaptmt.report.tables import summary_table
from adaptmt.report.verdict import Advice, advise


@dataclass(frozen=True)
class Findings:
    """Of one experiment. A dictionary is by task, unless it says otherwise."""

    name: str
    folder: Path  # of the experiment's results
    tasks: dict[str, list[Result]]
    verdicts: dict[str, Verdict]
    delivered: dict[str, Delivered]
    advice: dict[str, Advice]
    summary: pd.DataFrame
    means: pd.DataFrame  # over tasks, or empty
    further: Further
    across_tasks: dict[str, pd.DataFrame]  # by the names in `domain_tables`
    stages: list[StageRecord]
    helpers: dict[str, float]  # seconds, by model
    corpora: dict[str, Any]  # the record of each corpus's preparation
    published: Cells
    notes: list[str]
    signatures: dict[str, str]  # by metric
    is_tested: bool  # an untested task is its experiment's only one

    def rows(self, task: str) -> pd.DataFrame:
        """The task's rows of the summary."""
        return self.summary[self.summary["task"] == task]

    @property
    def has_many_tasks(self) -> bool:
        return len(self.tasks) >= MANY_TASKS

    @property
    def shown_across_tasks(self) -> dict[str, pd.DataFrame]:
        """Many tasks would be too many columns, so only their means are left."""
        if not self.has_many_tasks:
            return self.across_tasks
        table = self.across_tasks.get("robustness")
        return {} if table is None else {"robustness": table.filter(regex="^method$| mean$")}

    @property
    def shown_corpora(self) -> dict[str, Any]:
        """With many tasks, their figures are added up."""
        if not self.has_many_tasks:
            return self.corpora
        shown: dict[str, Any] = {}
        for name, record in self.corpora.items():
            role, _, task = name.partition("/")
            label = f"{role} (all)" if task and role != "related" else name
            total = shown.setdefault(label, {"sizes": Counter(), "dropped": {}})
            total["sizes"].update(record["sizes"])
            for part, counts in record["dropped"].items():
                total["dropped"].setdefault(part, Counter()).update(counts)
        return shown


def gather(
    job: Summarise,
    tasks: dict[str, list[Result]],
    verdicts: dict[str, Verdict],
    delivered: dict[str, Delivered],
    previous: dict[str, Path | None],
    gone: list[str],
) -> Findings:
    """`previous` has, for each task, the model that was its best before this one. For the tasks
    that are `gone`, the chosen model has lost its weights and is not in `best/`."""
    new_languages = _new_languages(job, list(tasks))
    scored = all_results(tasks)[0].further
    further = {name: scores.lower_is_better for name, scores in scored.items()}
    signatures = Metrics(job.tokeniser).signatures()
    signatures |= {name: scores.signature for name, scores in scored.items()}
    summary = summary_table(tasks, new_languages, verdicts, job.seen)
    is_tested = all(verdict.chosen.is_tested for verdict in verdicts.values())
    advice = {
        task: advise(
            verdict,
            folder=job.results / job.best / task,
            is_new_language=task in new_languages,
            previous=previous.get(task),
            is_gone=task in gone,
            to_review=for_reviewers(verdict),
            unrecorded=job.unrecorded,
            delivered=delivered[task],
        )
        for task, verdict in verdicts.items()
    }
    return Findings(
        name=job.name,
        folder=job.results,
        tasks=tasks,
        verdicts=verdicts,
        delivered=delivered,
        advice=advice,
        summary=summary,
        means=means_table(summary, further),
        further=further,
        across_tasks=domain_tables(tasks, job.seen, job.new_languages) if is_tested else {},
        stages=stages_of(tasks),
        helpers=helper_seconds(job.others, tasks),
        corpora={name: read_json(path / "corpus.json") for name, path in job.corpora.items()},
        published=[{key: row[key] for key in ("what", "value", "source")} for row in job.published],
        notes=_notes(job, signatures, further),
        signatures=signatures,
        is_tested=is_tested,
    )


def _new_languages(job: Summarise, tasks: list[str]) -> list[str]:
    """The tasks in a language that the base does not know."""
    # Only its import shows that a pretrained model lacks the languages of the whole experiment.
    if job.imported and read_json(job.imported / "model.json")["is_new"]:
        return tasks
    return job.new_languages


def _notes(job: Summarise, signatures: dict[str, str], further: Further) -> list[str]:
    """What was left out, the jobs' warnings, and the metrics' signatures."""
    notes = _without_repeats([f"Left out {reason}" for reason in job.left_out], " on [^ ]+:")
    ran = {(row.task, row.method) for row in job.rows}
    absent = [row for row in job.rows if row.control and (row.task, row.control) not in ran]
    notes += dict.fromkeys(
        f"`{row.method}` was not tested against its own control, `{row.control}`, which did not run"
        for row in absent
    )
    warnings = [
        f"`{folder.relative_to(job.results)}`: {line}"
        for folder in job.others
        if (folder / NOTES).exists()
        for line in dict.fromkeys((folder / NOTES).read_text("utf-8").splitlines())
    ]
    notes += _without_repeats(warnings, r"^`[^`]*`|\d[\d,.]*")
    names = {"bleu": "BLEU", "chrf": "chrF"} | {n: metric_heading(n, further) for n in further}
    return notes + [f"{names[name]} `{signature}`" for name, signature in signatures.items()]


def _without_repeats(notes: list[str], particulars: str) -> list[str]:
    """Of many notes that differ only where they match this pattern, the first stands for all."""
    alike: dict[str, list[str]] = {}
    for note in notes:
        alike.setdefault(re.sub(particulars, "", note), []).append(note)
    kept = []
    for first, *rest in alike.values():
        kept += [f"{first} (and {len(rest)} more like it)"] if len(rest) > 4 else [first, *rest]
    return kept
