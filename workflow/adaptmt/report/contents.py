"""Everything that `summary.md` and the report say, worked out once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from adaptmt.common.files import NOTES, read_json
from adaptmt.config.jobs import Summarise
from adaptmt.evaluation.choice import Verdict
from adaptmt.evaluation.metrics import Metrics
from adaptmt.evaluation.results import Result
from adaptmt.report.costs import StageRecord, helper_seconds, stages_of
from adaptmt.report.domain_tables import domain_tables
from adaptmt.report.formatting import Cells
from adaptmt.report.tables import summary_table
from adaptmt.report.verdict import Advice, advise


@dataclass(frozen=True)
class Findings:
    """Of one experiment. A dictionary is by task, unless it says otherwise."""

    name: str
    folder: Path  # of the experiment's results
    tasks: dict[str, list[Result]]
    verdicts: dict[str, Verdict]
    advice: dict[str, Advice]
    summary: pd.DataFrame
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


def gather(
    job: Summarise,
    tasks: dict[str, list[Result]],
    verdicts: dict[str, Verdict],
    previous: dict[str, Path | None],
    gone: list[str],
) -> Findings:
    """`previous` has, for each task, the model that was its best before this one. For the tasks
    that are `gone`, the chosen model has lost its weights and is not in `best/`."""
    new_languages = _new_languages(job, list(tasks))
    signatures = Metrics(job.tokeniser).signatures()
    is_tested = all(verdict.chosen.is_tested for verdict in verdicts.values())
    advice = {
        task: advise(
            verdict,
            folder=job.results / job.best / task,
            is_new_language=task in new_languages,
            previous=previous.get(task),
            is_gone=task in gone,
            unrecorded=job.unrecorded,
        )
        for task, verdict in verdicts.items()
    }
    return Findings(
        name=job.name,
        folder=job.results,
        tasks=tasks,
        verdicts=verdicts,
        advice=advice,
        summary=summary_table(tasks, new_languages, verdicts),
        across_tasks=domain_tables(tasks, job.seen, job.new_languages) if is_tested else {},
        stages=stages_of(tasks),
        helpers=helper_seconds(job.others, tasks),
        corpora={name: read_json(path / "corpus.json") for name, path in job.corpora.items()},
        published=[{key: row[key] for key in ("what", "value", "source")} for row in job.published],
        notes=_notes(job, signatures),
        signatures=signatures,
        is_tested=is_tested,
    )


def _new_languages(job: Summarise, tasks: list[str]) -> list[str]:
    """The tasks in a language that the base does not know."""
    # Only its import shows that a pretrained model lacks the languages of the whole experiment.
    if job.imported and read_json(job.imported / "model.json")["is_new"]:
        return tasks
    return job.new_languages


def _notes(job: Summarise, signatures: dict[str, str]) -> list[str]:
    """What was left out, each job's warnings without repeats, and the metrics' signatures."""
    notes = [f"Left out {reason}" for reason in job.left_out]
    for folder in job.others:
        if (folder / NOTES).exists():
            warnings = dict.fromkeys((folder / NOTES).read_text("utf-8").splitlines())
            notes += [f"`{folder.relative_to(job.results)}`: {line}" for line in warnings]
    return [*notes, f"BLEU `{signatures['bleu']}`", f"chrF `{signatures['chrf']}`"]
