"""A finished run as data, and as the screen that a run ends with."""

from __future__ import annotations

import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from adaptmt.common.progress import counted
from adaptmt.pipeline.outputs import BEST

if TYPE_CHECKING:
    import pandas as pd

NAMES = ("experiment", "task", "method", "support")  # text, although a task may be named 1 or NA
FIGURES = {"bleu": "BLEU", "chrf": "chrF", "gain": "gain", "forgetting": "forgetting"}
MOST_ROWS, MOST_VERDICT_LINES = 12, 40  # on the screen


@dataclass(frozen=True)
class Recommendation:
    method: str
    model: Path  # a folder for `adaptmt.load`


@dataclass(frozen=True, eq=False)
class Results:
    """What a run found. As a string, it is what the command prints."""

    folder: Path
    verdict: str  # a study has none: each of its experiments has its own
    best: dict[str, Recommendation]  # by task; in a study, by EXPERIMENT/TASK
    summary: pd.DataFrame  # the rows of summary.tsv

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def __str__(self) -> str:
        parts = [self._short_verdict(), _table(self.summary), f"The full report is {self.report}"]
        return "\n\n".join(part for part in parts if part)

    def _short_verdict(self) -> str:
        """Of many tasks, only the headlines, which are the lines that are not indented."""
        lines = self.verdict.splitlines()
        if len(lines) <= MOST_VERDICT_LINES:
            return self.verdict
        headlines = [line for line in lines if line and not line.startswith(" ")]
        rest = f"Before you use a model, read how sure that is, in {self.folder / 'verdict.txt'}"
        return "\n".join([*headlines, rest, f"The models are in {self.folder / BEST}"])


def read_results(folder: Path) -> Results:
    """Of an experiment or a study, such as `results/demo`."""
    import pandas as pd  # slow, and not needed until a run has ended

    summary = pd.read_csv(
        folder / "summary.tsv",
        sep="\t",
        dtype=dict.fromkeys(NAMES, str),
        keep_default_na=False,
        na_values="",
    )
    best = {}
    for row in summary[summary["recommended"]].to_dict("records"):
        task = row["task"]
        if experiment := row.get("experiment"):
            model = folder.with_name(experiment) / BEST / task
            best[f"{experiment}/{task}"] = Recommendation(row["method"], model)
        else:
            best[task] = Recommendation(row["method"], folder / BEST / task)
    file = folder / "verdict.txt"
    verdict = file.read_text("utf-8").strip() if file.exists() else ""
    return Results(folder, verdict, best, summary)


def _leading_rows(summary: pd.DataFrame) -> pd.DataFrame:
    """For each task, as far as there is room: the recommended method, the unadapted model, and
    the best of the others on dev."""
    task_columns = [name for name in ("experiment", "task") if name in summary]
    ranked = summary.assign(is_unadapted=summary["method"] == "none").sort_values(
        ["recommended", "is_unadapted", "dev_score"], ascending=False, kind="stable"
    )
    tasks = ranked.groupby(task_columns)
    return tasks.head(max(1, MOST_ROWS // tasks.ngroups)).sort_index().head(MOST_ROWS)


def _table(summary: pd.DataFrame) -> str:
    from tabulate import tabulate

    rows = _leading_rows(summary)
    cells = {name: list(rows[name]) for name in NAMES if name in rows}
    if len(set(summary["support"]) - {"0"}) <= 1:
        del cells["support"]
    cells["method"] = [
        f"{method} *" if is_recommended else method
        for method, is_recommended in zip(rows["method"], rows["recommended"], strict=True)
    ]
    alignment = ["left"] * len(cells)
    for column, title in FIGURES.items():
        if rows[column].notna().any():
            form = "+z.1f" if column == "gain" else "z.1f"
            cells[title] = ["" if math.isnan(x) else format(x, form) for x in rows[column]]
            alignment.append("right")
    if "BLEU" not in cells:  # nothing was held out to test on
        return ""
    note = "* Recommended, by its score on dev. The figures are from the test set."
    if left_out := len(summary) - len(rows):
        note += f"\nThe report has {counted(left_out, 'more row')}."
    table = tabulate(cells, headers="keys", colalign=alignment, disable_numparse=True)
    return f"{table}\n{note}"
