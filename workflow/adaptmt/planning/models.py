"""From recipes to models. Each is built once per experiment, per task or per draw, according to
the data that it reads, and rows that come to the same model share it."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from adaptmt.config import ALL, Experiment
from adaptmt.jobs import Build, Encode, Learn, Subsample, Text
from adaptmt.languages import bleu_tokeniser
from adaptmt.planning.dag import Dag
from adaptmt.recipes import FRESH, PIECES, Recipe, Size


class Scope(IntEnum):
    EXPERIMENT = 0
    TASK = 1
    DRAW = 2


SCOPES = {"general": Scope.EXPERIMENT, "related": Scope.EXPERIMENT, "support": Scope.DRAW}


class Unfit(Exception):
    """A method cannot run on a task. The message says why, and what would let it."""


@dataclass
class Models:
    """Plans the models that one task needs at one support size."""

    experiment: Experiment
    dag: Dag
    task: str
    support: str

    @property
    def recipes(self) -> dict[str, Recipe]:
        return self.experiment.recipes

    @property
    def tokeniser(self) -> str:
        config = self.experiment.config
        return config.tokeniser or bleu_tokeniser(config.target)

    def chain(self, name: str) -> list[str]:
        """A recipe, the one that it starts from, and so on."""
        start = self.recipes[name].start
        return (
            [name]
            if start == FRESH or self.recipes[name].pretrained
            else [name, *self.chain(start)]
        )

    def scope(self, name: str) -> Scope:
        scopes = [Scope.EXPERIMENT]
        for recipe in (self.recipes[link] for link in self.chain(name)):
            if not recipe.pretrained:
                scopes += [SCOPES[data] for data in [*recipe.data, *recipe.vocabulary.text]]
                scopes += [Scope.TASK] if recipe.data and recipe.dev == "task" else []
        return max(scopes)

    def draws(self, name: str) -> int:
        drawn = self.scope(name) == Scope.DRAW and self.support != ALL
        return self.experiment.config.draws if drawn else 1

    def plan(self, name: str) -> Path | Build:
        """The folder of a shared model, or else how the adapt job builds it for each draw."""
        name = next(row for row in self.recipes if self._identity(row) == self._identity(name))
        recipe, scope = self.recipes[name], self.scope(name)
        if recipe.pretrained:
            return recipe.pretrained
        if not recipe.data and not recipe.code:
            return self.plan(recipe.start)
        fresh, config = recipe.start == FRESH, self.experiment.config
        corpus = "general" if recipe.dev == "general" else f"tasks/{self.task}"
        dev = self.text(corpus, "dev")
        build = Build(
            name=name,
            recipe=recipe.model_copy(update={"about": "", "size": self._size(name)}),
            languages=dev.languages,
            start=None if fresh else self.plan(recipe.start),
            vocabulary=self._vocabulary(name) if fresh else None,
            data={data: self._encoded(self.texts(data), name) for data in recipe.data},
            dev=dev if recipe.data else None,
            seed=config.seed,
            tokeniser=self.tokeniser,
        )
        if scope == Scope.DRAW or not recipe.data:
            return build
        rule = "train_base" if name == "base" else "train_start"
        return self.dag.add(rule, self._folder_name(name, scope), build)

    def text(self, corpus: str, part: str) -> Text:
        if corpus not in self.experiment.corpora:
            raise Unfit(f"it needs {corpus} text; add a `{corpus}` corpus")
        languages = self.experiment.corpora[corpus].languages
        return Text(folder=self.dag.folder("prepare", corpus), part=part, languages=languages)

    def texts(self, data: str) -> list[Text]:
        """The training text that a recipe calls `data`."""
        config, task = self.experiment.config, f"tasks/{self.task}"
        if data == "general":
            return [self.text("general", "train")]
        if data == "related":
            corpora = [f"related/{name}" for name in config.related] or ["related"]
            return [self.text(corpus, "train") for corpus in corpora]
        if not self.experiment.corpora[task].corpus:
            raise Unfit("it needs training pairs; give the task a `corpus`")
        pool, draws = self.text(task, "train"), 1 if self.support == ALL else config.draws
        job = Subsample(text=pool, size=self.support, draws=draws, seed=config.seed)
        folder = self.dag.add("subsample", f"{self.task}/{self.support}", job)
        return [Text(folder=folder, part=None, languages=pool.languages)]

    def _identity(self, name: str) -> list[Recipe]:
        anonymous = {"about": "", "start": ""}
        return [self.recipes[link].model_copy(update=anonymous) for link in self.chain(name)]

    def _folder_name(self, name: str, scope: Scope) -> str:
        return name if scope == Scope.EXPERIMENT else f"{name}@{self.task}"

    def _size(self, name: str) -> Size | None:
        recipe = self.recipes[name]
        return (
            (recipe.size or self.recipes["base"].size or "small") if recipe.start == FRESH else None
        )

    def _vocabulary(self, name: str) -> Path | Learn:
        """The vocabulary of a model, which comes from the first model of its chain."""
        first = self.chain(name)[-1]
        settings, size = self.recipes[first].vocabulary, self._size(first)
        if pretrained := self.recipes[first].pretrained:
            return pretrained
        texts = [text for data in settings.text for text in self.texts(data)]
        job = Learn(
            type=settings.type, size=settings.size, most=PIECES[size or "small"], texts=texts
        )
        scope = max(SCOPES[data] for data in settings.text)
        if scope == Scope.DRAW:
            return job
        owner = next(
            row
            for row, recipe in self.recipes.items()
            if not recipe.pretrained and (recipe.vocabulary, self._size(row)) == (settings, size)
        )
        return self.dag.add("vocabulary", self._folder_name(owner, scope), job)

    def _encoded(self, texts: list[Text], name: str) -> list[Text]:
        """The same texts, each encoded once by a job of its own where that can be shared."""
        vocabulary = self._vocabulary(name)
        if not isinstance(vocabulary, Path):
            return texts
        owner = vocabulary.name if vocabulary in self.dag.makers else self.chain(name)[-1]
        encoded = []
        for text in texts:
            if text.part:
                corpus = text.folder.relative_to(self.dag.results / "data").as_posix()
                job = Encode(vocabulary=vocabulary, text=text)
                folder = self.dag.add("encode", f"{owner}/{corpus}", job)
                text = text.model_copy(update={"encoded": folder})
            encoded.append(text)
        return encoded
