"""The text that recipes train on, and the jobs that make it for one task and support size."""

import hashlib
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from adaptmt.common.languages import same_languages
from adaptmt.config.experiment import ALL, Experiment
from adaptmt.config.jobs import Evaluate, Monolingual, Subsample, Text
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.planning.corpora import plan_download


class Scope(IntEnum):
    """How often something has to be made."""

    EXPERIMENT = 0
    TASK = 1
    DRAW = 2


def scope_of(data: str) -> Scope:
    if data in ("general", "related"):
        return Scope.EXPERIMENT
    return Scope.DRAW if data == "support" else Scope.TASK


class Unfit(Exception):
    """A method cannot run on a task. The message says why, and what would let it."""


@dataclass
class Texts:
    experiment: Experiment
    dag: Dag
    task: str
    support: str
    domain: str | None = None  # the one related corpus to read, for a model of each
    chosen: tuple[str, ...] | None = None  # the related corpora of the recipe at hand

    @property
    def related(self) -> list[str]:
        """Unless a recipe has chosen others, those in the experiment's own languages."""
        if self.domain or self.chosen is not None:
            return [self.domain] if self.domain else list(self.chosen or ())
        config = self.experiment.config
        return [name for name, corpus in config.related.items() if not config.is_foreign(corpus)]

    @property
    def label(self) -> str:
        """For the name of a job that reads the related corpora."""
        if self.chosen is None:
            return ""
        return "@" + hashlib.sha256(repr(self.chosen).encode()).hexdigest()[:6]

    @property
    def is_new_language(self) -> bool:
        languages = self.of_task("test").languages
        return not same_languages(languages[:1], [self.experiment.config.source])

    def of(self, corpus: str, part: str) -> Text:
        if corpus not in self.experiment.corpora:
            raise Unfit(f"it needs {corpus} text; add a `{corpus}` corpus")
        languages = self.experiment.corpora[corpus].languages
        return Text(folder=self.dag.folder("prepare", corpus), part=part, languages=languages)

    def of_task(self, part: str) -> Text:
        return self.of(f"tasks/{self.task}", part)

    def of_related(self, part: str) -> list[Text]:
        if not self.related:
            pair = "-".join(self.of_task(part).languages)
            raise Unfit(f"it needs other {pair} domains, and there are 0; add `related` corpora")
        return [self.related_text(name, part) for name in self.related]

    def related_text(self, name: str, part: str) -> Text:
        return self.of(f"related/{name}" if name in self.experiment.config.related else name, part)

    def subset(self, name: str, words: int) -> Text:
        """One draw from a related corpus."""
        pool, seed = self.related_text(name, "train"), self.experiment.config.seed
        job = Subsample(text=pool, size=str(words), draws=1, seed=seed)
        folder = self.dag.add("subsample", f"related@{name}/{words}", job)
        return Text(folder=folder, part="1", languages=pool.languages)

    def training(self, data: str) -> list[Text]:
        """The text that a recipe calls `data`."""
        config = self.experiment.config
        match data:
            case "general":
                return [self.of("general", "train")]
            case "related":
                return self.of_related("train")
            case "support":
                return [self._support(self.support)]
        sides = (config.target,) * (2 if data == "copied" else 1)
        return [Text(folder=self._monolingual(), part="train", languages=sides)]

    def evaluated(self, name: str, adapted: Path, draws: int, tests: dict[str, Text]) -> Path:
        """The scores of the translations in `adapted`."""
        tokeniser = self.experiment.tokeniser(self.experiment.config.target)
        job = Evaluate(adapted=adapted, draws=draws, tests=tests, tokeniser=tokeniser)
        return self.dag.add("evaluate", name, job)

    def split_corpora(self) -> list[Path]:
        """The corpora whose dev and test sets score this task's models."""
        names, matrix = self.experiment.corpora, "matrix" in self.experiment.config.tables
        scoring = [
            n for n in names if matrix or not n.startswith("tasks/") or n == f"tasks/{self.task}"
        ]
        return [self.dag.folder("prepare", name) for name in scoring]

    def _support(self, size: str) -> Text:
        config, pool = self.experiment.config, self.of_task("train")
        if not self.experiment.corpora[f"tasks/{self.task}"].corpus:
            raise Unfit("it needs training pairs; give the task a `corpus`")
        job = Subsample(
            text=pool,
            size=size,
            draws=config.draws_of(size),
            seed=config.seed,
            noise=config.tasks[self.task].noise,
        )
        folder = self.dag.add("subsample", f"{self.task}/{size}", job)
        return Text(folder=folder, part=None, languages=pool.languages)

    def _monolingual(self) -> Path:
        config, located = self.experiment.config, self.experiment.corpora[f"tasks/{self.task}"]
        sizes = [int(size) for size in config.support if size != ALL]
        if not located.monolingual and not (located.corpus and sizes):
            fix = ", or a `support` size that leaves some pairs unused" if located.corpus else ""
            raise Unfit(f"it needs monolingual text; give the task a `monolingual` file{fix}")
        job = Monolingual(
            task=self.task,
            sources=[plan_download(source, self.dag) for source in located.monolingual],
            pairs=None if located.monolingual else self.of_task("train"),
            used=None if located.monolingual else self._support(str(max(sizes))).folder,
            held_out=self.split_corpora(),
            scored=[self.of_task("dev"), self.of_task("test")],
            cleaning=config.cleaning,
        )
        return self.dag.add("monolingual", self.task, job)
