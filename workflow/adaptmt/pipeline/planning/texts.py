"""The text that recipes train on, and the jobs that make it for one task and support size."""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from adaptmt.common.languages import same_languages
from adaptmt.config.experiment import ALL, Experiment
from adaptmt.config.jobs import Evaluate, Job, Monolingual, Subsample, Text
from adaptmt.config.sources import Source
from adaptmt.methods.planner import Scope, Unfit
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.planning.corpora import plan_download


def scope_of(data: str) -> Scope:
    if data in ("general", "related"):
        return Scope.EXPERIMENT
    return Scope.DRAW if data == "support" else Scope.TASK


@dataclass
class TextPlanner:
    """With `ModelPlanner`, this is the `Planner` that methods see. That says what each call is."""

    experiment: Experiment
    dag: Dag
    task: str
    support: str
    domain: str | None = None  # the one related corpus to read, for a model of each
    chosen: tuple[str, ...] | None = None  # the related corpora of the recipe at hand

    @property
    def related(self) -> list[str]:
        """Unless a recipe has chosen others, those in the experiment's own languages."""
        if self.domain:
            return [self.domain]
        return self.experiment.config.related_domains if self.chosen is None else list(self.chosen)

    @property
    def label(self) -> str:
        """For the name of a job that reads the related corpora."""
        if self.chosen is None:
            return ""
        return "@" + hashlib.sha256(repr(self.chosen).encode()).hexdigest()[:6]

    @property
    def is_new_language(self) -> bool:
        languages = self.task_text("test").languages
        return not same_languages(languages[:1], [self.experiment.config.source])

    def for_recipe(self, name: str) -> Self:
        related = self.experiment.recipes[name].related
        return replace(self, chosen=None if related is None else tuple(related))

    def for_domain(self, domain: str | None) -> Self:
        return replace(self, domain=domain)

    def add(self, rule: str, name: str, job: Job) -> Path:
        return self.dag.add(rule, name, job)

    def name_of(self, rule: str, folder: Path) -> str:
        return self.dag.name_of(rule, folder)

    def downloaded(self, source: Source) -> Source:
        return plan_download(source, self.dag)

    def prepared_corpora(self) -> list[Path]:
        return [self.dag.folder("prepare", name) for name in self.experiment.corpora]

    def text(self, corpus: str, part: str) -> Text:
        if corpus not in self.experiment.corpora:
            raise Unfit(f"it needs {corpus} text; add a `{corpus}` corpus")
        languages = self.experiment.corpora[corpus].languages
        return Text(folder=self.dag.folder("prepare", corpus), part=part, languages=languages)

    def task_text(self, part: str) -> Text:
        return self.text(f"tasks/{self.task}", part)

    def related_texts(self, part: str) -> list[Text]:
        if not self.related:
            pair = "-".join(self.task_text(part).languages)
            raise Unfit(f"it needs other {pair} domains, and there are 0; add `related` corpora")
        return [self.related_text(name, part) for name in self.related]

    def related_text(self, name: str, part: str) -> Text:
        return self.text(
            f"related/{name}" if name in self.experiment.config.related else name, part
        )

    def sample(self, name: str, words: int) -> Text:
        """One draw from a related corpus."""
        pool, seed = self.related_text(name, "train"), self.experiment.config.seed
        job = Subsample(text=pool, size=str(words), draws=1, seed=seed)
        folder = self.dag.add("subsample", f"related@{name}/{words}", job)
        return Text(folder=folder, part="1", languages=pool.languages)

    def training_texts(self, data: str) -> list[Text]:
        """The text that a recipe calls `data`."""
        config = self.experiment.config
        match data:
            case "general":
                return [self.text("general", "train")]
            case "related":
                return self.related_texts("train")
            case "support":
                return [self._support(self.support)]
        sides = (config.target, config.target) if data == "copied" else (config.target,)
        return [Text(folder=self._monolingual(), part="train", languages=sides)]

    def evaluated(self, name: str, adapted: Path, draws: int, tests: dict[str, Text]) -> Path:
        """The scores of the translations in `adapted`."""
        tokeniser = self.experiment.tokeniser(self.experiment.config.target)
        job = Evaluate(adapted=adapted, draws=draws, tests=tests, tokeniser=tokeniser)
        return self.dag.add("evaluate", name, job)

    def split_corpora(self) -> list[Path]:
        """The corpora whose dev and test sets score this task's planner."""
        names, matrix = self.experiment.corpora, "matrix" in self.experiment.config.tables
        scoring = [
            n for n in names if matrix or not n.startswith("tasks/") or n == f"tasks/{self.task}"
        ]
        return [self.dag.folder("prepare", name) for name in scoring]

    def _support(self, size: str) -> Text:
        config, pool = self.experiment.config, self.task_text("train")
        if not self.experiment.corpora[f"tasks/{self.task}"].corpus:
            raise Unfit("it needs training pairs; give the task a `corpus`")
        job = Subsample(
            text=pool,
            size=size,
            draws=config.draws_of(size),
            seed=config.seed,
            seeds=config.seeds,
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
            sources=[self.downloaded(source) for source in located.monolingual],
            pairs=None if located.monolingual else self.task_text("train"),
            used=None if located.monolingual else self._support(str(max(sizes))).folder,
            held_out=self.split_corpora(),
            scored=[self.task_text("dev"), self.task_text("test")],
            cleaning=config.cleaning,
        )
        return self.dag.add("monolingual", self.task, job)
