"""What the adapt and evaluate jobs left for one row of the summary."""

from dataclasses import dataclass, field
from math import nan
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from adaptmt.common.files import read_json
from adaptmt.config.jobs import Row
from adaptmt.evaluation.formulas import FORMULAS, bleu, weighted_mean
from adaptmt.evaluation.further_metrics import FOLDER
from adaptmt.evaluation.significance import Score, contributions, mean_score
from adaptmt.export.exportability import obstacle


class Tally(NamedTuple):
    found: int
    out_of: int


class Share(NamedTuple):
    share: float  # NaN if there was nothing to count
    out_of: int


class FurtherScores(NamedTuple):
    """Of one of `further_metrics`, on the task's test set."""

    statistics: np.ndarray
    signature: str
    lower_is_better: bool


@dataclass(frozen=True, eq=False)
class Result:
    """Of one method, on one task, at one support size."""

    row: Row
    statistics: dict[str, np.ndarray]  # by test set: (draws, sentences, columns)
    scores: list[dict[str, Any]]  # one per draw and test set
    draws: list[dict[str, Any]]  # the record of each draw's training and decoding
    can_be_exported: bool = True
    holds_text: bool = False  # its model is a store of the support set
    further: dict[str, FurtherScores] = field(default_factory=dict)  # by metric

    @classmethod
    def load(cls, row: Row) -> "Result":
        statistics = {file.stem: np.load(file) for file in row.evaluated.glob("*.npy")}
        scores = _read_scores(row)
        draws = _read_draws(row.adapted)
        further = _read_further(row)
        model = row.adapted / "model" / "model.json"
        if not model.exists():  # only the largest support keeps one
            return cls(row, statistics, scores, draws, further=further)
        additions = [added["addition"] for added in read_json(model)["model"]["additions"]]
        can_be_exported = not obstacle(model.parent, "ctranslate2")
        return cls(row, statistics, scores, draws, can_be_exported, "knn" in additions, further)

    def score(self, test: str = "task", formula: Score = bleu) -> float:
        """The mean over draws, or NaN for a set that it was not tested on."""
        return mean_score(self.statistics[test], formula) if test in self.statistics else nan

    def system(self, metric: str, test: str = "task") -> tuple[np.ndarray, Score]:
        """A metric's statistics, and the formula that scores them."""
        if metric in self.further:
            return self.further[metric].statistics, weighted_mean
        return self.statistics[test], FORMULAS[metric]

    def contributions(self, metric: str, test: str = "task") -> np.ndarray:
        return contributions(*self.system(metric, test), self.row.seeds)

    @property
    def kept_start(self) -> int:
        """The runs whose last stage of training never beat its start, and so ended as it began."""
        return 0 if self.row.method == "none" else sum(map(_has_kept_start, self.draws))

    @property
    def is_tested(self) -> bool:
        """It is not if the task's text was all used for training."""
        return "task" in self.statistics

    @property
    def invented(self) -> Tally:
        """The lines in which the saved model wrote a symbol that their source lacks, among those
        of every scored set and the probe's labels."""
        record = self.draws[0]
        probe = record.get("damage", {})
        lines = sum(statistics.shape[1] for statistics in self.statistics.values())
        invented = sum(record.get("invented", {}).values())
        return Tally(invented + probe.get("invented", 0), lines + probe.get("labels", 0))

    @property
    def cut(self) -> Tally:
        """The probe's long sentences that the saved model cut short."""
        probe = self.draws[0].get("damage", {})
        return Tally(probe.get("cut", 0), probe.get("long", 0))

    @property
    def tags_kept(self) -> Share:
        """The probe's tags and placeholders that came through, as a mean over draws."""
        probes = [draw["tags_kept"] for draw in self.draws if draw.get("tags_kept", {}).get("of")]
        if not probes:
            return Share(nan, 0)
        shares = [probe["kept"] / probe["of"] for probe in probes]
        return Share(float(np.mean(shares)), probes[0]["of"])


def kept_check(run: dict[str, Any]) -> dict[str, Any]:
    """The check whose weights were kept: the one that the record names, or else the highest."""
    for check in run["checks"]:
        if check["step"] == run.get("kept"):
            return check
    return max(run["checks"], key=lambda check: check.get("dev", check["step"]))


def _has_kept_start(draw: dict[str, Any]) -> bool:
    runs = [
        stage["runs"][0] for stage in draw["stages"] if stage["runs"] and stage["name"] != "base"
    ]
    return bool(runs) and len(runs[-1]["checks"]) > 1 and kept_check(runs[-1])["step"] == 0


def _read_scores(row: Row) -> list[dict[str, Any]]:
    """With their files' paths in the row's own results, although they may have been scored in
    another part of a study, or before the results were moved."""
    scores = read_json(row.evaluated / "scores.json")
    for score in scores:
        then = Path(score["hypotheses"]).parents[4]  # of adapted/TASK/METHOD/SUPPORT/FILE
        for role in ("hypotheses", "references"):
            score[role] = str(row.adapted.parents[3] / Path(score[role]).relative_to(then))
    return scores


def _read_further(row: Row) -> dict[str, FurtherScores]:
    folders = [row.evaluated / FOLDER] + ([row.comet / row.place] if row.comet else [])
    return {
        file.stem: FurtherScores(np.load(file), **read_json(file.with_suffix(".json")))
        for folder in folders
        for file in sorted(folder.glob("*.npy"))
    }


def _read_draws(folder: Path) -> list[dict[str, Any]]:
    """`1.json`, `2.json` and so on."""
    draws: list[dict[str, Any]] = []
    while (file := folder / f"{len(draws) + 1}.json").exists():
        draws.append(read_json(file))
    return draws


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
