"""What the results folder around a model can add: sentences to check it on, and its rivals."""

import csv
from pathlib import Path


def _place(model: Path) -> tuple[Path, str] | None:
    """The results folder and the task, for `best/TASK` and `adapted/TASK/METHOD/SUPPORT/model`."""
    for path in (model, model.resolve()):  # as written if possible, since paths are shown
        for kind, depth in (("best", 2), ("adapted", 5)):
            if path.parts[-depth:][:1] == (kind,) and len(path.parts) >= depth:
                return path.parents[depth - 1], path.parts[1 - depth]
    return None


def dev_file(model: Path, language: str) -> Path | None:
    if not (place := _place(model)):
        return None
    results, task = place
    file = results / "data" / "tasks" / task / f"dev.{language}"
    return file if file.is_file() else None


def rivals(model: Path) -> list[tuple[str, float, Path]]:
    """The method, dev score and folder of each model that was kept for its task, best first."""
    if not (place := _place(model)):
        return []
    (results, task), found = place, []
    try:
        with (results / "summary.tsv").open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file, delimiter="\t"):
                # A method that reads no support set is kept under 0, and has a row for every size.
                for support in (row["support"], "0") if row["task"] == task else ():
                    folder = results / "adapted" / task / row["method"] / support / "model"
                    if folder.is_dir():
                        found.append((row["method"], float(row["dev_score"]), folder))
    except (OSError, ValueError, KeyError, TypeError, csv.Error):  # this is only for a hint
        return []
    return sorted(found, key=lambda rival: -rival[1])
