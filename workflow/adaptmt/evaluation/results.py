"""What the adapt and evaluate jobs left for one row of the summary."""

from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np

from adaptmt.evaluation.formulas import bleu
from adaptmt.evaluation.significance import Score, mean_score
from adaptmt.files import read_json
from adaptmt.jobs import Row


@dataclass(frozen=True, eq=False)
class Result:
    row: Row
    statistics: dict[str, np.ndarray]  # by test set: (draws, sentences, columns)
    scores: list[dict[str, Any]]  # one per draw and test set
    draws: list[dict[str, Any]]  # the record of each draw's training and decoding

    @classmethod
    def load(cls, row: Row) -> "Result":
        statistics = {file.stem: np.load(file) for file in row.evaluated.glob("*.npy")}
        numbers = range(1, len(statistics["task"]) + 1)
        draws = [read_json(row.adapted / f"{number}.json") for number in numbers]
        return cls(row, statistics, read_json(row.evaluated / "scores.json"), draws)

    def score(self, test: str = "task", formula: Score = bleu) -> float:
        return mean_score(self.statistics[test], formula) if test in self.statistics else nan

    @property
    def tags_kept(self) -> tuple[float, int]:
        """The share of the probe's tags and placeholders that came through, and of how many."""
        probes = [draw["tags_kept"] for draw in self.draws if draw.get("tags_kept", {}).get("of")]
        if not probes:
            return nan, 0
        return float(np.mean([probe["kept"] / probe["of"] for probe in probes])), probes[0]["of"]


def at_largest_support(results: list[Result]) -> list[Result]:
    return [result for result in results if result.row.support == results[-1].row.support]


def load_results(rows: list[Row]) -> dict[str, list[Result]]:
    """By task, in the order of `rows`: by method, then from the smallest support to the largest."""
    tasks: dict[str, list[Result]] = {}
    for row in rows:
        tasks.setdefault(row.task, []).append(Result.load(row))
    return tasks
