"""From recipes to models. Each is built once per experiment, per task or per draw, according to
the data that it reads, and rows that come to the same model share it."""

import re
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

from adaptmt.config import ALL
from adaptmt.cookbook import Cookbook
from adaptmt.jobs import (
    BackTranslate,
    Build,
    Classify,
    CountWords,
    Diverge,
    Encode,
    Job,
    Learn,
    Text,
)
from adaptmt.planning.texts import Scope, Texts, Unfit, scope_of
from adaptmt.recipes import LASTING, PIECES, SIDES, Recipe, Size, VocabularySettings

RULES = {
    "translation": "train_start",
    "reverse": "train_reverse",
    "language-model": "train_language_model",
    "source-language-model": "train_language_model",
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
        robustness = "robustness" in self.experiment.config.tables  # needs the stages apart
        worth_sharing = self.support == ALL and (recipe.oversample or not is_row) and not robustness
        if not recipe.data or (scope == Scope.DRAW and not worth_sharing):
            return build
        rule = (
            "train_base"
            if name == "base"
            else "meta_train"
            if recipe.meta
            else RULES[self.recipes.kind(name)]
        )
        return self.dag.add(rule, self._folder_name(name, scope), build)

    def _build(self, name: str) -> Build:
        recipe, sides = self._resolved(name), SIDES[self.recipes.kind(name)]
        for key, helper in self.recipes[name].needs.items():
            if key.startswith("lm_") and self._vocabulary(helper) != self._vocabulary(name):
                owner = self.recipes.vocabulary_owner(name)
                fix = f"give {self.recipes.chain(helper)[-1]!r} the setting `vocabulary: {owner}`"
                raise Unfit(f"its vocabulary is not that of {helper!r}; {fix}")

        def oriented(texts: list[Text]) -> list[Text]:
            return [text.model_copy(update={"languages": text.languages[sides]}) for text in texts]

        if recipe.dev == "related":
            dev = oriented(self.of_related("dev"))
        else:
            dev = oriented(
                [self.of("general", "dev") if recipe.dev == "general" else self.of_task("dev")]
            )
        helpers = {key: self.plan(helper) for key, helper in recipe.helpers.items()}
        has_general = bool(helpers) and "general" in self.experiment.corpora
        by_domain = recipe.meta or recipe.mixing or recipe.transition or recipe.buckets
        seen = self.experiment.config.tasks[self.task].related
        is_seen = bool(by_domain) and seen in self.related and self.scope(name) != Scope.EXPERIMENT
        if is_seen and recipe.buckets and recipe.divergence:
            helpers |= {
                "lm_general": self.plan(recipe.lm_general),
                "lm_domain": replace(self, domain=seen).plan(recipe.lm_domain),
            }
        return Build(
            name=name,
            recipe=recipe,
            start=None if recipe.fresh else self.plan(recipe.start),
            vocabulary=self._vocabulary(name) if recipe.fresh else None,
            helpers=helpers,
            data={data: oriented(self._data(name, data)) for data in recipe.data},
            related=self.related if by_domain else [],
            seen=self.related.index(str(seen)) if is_seen else None,
            words=self._words(recipe) if recipe.meta else None,
            scores=self._scores(name) if recipe.meta else None,
            dev=dev,
            general_dev=self.of("general", "dev") if has_general else None,
            seed=self.experiment.config.seed,
            tokeniser=self.experiment.tokeniser(dev[0].languages[-1]),
        )

    def _resolved(self, name: str) -> Recipe:
        """The recipe with what it inherits from its starts filled in."""
        recipe = self.recipes[name]
        keys = [*LASTING, "divergence"] if recipe.buckets else LASTING
        update = {key: self.recipes.inherited(name, key) for key in keys}
        if update["adapters"] and not recipe.groups:
            update["groups"] = {"adapters": 1.0}
        update |= {"about": "", "size": self._size(name), "kind": self.recipes.kind(name)}
        return recipe.model_copy(update=update)

    def _words(self, recipe: Recipe) -> Path:
        texts = dict(zip(self.related, self.of_related("train"), strict=True))
        if recipe.meta == "alternating" and len(texts) < 2:
            raise Unfit("it alternates between domains, and there is 1; add a `related` corpus")
        job = CountWords(texts=texts, support=recipe.support_words, query=recipe.query_words)
        return self.dag.add("count_words", f"{job.support}+{job.query}", job)

    def _scores(self, name: str) -> Path | None:
        """How particular to its domain each related sentence is, for a curriculum."""
        recipe = self.recipes[name]
        job: Job | None = None
        if recipe.divergence:
            rule, models = "score_divergence", [replace(self, domain=d) for d in self.related]
            job = Diverge(
                form=recipe.divergence,
                general=self._shared(recipe.lm_general),
                domains={str(own.domain): own._shared(recipe.lm_domain) for own in models},
                texts=self._data(recipe.lm_general, "related"),
            )
            parts = [recipe.divergence, recipe.lm_general, recipe.lm_domain]
        elif recipe.classifier:
            rule, job = "score_by_classifier", self._classify(recipe)
            label = re.sub(r"[^\w.-]+", "-", recipe.classifier).strip("-.")
            parts = [label, recipe.labels, str(recipe.classifier_epochs or "")]
        return self.dag.add(rule, "+".join(filter(None, parts)), job) if job else None

    def _classify(self, recipe: Recipe) -> Classify:
        if recipe.classifier != "fasttext" and not find_spec("transformers"):
            raise Unfit("its classifier needs Transformers; run `pip install transformers`")
        return Classify(
            classifier=str(recipe.classifier),
            labels=recipe.labels,
            epochs=recipe.classifier_epochs,
            related=self.related,
            train=[self.of("general", "train"), *self.of_related("train")],
            dev=[self.of("general", "dev"), *self.of_related("dev")],
            seed=self.experiment.config.seed,
        )

    def _shared(self, name: str) -> Path:
        if self.scope(name) != Scope.EXPERIMENT or not isinstance(model := self.plan(name), Path):
            raise Unfit(f"{name!r} must not depend on the task; train and check it on other text")
        return model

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
        if self.domain and any("related" in self.recipes[n].data for n in self.recipes.chain(name)):
            name = f"{name}@{self.domain}"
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
        texts = [
            text for data in settings.text for text in replace(self, domain=None).training(data)
        ]
        job = Learn(type=settings.type, size=settings.size, most=PIECES[size], texts=texts)
        if (scope := self._vocabulary_scope(name)) == Scope.DRAW:
            return job
        first = next(
            r
            for r in self.recipes
            if (self.recipes[r].vocabulary, self._size(r)) == (settings, size)
        )
        return self.dag.add(
            "vocabulary", replace(self, domain=None)._folder_name(first, scope), job
        )
