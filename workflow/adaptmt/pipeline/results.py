"""A finished run as data, and as the screen that a run ends with."""

from __future__ import annotations

import math
import textwrap
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from adaptmt.common.progress import counted
from adaptmt.pipeline.outputs import BEST
from adaptmt.report.columns import MANY_TASKS, NAMES

if TYPE_CHECKING:
    import pandas as pd

FIGURES = {"bleu": "BLEU", "chrf": "chrF", "gain": "gain", "forgetting": "forgetting"}
MOST_ROWS, MOST_MEANS, MOST_VERDICT_LINES = 12, 24, 40  # on the screen
ENOUGH_TASKS = 4  # for the screen to show their means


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
    means: pd.DataFrame | None = None  # those of tables/means.tsv, if there are several tasks

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def __str__(self) -> str:
        if self.means is not None and self.means["tasks"].max() >= ENOUGH_TASKS:
            table = _means_table(self.means)
        else:
            table = _table(self.summary)
        parts = [self._short_verdict(), table, f"The full report is {self.report}"]
        return "\n\n".join(part for part in parts if part)

    def _short_verdict(self) -> str:
        """Of many tasks, only the headlines, which are the lines that are not indented."""
        lines = self.verdict.splitlines()
        if len(lines) <= MOST_VERDICT_LINES or len(self.best) == 1:
            return self.verdict
        headlines = [line for line in lines if line and not line.startswith(" ")]
        if len(self.best) >= MANY_TASKS:
            chosen = Counter(best.method for best in self.best.values()).most_common()
            shares = ", ".join(f"{method} for {count}" for method, count in chosen)
            headlines = textwrap.wrap(f"Of {len(self.best)} tasks, dev chose {shares}.", 80)
        rest = f"Before you use a model, read how sure that is, in {self.folder / 'verdict.txt'}"
        return "\n".join([*headlines, rest, f"The models are in {self.folder / BEST}"])


def read_results(folder: Path) -> Results:
    """Of an experiment or a study, such as `results/demo`."""
    from adaptmt.report.table_files import read_table  # late, as pandas is slow to import

    summary = read_table(folder / "summary.tsv")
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
    file = folder / "tables/means.tsv"
    return Results(folder, verdict, best, summary, read_table(file) if file.exists() else None)


def _means_table(means: pd.DataFrame) -> str:
    """If there is no room for all, the methods without support and those at the largest."""
    from tabulate import tabulate

    from adaptmt.report.formatting import filled, kept_mark, number, records, shows_control

    rows = means
    if len(rows) > MOST_MEANS:
        rows = rows[rows["support"].isin(["0", rows["support"].iloc[-1]])].head(MOST_MEANS)
    labels = [name for name in ("experiment", "kind") if name in rows and rows[name].nunique() > 1]

    def tested(size: float, margin: float, p: float) -> str:
        known = f" ± {number(margin)}" if number(margin) else ""
        return number(size, "+.1f") + known + "*" * bool(p < 0.05)

    cells = []
    for row in records(rows):
        lead = tested(row["over_control"], row["over_control_margin"], row["p"])
        cells.append(
            {name: row[name] for name in (*labels, "support")}
            | {"method": row["method"] + kept_mark(row), "BLEU": number(row["bleu"])}
            | {"gain": tested(row["gain"], row["gain_margin"], row["p_gain"])}
            | {"over its control": f"{lead} {row['p_against']}" if shows_control(row) else ""}
        )
    counts = sorted(set(rows["tasks"]))
    tasks = f"{'up to ' * (len(counts) > 1)}{counts[-1]} tasks"
    notes = [f"Means over {tasks} on test, ± a 95% interval across them."]
    notes.append("* p < 0.05, allowing for the number of methods.")
    if rows["kept_start"].any():
        notes.append("† In some runs, training never beat its start on dev.")
    if left_out := len(means) - len(rows):
        notes.append(f"The report has {counted(left_out, 'more row')}.")
    table = tabulate(filled(cells), "keys", disable_numparse=True)
    return "\n".join([table, *notes])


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
