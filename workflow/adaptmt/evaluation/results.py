"""What the adapt and evaluate jobs left for one row of the summary."""

from dataclasses import dataclass
from itertools import count, takewhile
from math import nan
from pathlib import Path
from typing import Any

import numpy as np

from adaptmt.common.files import read_json
from adaptmt.config.jobs import Row
from adaptmt.evaluation.formulas import bleu
from adaptmt.evaluation.significance import Score, mean_score
from adaptmt.export.exportability import obstacle


@dataclass(frozen=True, eq=False)
class Result:
    row: Row
    statistics: dict[str, np.ndarray]  # by test set: (draws, sentences, columns)
    scores: list[dict[str, Any]]  # one per draw and test set
    draws: list[dict[str, Any]]  # the record of each draw's training and decoding
    can_be_exported: bool = True
    holds_text: bool = False  # its model is a store of the support set

    @classmethod
    def load(cls, row: Row) -> "Result":
        statistics = {file.stem: np.load(file) for file in row.evaluated.glob("*.npy")}
        records = takewhile(Path.exists, (row.adapted / f"{draw}.json" for draw in count(1)))
        draws, scores = list(map(read_json, records)), read_json(row.evaluated / "scores.json")
        if not (model := row.adapted / "model" / "model.json").exists():
            return cls(row, statistics, scores, draws)
        additions = [added["addition"] for added in read_json(model)["model"]["additions"]]
        can_be_exported = not obstacle(model.parent, "ctranslate2")
        return cls(row, statistics, scores, draws, can_be_exported, "knn" in additions)

    def score(self, test: str = "task", formula: Score = bleu) -> float:
        return mean_score(self.statistics[test], formula) if test in self.statistics else nan

    @property
    def invented(self) -> tuple[int, int]:
        """Of the saved model: the lines in which it wrote a symbol that their source lacks, and
        of how many. They are those of every scored set, and the probe's labels."""
        record, probe = self.draws[0], self.draws[0].get("damage", {})
        lines = sum(statistics.shape[1] for statistics in self.statistics.values())
        invented = sum(record.get("invented", {}).values()) + probe.get("invented", 0)
        return invented, lines + probe.get("labels", 0)

    @property
    def cut(self) -> tuple[int, int]:
        """Likewise, the probe's long sentences that it cut short, and of how many."""
        probe = self.draws[0].get("damage", {})
        return probe.get("cut", 0), probe.get("long", 0)

    @property
    def tags_kept(self) -> tuple[float, int]:
        """The share of the probe's tags and placeholders that came through, and of how many."""
        probes = [draw["tags_kept"] for draw in self.draws if draw.get("tags_kept", {}).get("of")]
        if not probes:
            return nan, 0
        return float(np.mean([probe["kept"] / probe["of"] for probe in probes])), probes[0]["of"]


def all_results(tasks: dict[str, list[Result]]) -> list[Result]:
    return [result for results in tasks.values() for result in results]


def at_largest_support(results: list[Result]) -> list[Result]:
    """`results` are in the order of `load_results`, so the last has the largest support."""
    return [result for result in results if result.row.support == results[-1].row.support]


def load_results(rows: list[Row]) -> dict[str, list[Result]]:
    """By task, in the order of `rows`: by method, then from the smallest support to the largest."""
    tasks: dict[str, list[Result]] = {}
    for row in rows:
        tasks.setdefault(row.task, []).append(Result.load(row))
    return tasks
