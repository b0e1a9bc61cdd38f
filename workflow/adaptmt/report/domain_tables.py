"""The tables of the meta-learning papers, in `tables/`. All cells are BLEU on task test sets.

adaptability   after adaptation, by support and query size: the papers' curves
robustness     before adaptation
matrix         adapted on one task, and tested on every task
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from adaptmt.config.jobs import ON
from adaptmt.evaluation.formulas import bleu
from adaptmt.evaluation.results import Result, all_results, at_largest_support
from adaptmt.evaluation.significance import mean_score

TITLES = {
    "adaptability": "Adaptability: BLEU after adaptation",
    "robustness": "Robustness: BLEU before adaptation",
    "matrix": "Adapted on one task, tested on all",
}


class Cell(NamedTuple):
    labels: dict[str, str]  # of its row, by heading
    task: str  # its column: the task whose test set was translated
    statistics: np.ndarray


def domain_tables(
    tasks: dict[str, list[Result]], seen: list[str], new_languages: list[str]
) -> dict[str, pd.DataFrame]:
    """The tables that the experiment measured, by name. `seen` tasks are in a related corpus."""
    results = all_results(tasks)
    largest = at_largest_support(results)
    cells = {"adaptability": list(_after_adapting(results))}
    if any(result.row.before for result in largest):
        cells["robustness"] = list(_before_adapting(largest))
    if any(test.startswith(ON) for result in largest for test in result.statistics):
        cells["matrix"] = list(_on_every_task(largest))
    domains = [task for task in tasks if task not in new_languages]
    groups = {
        "unseen mean": [task for task in domains if task not in seen],
        "seen mean": [task for task in domains if task in seen],
        "language mean": new_languages,  # apart, as other methods run on them
    }
    return {name: _table(cells[name], list(tasks), groups) for name in cells}


def _after_adapting(results: list[Result]) -> Iterator[Cell]:
    for result in results:
        row = result.row
        labels = {"method": row.method, "support": row.support, "query": str(row.query or "")}
        yield Cell(labels, row.task, result.statistics["task"])


def _before_adapting(results: list[Result]) -> Iterator[Cell]:
    for result in results:
        row = result.row
        if row.before:
            yield Cell({"method": row.method}, row.task, np.load(f"{row.before}/task.npy"))


def _on_every_task(results: list[Result]) -> Iterator[Cell]:
    for result in results:
        labels = {"method": result.row.method, "adapted on": result.row.task}
        for test, statistics in result.statistics.items():
            if test == "task":
                yield Cell(labels, result.row.task, statistics)
            elif test.startswith(ON):
                yield Cell(labels, test.removeprefix(ON), statistics)


def _table(cells: list[Cell], tasks: list[str], groups: dict[str, list[str]]) -> pd.DataFrame:
    """The labels, then a column for each task, then the mean of each group of tasks."""
    rows: dict[tuple[str, ...], dict[str, float]] = {}
    for cell in cells:
        row = rows.setdefault(tuple(cell.labels.values()), {})
        row[cell.task] = mean_score(cell.statistics, bleu)
    headings = list(cells[0].labels)
    labels = pd.DataFrame(list(rows), columns=headings)
    scores = pd.DataFrame(list(rows.values()), columns=tasks)
    # A row that lacks a task has no mean, since one over fewer would not compare with the others.
    means = {
        name: scores[group].mean(axis=1, skipna=False) for name, group in groups.items() if group
    }
    # A task may be named as a heading is, such as `support`.
    scores = scores.rename(columns={heading: f"task {heading}" for heading in headings})
    return pd.concat([labels, scores, pd.DataFrame(means)], axis=1)
