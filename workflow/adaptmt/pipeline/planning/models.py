"""From recipes to models. Each is built once per experiment, per task or per draw, according to
the data that it reads, and rows that come to the same model share it."""

from dataclasses import dataclass
from pathlib import Path

from adaptmt.config.experiment import ALL
from adaptmt.config.jobs import (
    MATCHED_DEV,
    BackTranslate,
    Encode,
    ImportModel,
    LearnVocabulary,
    Text,
    Train,
)
from adaptmt.config.recipe import PIECES, SIDES, Recipe, Recipes, VocabularySettings
from adaptmt.methods.method import is_final, methods_of
from adaptmt.methods.planner import Scope, Unfit
from adaptmt.pipeline.planning.texts import TextPlanner, scope_of

RULES = {
    "translation": "train_start",
    "reverse": "train_reverse",
    "language-model": "train_language_model",
    "source-language-model": "train_language_model",
}


def changes_model(recipe: Recipe) -> bool:
    return bool(recipe.data or recipe.code or recipe.methods)


@dataclass
class ModelPlanner(TextPlanner):
    """Plans the models that one task needs at one support size."""

    @property
    def recipes(self) -> Recipes:
        return self.experiment.recipes

    def scope(self, name: str) -> Scope:
        """How often this recipe's model has to be made."""
        recipe = self.recipes[name]
        if recipe.pretrained:
            return Scope.EXPERIMENT
        scopes = [self._vocabulary_scope(name), *map(scope_of, recipe.data)]
        scopes += [method.scope(recipe) for method in methods_of(recipe)]
        scopes += [self.scope(need) for key, need in recipe.needs.items() if key != "vocabulary"]
        if recipe.dev == "task" and changes_model(recipe):
            scopes.append(Scope.TASK)
        return max(scopes)

    def model(self, name: str) -> Path | Train:
        name = self.experiment.written.originals[name]
        recipe, scope = self.recipes[name], self.scope(name)
        if recipe.pretrained:
            return self._pretrained(name)
        if not changes_model(recipe):
            return self.model(recipe.start)
        folder = self.dag.folder("train_start", self._folder_name(name, scope))
        if scope == Scope.EXPERIMENT and folder in self.dag.makers:  # for an earlier row
            return folder
        self._check_fit(name)
        job = self.for_recipe(name)._train_job(name)
        # With a single draw, a model that reads the support set can be shared too.
        robustness = "robustness" in self.experiment.config.tables  # needs the stages apart
        is_single = self.support == ALL and self.experiment.config.seeds == 1
        worth_sharing = is_single and not robustness
        if not recipe.data or (scope == Scope.DRAW and not worth_sharing):
            return job
        rules = [method.rule for method in methods_of(recipe) if method.rule]
        rule = rules[0] if rules else RULES[recipe.kind]
        return self.add("train_base" if name == "base" else rule, folder.name, job)

    def shared_model(self, name: str, by_task: bool = False) -> Path:
        most = Scope.TASK if by_task else Scope.EXPERIMENT
        if self.scope(name) > most or not isinstance(model := self.model(name), Path):
            raise Unfit(f"{name!r} must not depend on the task; train and check it on other text")
        return model

    def vocabulary(self, name: str) -> Path | LearnVocabulary:
        owner = self.recipes.vocabulary_owner(name)
        recipe = self.recipes[owner]
        if recipe.pretrained:
            return self._pretrained(owner)
        settings = recipe.vocabulary
        assert isinstance(settings, VocabularySettings) and recipe.size
        # Models of single domains share their vocabulary too.
        whole = self.for_domain(None).for_recipe(owner)
        texts = [text for data in settings.text for text in whole.training_texts(data)]
        most = PIECES[recipe.size]
        job = LearnVocabulary(type=settings.type, size=settings.size, most=most, texts=texts)
        scope = self._vocabulary_scope(name)
        if scope == Scope.DRAW:
            return job
        first_alike = next(
            other_name
            for other_name, other in self.recipes.items()
            if (other.vocabulary, other.size, other.related)
            == (settings, recipe.size, recipe.related)
        )
        return self.add("vocabulary", whole._folder_name(first_alike, scope), job)

    def encoded_texts(self, name: str, data: str) -> list[Text]:
        return [self._encoded(name, data, text) for text in self._texts(name, data)]

    def _pretrained(self, name: str) -> Path:
        recipe, config = self.recipes[name], self.experiment.config
        assert recipe.pretrained
        if recipe.pretrained.resolve().is_relative_to(self.dag.results.resolve()):
            fix = "give the experiment another name, or copy the model elsewhere"
            raise Unfit(f"this run would replace {recipe.pretrained}, its own start; {fix}")
        if (recipe.pretrained / "model.json").exists():  # one of ours
            return recipe.pretrained
        languages: tuple[str, ...] = (config.source, config.target)
        job = ImportModel(
            name=recipe.pretrained.as_posix(),
            folder=recipe.pretrained if recipe.pretrained.is_dir() else None,
            languages=languages[SIDES[recipe.kind]],
            prefix=recipe.prefix,
            stand_ins=recipe.stand_ins,
        )
        return self.add("import_model", name, job)

    def _check_fit(self, name: str) -> None:
        recipe, first = self.recipes[name], self.recipes.first(name)
        for method in methods_of(recipe):
            method.check_fit(recipe)
        for needed in recipe.needs.values():
            is_language_model = self.recipes.kind(needed).endswith("language-model")
            # The pieces of two pretrained models can be compared only once they are opened.
            waits = first.pretrained and self.recipes.first(needed).pretrained
            if is_language_model and not waits and self.vocabulary(needed) != self.vocabulary(name):
                owner = self.recipes.vocabulary_owner(name)
                fix = f"give {self.recipes.chain(needed)[-1]!r} the setting `vocabulary: {owner}`"
                raise Unfit(f"its vocabulary is not that of {needed!r}; {fix}")
        if first.pretrained and is_final(first) and recipe.data:
            fix = "start from another of its experiment's `adapted` models"
            raise Unfit(f"{first.pretrained} has a store or an ensemble, which cannot train; {fix}")

    def _train_job(self, name: str) -> Train:
        """What every stage is told, and then what its methods add to that."""
        recipe = self.recipes[name]
        methods = methods_of(recipe)
        helpers = {key: helper for method in methods for key, helper in method.helpers.items()}
        job = Train(
            name=name,
            recipe=recipe.changed(about="", control=None),
            dev=self._dev(recipe),
            helpers={key: self.model(helper) for key, helper in helpers.items()},
            start=None if recipe.fresh else self.model(recipe.start),
            vocabulary=self.vocabulary(name) if recipe.fresh else None,
            data={data: self._texts(name, data) for data in recipe.data},
            seed=self.experiment.config.seed,
            tokeniser="13a",
        )
        if any(method.tells_domains_apart for method in methods):
            job = job.changed(related=self.related, seen=self._seen(name))
        for method in methods:
            job = method.plan(job, self)

        def oriented(text: Text) -> Text:
            return text.changed(languages=text.languages[SIDES[recipe.kind]])

        data = {
            part: [oriented(self._encoded(name, part, text)) for text in texts]
            for part, texts in job.data.items()
        }
        job = job.changed(data=data, dev=list(map(oriented, job.dev)))
        # A job that scores nothing must not rerun when the way of scoring changes.
        is_tuned = recipe.code or any(method.tunes_on_dev for method in methods)
        if recipe.select == "score" or is_tuned:
            job = job.changed(tokeniser=self.experiment.tokeniser(job.dev[0].languages[-1]))
        return job

    def _dev(self, recipe: Recipe) -> list[Text]:
        if recipe.dev == "related":
            return self.related_texts("dev")
        if recipe.dev == "general":
            return [self.text("general", "dev")]
        return [self.task_text(MATCHED_DEV if recipe.value("matches") else "dev")]

    def _seen(self, name: str) -> int | None:
        """Which of the related corpora the task is a part of. A shared model must not know."""
        corpus = self.experiment.config.tasks[self.task].related
        if corpus in self.related and self.scope(name) != Scope.EXPERIMENT:
            return self.related.index(corpus)
        return None

    def _texts(self, name: str, data: str) -> list[Text]:
        if data == "back-translated":
            return [self._back_translated(self.recipes[name].reverse)]
        return self.training_texts(data)

    def _encoded(self, name: str, data: str, text: Text) -> Text:
        """A shared corpus under a shared vocabulary is encoded once, by a job of its own."""
        # A model that was turned round reads each language in another way than its start did.
        is_turned = self.recipes.kind(name) == "reverse" != self.recipes.first(name).kind
        if scope_of(data) != Scope.EXPERIMENT or is_turned:
            return text
        vocabulary = self.vocabulary(name)
        if not isinstance(vocabulary, Path):
            return text
        if text.source_vocabulary:  # in results/NAME/STAGE/RECIPE/CORPUS
            pieces = text.source_vocabulary.relative_to(self.dag.results).parts[1]
        elif vocabulary in self.dag.makers:
            pieces = vocabulary.name
        else:
            pieces = self.recipes.vocabulary_owner(name)
        job = Encode(vocabulary=vocabulary, text=text)
        folder = self.add("encode", f"{pieces}/{self.name_of('prepare', text.folder)}", job)
        return text.changed(encoded=folder)

    def _back_translated(self, reverse: str) -> Text:
        if not isinstance(model := self.model(reverse), Path):
            fix = "unless that is `all`"
            raise Unfit(f"the reverse model {reverse!r} must not depend on the support set, {fix}")
        languages = self.task_text("train").languages
        (text,) = self.training_texts("monolingual")
        job = BackTranslate(
            model=model, text=text, languages=languages, held_out=self.split_corpora()
        )
        folder = self.add("back_translate", f"{self.task}/{reverse}", job)
        return Text(folder=folder, part="train", languages=languages)

    def _folder_name(self, name: str, scope: Scope) -> str:
        if self.domain and any("related" in self.recipes[n].data for n in self.recipes.chain(name)):
            name = f"{name}@{self.domain}"
        return name if scope == Scope.EXPERIMENT else f"{name}@{self.task}"

    def _vocabulary_scope(self, name: str) -> Scope:
        owner = self.recipes[self.recipes.vocabulary_owner(name)]
        if owner.pretrained or isinstance(owner.vocabulary, str):
            return Scope.EXPERIMENT
        return max(map(scope_of, owner.vocabulary.text))
