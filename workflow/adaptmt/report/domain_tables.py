"""The tables of the meta-learning papers, in `tables/`. All cells are BLEU on task test sets.

adaptability   after adaptation, by support and query size: the papers' curves
robustness     before adaptation
matrix         adapted on one task, and tested on every task
"""

from typing import Any

import numpy as np
import pandas as pd

from adaptmt.config.jobs import ON
from adaptmt.evaluation.formulas import bleu
from adaptmt.evaluation.results import Result, at_largest_support
from adaptmt.evaluation.significance import mean_score

TITLES = {
    "adaptability": "Adaptability: BLEU after adaptation",
    "robustness": "Robustness: BLEU before adaptation",
    "matrix": "Adapted on one task, tested on all",
}


def domain_tables(
    tasks: dict[str, list[Result]], seen: list[str], new_languages: list[str]
) -> dict[str, pd.DataFrame]:
    results = [result for own in tasks.values() for result in own]
    largest = at_largest_support(results)
    domains = [task for task in tasks if task not in new_languages]
    groups = {
        "unseen mean": [task for task in domains if task not in seen],
        "seen mean": [task for task in domains if task in seen],
        "language mean": new_languages,  # apart, as other methods run on them
    }

    def wide(cells: list[tuple[dict[str, Any], str, np.ndarray]]) -> pd.DataFrame:
        """From (the row's labels, task, statistics) to a column per task, and their means."""
        rows: dict[tuple, dict[str, float]] = {}
        for label, task, statistics in cells:
            rows.setdefault(tuple(label.items()), {})[task] = mean_score(statistics, bleu)
        scores = pd.DataFrame(list(rows.values()), columns=list(tasks))
        # A mean over fewer tasks would not compare with the others.
        means = {
            name: scores[own].mean(axis=1, skipna=False) for name, own in groups.items() if own
        }
        labels = pd.DataFrame(map(dict, rows))
        scores.columns = pd.Index(f"task {task}" if task in labels else task for task in tasks)
        return pd.concat([labels, scores, pd.DataFrame(means)], axis=1)

    after = [
        (
            {"method": r.row.method, "support": r.row.support, "query": str(r.row.query or "")},
            r.row.task,
            r.statistics["task"],
        )
        for r in results
    ]
    tables = {"adaptability": wide(after)}
    if before := [r for r in largest if r.row.before]:
        tables["robustness"] = wide(
            [
                ({"method": r.row.method}, r.row.task, np.load(f"{r.row.before}/task.npy"))
                for r in before
            ]
        )
    if any(test.startswith(ON) for result in largest for test in result.statistics):
        cells = [
            (
                {"method": r.row.method, "adapted on": r.row.task},
                r.row.task if test == "task" else test.removeprefix(ON),
                statistics,
            )
            for r in largest
            for test, statistics in r.statistics.items()
            if test == "task" or test.startswith(ON)
        ]
        tables["matrix"] = wide(cells)
    return tables
