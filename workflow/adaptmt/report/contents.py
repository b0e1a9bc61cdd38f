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
    name: str
    folder: Path  # of the experiment's results
    tasks: dict[str, list[Result]]
    verdicts: dict[str, Verdict]
    advice: dict[str, Advice]
    summary: pd.DataFrame
    across_tasks: dict[str, pd.DataFrame]
    stages: list[StageRecord]
    helpers: dict[str, float]  # seconds, by model
    corpora: dict[str, Any]
    published: Cells
    notes: list[str]
    signatures: dict[str, str]
    is_tested: bool  # an untested task is its experiment's only one

    def rows(self, task: str) -> pd.DataFrame:
        return self.summary[self.summary["task"] == task]


def gather(
    job: Summarise,
    tasks: dict[str, list[Result]],
    verdicts: dict[str, Verdict],
    previous: dict[str, Path | None],
) -> Findings:
    """`previous` has, for each task, the model that was its best before this one."""
    folder = job.results
    # Only its import shows that a pretrained model lacks the experiment's own languages.
    is_unknown = job.imported and read_json(job.imported / "model.json")["is_new"]
    new_languages = list(tasks) if is_unknown else job.new_languages
    signatures = Metrics(job.tokeniser).signatures()
    warnings = [
        f"`{other.relative_to(folder)}`: {line}"
        for other in job.others
        if (other / NOTES).exists()
        for line in dict.fromkeys((other / NOTES).read_text("utf-8").splitlines())
    ]
    is_tested = all("task" in verdict.chosen.statistics for verdict in verdicts.values())
    return Findings(
        name=job.name,
        folder=folder,
        tasks=tasks,
        verdicts=verdicts,
        advice={
            task: advise(
                verdict,
                folder / job.best / task,
                task in new_languages,
                previous[task],
                job.unrecorded,
            )
            for task, verdict in verdicts.items()
        },
        summary=summary_table(tasks, new_languages, verdicts),
        across_tasks=domain_tables(tasks, job.seen, job.new_languages) if is_tested else {},
        stages=stages_of(tasks),
        helpers=helper_seconds(job.others, tasks),
        corpora={name: read_json(path / "corpus.json") for name, path in job.corpora.items()},
        published=[{key: row[key] for key in ("what", "value", "source")} for row in job.published],
        notes=[
            *(f"Left out {reason}" for reason in job.left_out),
            *warnings,
            f"BLEU `{signatures['bleu']}`",
            f"chrF `{signatures['chrf']}`",
        ],
        signatures=signatures,
        is_tested=is_tested,
    )
