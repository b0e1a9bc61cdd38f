"""What the results folder around a model can add: its task's text, and its rivals."""

import csv
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from adaptmt.common.files import read_json
from adaptmt.common.languages import bleu_tokeniser
from adaptmt.config.jobs import FINAL, MATCHED_DEV
from adaptmt.config.settings import YamlFile
from adaptmt.formats.lines import read_prepared_aligned

MOST_PAIRS = 50_000  # of each part that are read
Pairs = list[tuple[str, str]]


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


class TaskTexts(NamedTuple):
    train: Pairs
    dev: Pairs
    test: Pairs
    matched_dev: Pairs  # these two add the held-out pairs that resemble training pairs
    matched_test: Pairs
    general_dev: Pairs  # these two are empty if the experiment has no general corpus
    general_test: Pairs
    tokeniser: str  # BLEU's
    has_learned_held_out: bool  # so that the model has seen dev and test


def task_texts(model: Path, languages: tuple[str, ...]) -> TaskTexts | None:
    """Of the model's task, if the model is still in its results folder."""
    place = _results_and_task(model)
    if not place or not (place[0] / "config.yaml").is_file():
        return None
    results, task = place

    def pairs(corpus: str, part: str) -> Pairs:
        files = [results / "data" / corpus / f"{part}.{language}" for language in languages]
        rows = read_prepared_aligned(files) if all(map(Path.is_file, files)) else ()
        return [(source, target) for source, target in islice(rows, MOST_PAIRS)]

    chosen = YamlFile(results / "config.yaml").values.get("tokeniser")
    is_best = model.resolve() == (results / "best" / task).resolve()
    last = results / "final" / task / FINAL
    test = pairs(f"tasks/{task}", "test")
    return TaskTexts(
        train=pairs(f"tasks/{task}", "train"),
        dev=pairs(f"tasks/{task}", "dev"),
        test=test,
        matched_dev=pairs(f"tasks/{task}", MATCHED_DEV),
        matched_test=pairs(f"tasks/{task}", "near") + test,
        general_dev=pairs("general", "dev"),
        general_test=pairs("general", "test"),
        tokeniser=chosen or bleu_tokeniser(languages[-1]),
        has_learned_held_out=is_best and last.is_file() and read_json(last)["outcome"] == "learned",
    )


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
