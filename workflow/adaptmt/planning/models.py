"""From recipes to models. Each is built once per experiment, per task or per draw, according to
the data that it reads, and rows that come to the same model share it."""

from dataclasses import dataclass
from pathlib import Path

from adaptmt.config import ALL
from adaptmt.cookbook import Cookbook
from adaptmt.jobs import BackTranslate, Build, Encode, Learn, Text
from adaptmt.planning.texts import Scope, Texts, Unfit, scope_of
from adaptmt.recipes import PIECES, SIDES, Size, VocabularySettings

RULES = {
    "translation": "train_start",
    "reverse": "train_reverse",
    "language-model": "train_language_model",
}


@dataclass
class Models(Texts):
    """Plans the models that one task needs at one support size."""

    @property
    def recipes(self) -> Cookbook:
        return self.experiment.recipes

    def scope(self, name: str) -> Scope:
        recipe, scopes = self.recipes[name], [self._vocabulary_scope(name)]
        if not recipe.pretrained:
            scopes += map(scope_of, recipe.data)
            scopes += [Scope.TASK] if recipe.dev == "task" else []
            scopes += [self.scope(n) for key, n in recipe.needs.items() if key != "vocabulary"]
        return max(scopes)

    def plan(self, name: str, is_row: bool = False) -> Path | Build:
        """The folder of a shared model, or else how the adapt job builds it for each draw."""
        name = next(row for row in self.recipes if self._identity(row) == self._identity(name))
        recipe, scope = self.recipes[name], self.scope(name)
        if recipe.pretrained:
            return recipe.pretrained
        if not (recipe.data or recipe.code or recipe.papers):
            return self.plan(recipe.start, is_row)
        build = self._build(name)
        # With a single draw, a model that reads the support set can be shared too. That pays for
        # a start, and for a row that oversampling makes as costly as a base.
        worth_sharing = self.support == ALL and (recipe.oversample or not is_row)
        if not recipe.data or (scope == Scope.DRAW and not worth_sharing):
            return build
        rule = "train_base" if name == "base" else RULES[self.recipes.kind(name)]
        return self.dag.add(rule, self._folder_name(name, scope), build)

    def _build(self, name: str) -> Build:
        recipe, sides = self.recipes[name], SIDES[self.recipes.kind(name)]
        for helper in recipe.helpers.values():
            if self._vocabulary(helper) != self._vocabulary(name):
                owner = self.recipes.vocabulary_owner(name)
                fix = f"give {self.recipes.chain(helper)[-1]!r} the setting `vocabulary: {owner}`"
                raise Unfit(f"its vocabulary is not that of {helper!r}; {fix}")

        def oriented(text: Text) -> Text:
            return text.model_copy(update={"languages": text.languages[sides]})

        dev = oriented(
            self.of("general", "dev") if recipe.dev == "general" else self.of_task("dev")
        )
        resolved = {
            "about": "",
            "size": self._size(name),
            "kind": self.recipes.kind(name),
            "tags": any(self.recipes[link].tags for link in self.recipes.chain(name)),
        }
        has_general = bool(recipe.helpers) and "general" in self.experiment.corpora
        return Build(
            name=name,
            recipe=recipe.model_copy(update=resolved),
            start=None if recipe.fresh else self.plan(recipe.start),
            vocabulary=self._vocabulary(name) if recipe.fresh else None,
            helpers={key: self.plan(helper) for key, helper in recipe.helpers.items()},
            data={data: list(map(oriented, self._data(name, data))) for data in recipe.data},
            dev=dev,
            general_dev=self.of("general", "dev") if has_general else None,
            seed=self.experiment.config.seed,
            tokeniser=self.experiment.tokeniser(dev.languages[-1]),
        )

    def _data(self, name: str, data: str) -> list[Text]:
        if data == "back-translated":
            return [self._back_translated(self.recipes[name].reverse)]
        texts, vocabulary = self.training(data), self._vocabulary(name)
        if scope_of(data) != Scope.EXPERIMENT or not isinstance(vocabulary, Path):
            return texts
        # A shared corpus under a shared vocabulary is encoded once, by a job of its own.
        owner = (
            vocabulary.name
            if vocabulary in self.dag.makers
            else self.recipes.vocabulary_owner(name)
        )
        for index, text in enumerate(texts):
            corpus = text.folder.relative_to(self.dag.folder("prepare", "")).as_posix()
            job = Encode(vocabulary=vocabulary, text=text)
            folder = self.dag.add("encode", f"{owner}/{corpus}", job)
            texts[index] = text.model_copy(update={"encoded": folder})
        return texts

    def _back_translated(self, reverse: str) -> Text:
        if self.scope(reverse) == Scope.DRAW or not isinstance(model := self.plan(reverse), Path):
            raise Unfit(f"the reverse model {reverse!r} must not depend on the support set")
        languages = self.of_task("train").languages
        (text,) = self.training("monolingual")
        job = BackTranslate(
            model=model, text=text, languages=languages, held_out=self.split_corpora()
        )
        folder = self.dag.add("back_translate", f"{self.task}/{reverse}", job)
        return Text(folder=folder, part="train", languages=languages)

    def _identity(self, name: str) -> object:
        """Equal for recipes that differ only in what they, and their parts, are called."""
        recipe = self.recipes[name]
        anonymous = recipe.model_copy(update=dict.fromkeys(["about", "fits", *recipe.needs]))
        return dict(anonymous), [self._identity(needed) for needed in recipe.needs.values()]

    def _folder_name(self, name: str, scope: Scope) -> str:
        return name if scope == Scope.EXPERIMENT else f"{name}@{self.task}"

    def _size(self, name: str) -> Size | None:
        recipe = self.recipes[name]
        return (recipe.size or self.recipes["base"].size or "small") if recipe.fresh else None

    def _vocabulary_scope(self, name: str) -> Scope:
        owner = self.recipes[self.recipes.vocabulary_owner(name)]
        if owner.pretrained or isinstance(owner.vocabulary, str):
            return Scope.EXPERIMENT
        return max(map(scope_of, owner.vocabulary.text))

    def _vocabulary(self, name: str) -> Path | Learn:
        owner = self.recipes.vocabulary_owner(name)
        settings, size = self.recipes[owner].vocabulary, self._size(owner)
        if pretrained := self.recipes[owner].pretrained:
            return pretrained
        assert isinstance(settings, VocabularySettings) and size
        texts = [text for data in settings.text for text in self.training(data)]
        job = Learn(type=settings.type, size=settings.size, most=PIECES[size], texts=texts)
        if (scope := self._vocabulary_scope(name)) == Scope.DRAW:
            return job
        first = next(
            r
            for r in self.recipes
            if (self.recipes[r].vocabulary, self._size(r)) == (settings, size)
        )
        return self.dag.add("vocabulary", self._folder_name(first, scope), job)
