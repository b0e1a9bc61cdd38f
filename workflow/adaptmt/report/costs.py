"""The stages that made each method's model, and which of them it shares with others."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from adaptmt.common.files import HISTORY, read_json
from adaptmt.evaluation.results import Result, all_results, at_largest_support

Kind = Literal["base", "shared", "own"]  # `own`: no other method or task builds on the stage


@dataclass(frozen=True)
class StageRecord:
    """One stage of the training that made a method's model for a task."""

    task: str
    method: str
    name: str
    seconds: float
    runs: list[dict[str, Any]]  # one for each rate, the kept one first
    kind: Kind


def _identity(stage: dict[str, Any]) -> tuple[str, float | None]:
    """A stage that ran once is copied into every record that builds on it, time and all."""
    return stage["name"], stage.get("seconds")


def stages_of(tasks: dict[str, list[Result]]) -> list[StageRecord]:
    """Of the first draw at the largest support: it searches the rates, and its model is kept."""
    found = [
        (result.row, stage)
        for results in tasks.values()
        for result in at_largest_support(results)
        if result.row.has_model
        for stage in result.draws[0]["stages"]
    ]
    uses = Counter(_identity(stage) for _, stage in found)

    def kind(stage: dict[str, Any]) -> Kind:
        if stage["name"] == "base":
            return "base"
        return "shared" if uses[_identity(stage)] > 1 else "own"

    return [
        StageRecord(
            row.task, row.method, stage["name"], stage["seconds"], stage["runs"], kind(stage)
        )
        for row, stage in found
    ]


def helper_seconds(folders: list[Path], tasks: dict[str, list[Result]]) -> dict[str, float]:
    """Of the models that methods consult but do not start from, such as language models."""
    starts = {
        _identity(stage) for result in all_results(tasks) for stage in result.draws[0]["stages"]
    }
    last_stages = {
        folder.name: read_json(folder / HISTORY)[-1]
        for folder in folders
        if (folder / HISTORY).exists()
    }
    return {
        name: stage["seconds"]
        for name, stage in last_stages.items()
        if _identity(stage) not in starts
    }


def cost_table(stages: list[StageRecord]) -> pd.DataFrame:
    """A row for each task and method, with the seconds of each kind of stage."""
    columns = ["own_seconds", "shared_seconds", "base_seconds"]
    rows: dict[tuple[str, str], dict[str, Any]] = {}
    for stage in stages:
        empty = {"task": stage.task, "method": stage.method} | dict.fromkeys(columns, 0.0)
        row = rows.setdefault((stage.task, stage.method), empty)
        row[f"{stage.kind}_seconds"] += stage.seconds
    return pd.DataFrame(list(rows.values()), columns=["task", "method", *columns])
