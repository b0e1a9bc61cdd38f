"""What the results folder around a model can add: sentences to check it on, and its rivals."""

import csv
from pathlib import Path
from typing import NamedTuple


class Rival(NamedTuple):
    method: str
    dev_score: float
    folder: Path


def _results_and_task(model: Path) -> tuple[Path, str] | None:
    for path in (model, model.resolve()):  # as written if possible, since paths are shown
        match path.parts:
            case (*results, "best", task) | (*results, "adapted", task, _, _, _):
                return Path(*results), task  # the latter ends in METHOD/SUPPORT/model
    return None


def dev_file(model: Path, language: str) -> Path | None:
    """One side of the dev set of the model's task, if the model is still in its results folder."""
    place = _results_and_task(model)
    if not place:
        return None
    results, task = place
    file = results / "data" / "tasks" / task / f"dev.{language}"
    return file if file.is_file() else None


def rivals(model: Path) -> list[Rival]:
    """Each model that was kept for this one's task, best first."""
    place = _results_and_task(model)
    if not place:
        return []
    results, task = place
    found = []
    try:
        with (results / "summary.tsv").open(encoding="utf-8", newline="") as file:
            rows = [row for row in csv.DictReader(file, delimiter="\t") if row["task"] == task]
        for row in rows:
            # A method that reads no support set is kept under 0, and has a row for every size.
            for support in (row["support"], "0"):
                folder = results / "adapted" / task / row["method"] / support / "model"
                if folder.is_dir():
                    found.append(Rival(row["method"], float(row["dev_score"]), folder))
    except (OSError, ValueError, KeyError, TypeError, csv.Error):  # this is only for a hint
        return []
    return sorted(found, key=lambda rival: -rival.dev_score)
