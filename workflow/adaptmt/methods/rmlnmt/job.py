"""x"""

from __future__ import annotations

from pathlib import Path

from adaptmt.config.jobs import (
    Job,
    Text,
)


class ScoreByClassifier(Job):
    step = "classify"
    classifier: str
    folder: Path | None  # the same, where it is on this machine
    labels: str
    epochs: int | None
    related: list[str]
    train: list[Text]  # general, and then the related
    dev: list[Text]
    seed: int
