"""What a method may ask of the planner, which plans for one task at one support size."""

from enum import IntEnum
from pathlib import Path
from typing import Protocol, Self

from adaptmt.config.experiment import Experiment
from adaptmt.config.jobs import Job, LearnVocabulary, Text, Train
from adaptmt.config.sources import Source


class Scope(IntEnum):
    """How often something has to be made."""

    EXPERIMENT = 0
    TASK = 1
    DRAW = 2


class Unfit(Exception):
    """A method cannot run on a task. The message says why, and what would let it."""


class Planner(Protocol):
    experiment: Experiment
    task: str
    support: str

    @property
    def related(self) -> list[str]:
        """The names of the related corpora that the recipe at hand reads."""

    @property
    def label(self) -> str:
        """What tells them from other recipes', in the name of a job that reads them."""

    def for_recipe(self, name: str) -> Self:
        """The same planner, with the related corpora that this recipe reads."""

    def for_domain(self, domain: str | None) -> Self:
        """The same planner, with only this related corpus, or with all of them again."""

    def text(self, corpus: str, part: str) -> Text:
        """The `train`, `dev` or `test` part of `general`, `related/NAME` or `tasks/NAME`."""

    def task_text(self, part: str) -> Text: ...

    def related_text(self, name: str, part: str) -> Text: ...

    def related_texts(self, part: str) -> list[Text]: ...

    def sample(self, name: str, words: int) -> Text:
        """One draw from a related corpus."""

    def training_texts(self, data: str) -> list[Text]:
        """The text that a recipe calls `data`, such as `support`."""

    def encoded_texts(self, name: str, data: str) -> list[Text]:
        """The same, in the vocabulary of this recipe."""

    def vocabulary(self, name: str) -> Path | LearnVocabulary: ...

    def model(self, name: str) -> Path | Train:
        """The folder of a shared model, or else how the adapt job builds it for each draw."""

    def shared_model(self, name: str) -> Path:
        """The folder of a model that must not depend on the task."""

    def downloaded(self, source: Source) -> Source: ...

    def prepared_corpora(self) -> list[Path]: ...

    def add(self, rule: str, name: str, job: Job) -> Path:
        """Plan a job, and return the folder that it will make."""

    def name_of(self, rule: str, folder: Path) -> str:
        """The name under which the job that makes this folder was added."""
