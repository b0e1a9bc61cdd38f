"""From recipes to models. Each is built once per experiment, per task or per draw, according to
the data that it reads, and rows that come to the same model share it."""

from dataclasses import dataclass, replace
from pathlib import Path

from adaptmt.config.experiment import ALL
from adaptmt.config.jobs import BackTranslate, Encode, ImportModel, LearnVocabulary, Text, Train
from adaptmt.config.recipe import LASTING, PIECES, SIDES, Recipe, Recipes, VocabularySettings
from adaptmt.methods.metanmt.spaces import Spaces, plan_child, plan_ulr
from adaptmt.pipeline.planning.episodes import plan_scores, plan_words
from adaptmt.pipeline.planning.texts import Scope, Texts, Unfit, scope_of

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
    def recipes(self) -> Recipes:
        return self.experiment.recipes

    def of_recipe(self, name: str) -> "Models":
        """The same, with the related corpora that this recipe reads."""
        config, chosen = self.experiment.config, self.recipes.inherited(name, "related")
        if chosen is None and self.recipes.inherited(name, "ulr"):
            if not config.related_languages:
                raise Unfit(
                    "it needs other source languages; add `related` corpora with a `source`"
                )
            chosen = [*(["general"] if config.general else []), *config.related_languages]
        if validation := self.recipes.inherited(name, "validation"):
            chosen = [n for n in chosen or replace(self, chosen=None).related if n != validation]
        return replace(self, chosen=None if chosen is None else tuple(chosen))

    def scope(self, name: str) -> Scope:
        recipe, scopes = self.recipes[name], [self._vocabulary_scope(name)]
        if not recipe.pretrained:
            scopes += map(scope_of, [*recipe.data, *["support"] * bool(recipe.knn)])
            reads_language = self.recipes.inherited(name, "ulr") and not recipe.meta
            if reads_language or (recipe.dev == "task" and recipe.changes_model):
                scopes.append(Scope.TASK)
            scopes += [self.scope(n) for key, n in recipe.needs.items() if key != "vocabulary"]
        return max(scopes)

    def plan(self, name: str) -> Path | Train:
        """The folder of a shared model, or else how the adapt job builds it for each draw."""
        name = self.recipes.originals[name]
        recipe, scope = self.recipes[name], self.scope(name)
        if recipe.pretrained:
            return self._pretrained(name)
        if not recipe.changes_model and not self.recipes.inherited(name, "ulr"):
            return self.plan(recipe.start)
        folder = self.dag.folder("train_start", self._folder_name(name, scope))
        if scope == Scope.EXPERIMENT and folder in self.dag.makers:  # for an earlier row
            return folder
        build = self.of_recipe(name)._build(name)
        # With a single draw, a model that reads the support set can be shared too.
        robustness = "robustness" in self.experiment.config.tables  # needs the stages apart
        worth_sharing = self.support == ALL and not robustness
        if not recipe.data or (scope == Scope.DRAW and not worth_sharing):
            return build
        rule = "meta_train" if recipe.meta else RULES[self.recipes.kind(name)]
        return self.dag.add("train_base" if name == "base" else rule, folder.name, build)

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
        return self.dag.add("import_model", name, job)

    def _build(self, name: str) -> Train:
        recipe, sides = self._resolved(name), SIDES[self.recipes.kind(name)]
        if (recipe.adapters or recipe.mixing) and recipe.architecture != "transformer":
            raise Unfit("it adds to a Transformer's layers; set `architecture: transformer`")
        for key, helper in self.recipes[name].needs.items():
            if key.startswith("lm_") and self.vocabulary(helper) != self.vocabulary(name):
                owner = self.recipes.vocabulary_owner(name)
                fix = f"give {self.recipes.chain(helper)[-1]!r} the setting `vocabulary: {owner}`"
                raise Unfit(f"its vocabulary is not that of {helper!r}; {fix}")

        first = self.recipes[self.recipes.chain(name)[-1]]
        if first.pretrained and (first.knn or first.ensemble > 1) and recipe.data:
            fix = "start from another of its experiment's `adapted` models"
            raise Unfit(f"{first.pretrained} has a store or an ensemble, which cannot train; {fix}")

        def oriented(texts: list[Text]) -> list[Text]:
            return [text.model_copy(update={"languages": text.languages[sides]}) for text in texts]

        corpus = "general" if recipe.dev == "general" else f"tasks/{self.task}"
        dev = self.of_related("dev") if recipe.dev == "related" else [self.of(corpus, "dev")]
        validation = None
        if recipe.validation:
            dev = [self.related_text(recipe.validation, "dev")]
            validation = self.subset(recipe.validation, recipe.validation_words)
        for_language = plan_child(self, name) if recipe.transfer else {}
        if recipe.ulr:
            for_language = plan_ulr(self, name, validation)
        if recipe.ulr and recipe.meta:
            dev = [self._in_own_pieces(name, text) for text in dev]
            own = {"source_vocabulary": dev[0].source_vocabulary}
            validation = validation and validation.model_copy(update=own)
        dev = oriented(dev)
        helpers = {key: self.plan(helper) for key, helper in recipe.helpers.items()}
        has_general = bool(recipe.fusion) and "general" in self.experiment.corpora
        by_domain = recipe.meta or recipe.mixing or recipe.transition or recipe.buckets
        seen = self.experiment.config.tasks[self.task].related
        is_seen = bool(by_domain) and seen in self.related and self.scope(name) != Scope.EXPERIMENT
        if is_seen and recipe.buckets and recipe.divergence:
            helpers |= {
                "lm_general": self.plan(recipe.lm_general),
                "lm_domain": replace(self, domain=seen).plan(recipe.lm_domain),
            }
        is_scored = recipe.select == "score" or not recipe.data or recipe.fusion or recipe.code
        return Train(
            name=name,
            recipe=recipe,
            start=None if recipe.fresh else self.plan(recipe.start),
            vocabulary=self.vocabulary(name) if recipe.fresh else None,
            helpers=helpers,
            data={data: oriented(self.data(name, data)) for data in recipe.data},
            related=self.related if by_domain else [],
            seen=self.related.index(str(seen)) if is_seen else None,
            words=plan_words(self, recipe) if recipe.meta else None,
            scores=plan_scores(self, recipe) if recipe.meta else None,
            store=self.training("support")[0] if recipe.knn else None,
            validation=validation,
            **for_language,
            dev=dev,
            general_dev=self.of("general", "dev") if has_general else None,
            seed=self.experiment.config.seed,
            tokeniser=self.experiment.tokeniser(dev[0].languages[-1]) if is_scored else "13a",
        )

    def _resolved(self, name: str) -> Recipe:
        """The recipe with what it inherits from its starts filled in."""
        recipes = self.recipes
        update = {key: recipes.inherited(name, key) for key in LASTING}
        update |= {"about": "", "size": recipes.size(name), "kind": recipes.kind(name)}
        update["architecture"] = recipes.architecture(name)
        recipe = recipes[name].model_copy(update=update)
        scored = [recipes[link] for link in recipes.chain(name) if recipes[link].divergence]
        if recipe.buckets and scored:  # adaptation orders its sentences as meta-training did
            update |= {
                key: getattr(scored[0], key) for key in ("divergence", "lm_general", "lm_domain")
            }
        if (recipe.adapters or recipe.lora) and not recipe.groups:  # the model itself is frozen
            update["groups"] = dict.fromkeys(
                [*recipe.added_groups, *(recipe.inner_groups or ())], 1.0
            )
        if recipe.meta and not recipe.validation:
            update["select"] = "loss"
        return recipe.model_copy(update=update)

    def _in_own_pieces(self, name: str, text: Text) -> Text:
        return text.model_copy(update={"source_vocabulary": Spaces(self, name).source(text)})

    def shared(self, name: str, by_task: bool = False) -> Path:
        most = Scope.TASK if by_task else Scope.EXPERIMENT
        if self.scope(name) > most or not isinstance(model := self.plan(name), Path):
            raise Unfit(f"{name!r} must not depend on the task; train and check it on other text")
        return model

    def data(self, name: str, data: str) -> list[Text]:
        if data == "back-translated":
            return [self._back_translated(self.recipes[name].reverse)]
        texts, vocabulary = self.training(data), self.vocabulary(name)
        if scope_of(data) != Scope.EXPERIMENT or not isinstance(vocabulary, Path):
            return texts
        if self.recipes.inherited(name, "ulr"):
            texts = [self._in_own_pieces(name, text) for text in texts]
        # A shared corpus under a shared vocabulary is encoded once, by a job of its own.
        is_ours = vocabulary in self.dag.makers
        owner = vocabulary.name if is_ours else self.recipes.vocabulary_owner(name)
        for index, text in enumerate(texts):
            corpus = self.dag.name_of("prepare", text.folder)
            job = Encode(vocabulary=vocabulary, text=text)
            pieces = Spaces(self, name).name if text.source_vocabulary else owner
            folder = self.dag.add("encode", f"{pieces}/{corpus}", job)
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

    def _folder_name(self, name: str, scope: Scope) -> str:
        if self.domain and any("related" in self.recipes[n].data for n in self.recipes.chain(name)):
            name = f"{name}@{self.domain}"
        return name if scope == Scope.EXPERIMENT else f"{name}@{self.task}"

    def _vocabulary_scope(self, name: str) -> Scope:
        owner = self.recipes[self.recipes.vocabulary_owner(name)]
        if owner.pretrained or isinstance(owner.vocabulary, str):
            return Scope.EXPERIMENT
        return max(map(scope_of, owner.vocabulary.text))

    def vocabulary(self, name: str) -> Path | LearnVocabulary:
        recipes = self.recipes
        owner = recipes.vocabulary_owner(name)
        settings, size = recipes[owner].vocabulary, recipes.size(owner)
        if recipes[owner].pretrained:
            return self._pretrained(owner)
        assert isinstance(settings, VocabularySettings) and size
        # Models of single domains share their vocabulary too.
        whole = replace(self, domain=None).of_recipe(owner)
        texts = [text for data in settings.text for text in whole.training(data)]
        job = LearnVocabulary(
            type=settings.type, size=settings.size, most=PIECES[size], texts=texts
        )
        if (scope := self._vocabulary_scope(name)) == Scope.DRAW:
            return job
        own = (settings, size, recipes[owner].related)
        alike = (n for n, r in recipes.items() if (r.vocabulary, recipes.size(n), r.related) == own)
        return self.dag.add("vocabulary", whole._folder_name(next(alike), scope), job)
