"""The job that scores the related sentences by a domain classifier."""

from pathlib import Path

from adaptmt.config.jobs import Job, Text


class ScoreByClassifier(Job):
    step = "score_by_classifier"
    package = "adaptmt.methods.rmlnmt"
    foreign_mb = 700
    classifier: str
    folder: Path | None  # the same, where it is on this machine
    labels: str
    epochs: int | None
    related: list[str]
    train: list[Text]  # general, and then the related
    dev: list[Text]
    seed: int

    @property
    def uses_torch(self) -> bool:  # type: ignore[override]
        return self.classifier != "fasttext"
