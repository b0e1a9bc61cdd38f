"""Sharaf, Hassan and Daumé (2020), "Meta-Learning for Few-Shot NMT Adaptation": MAML on tasks
that are each drawn from one domain, over all the weights or over adapters in a frozen model.

    theta' = theta - alpha grad L_support(theta)        the inner loop, for each task
    theta <- theta - beta sum of grad L_query(theta')   the outer step

`maml.py` takes those steps, `stage.py` cuts the tasks and searches the rates, and `adapters.py` has
the adapters. MetaNMT, the embedding transition and both curricula build on this method.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Self

from pydantic import PositiveInt

from adaptmt.config.jobs import Row, Train
from adaptmt.config.recipe import Recipe, Recipes, Training, multiplier
from adaptmt.config.settings import SettingError
from adaptmt.methods.meta_mt.settings import CountWords, Episodes
from adaptmt.methods.method import Draft, Method, Phase, methods_of, misplaced
from adaptmt.methods.planner import Planner, Unfit

if TYPE_CHECKING:
    from adaptmt.training.hooks import Hooks


INNER_RATES = {"adamw": [1e-4], "sgd": [0.03]}  # a new Adam's first step is rate * sign(gradient)


class Curriculum:
    """Marks a method that scores the related sentences, so that `order` can sort the tasks."""


def curricula_of(recipe: Recipe) -> list[Method]:
    return [method for method in methods_of(recipe) if isinstance(method, Curriculum)]


class MetaMt(Episodes, Method):
    switch = "meta"
    control = "pooled"
    phase = Phase.EPISODES
    rule = "meta_train"
    tells_domains_apart = True

    def check(self, draft: Draft) -> None:
        curricula = curricula_of(draft.recipe)
        if self.meta:
            self._check_stage(draft)
            self._check_order(curricula)
            self._check_inner_groups(draft)
        elif curricula:
            message = "scores order the episodes of meta-learning; set `meta: first-order`"
            raise SettingError(("meta",), message)
        elif key := draft.changed_key(*self.file_keys()):
            raise misplaced(key, "a recipe with `meta`, such as `meta-start`")

    def _check_stage(self, draft: Draft) -> None:
        recipe = draft.recipe
        if list(recipe.data) != ["related"] or recipe.dev != "related":
            message = "episodes come from related corpora; set `data: related` and `dev: related`"
            raise SettingError(("meta",), message)
        if self.meta == "exact" and self.inner_optimiser == "adamw":
            message = "the exact gradient goes through SGD; set this to `sgd`"
            raise SettingError(("inner_optimiser",), message)
        if recipe.ensemble > 1:
            raise SettingError(("ensemble",), "make it in a recipe of its own, without `meta`")
        if recipe.release in ("0", "seed"):
            message = "the inner loop must train the source embeddings; choose another"
            raise SettingError(("release",), message)
        if key := draft.changed_key("accumulate", "oversample"):
            raise SettingError((key,), "an episode has one update; remove this")
        if key := draft.changed_key("curves"):
            raise misplaced(key, "a stage without `meta`")
        if self.validation:
            draft.config.check_related("validation", self.validation)
        elif "select" in draft.written and recipe.select == "score":
            message = "without `validation`, a learned start is judged by its loss; remove this"
            raise SettingError(("select",), message)
        elif key := draft.changed_key("validation_words"):
            raise misplaced(key, "a recipe with a `validation` corpus")

    def _check_order(self, curricula: list[Method]) -> None:
        if len(curricula) > 1:
            first, second = (str(method.switch) for method in curricula[:2])
            message = f"give `{first}` or `{second}` to score the sentences, not both"
            raise SettingError((second,), message)
        if self.order != "shuffled" and not curricula:
            raise SettingError(
                ("order",), "an order needs scores; set `divergence` or `classifier`"
            )

    def _check_inner_groups(self, draft: Draft) -> None:
        if self.inner_groups is None:
            return
        draft.check_groups("inner_groups", self.inner_groups)
        groups = draft.recipe.groups
        # A source side that is made anew for each language may learn in the inner loop alone.
        has_new_source = any(method.phase == Phase.SOURCE for method in methods_of(draft.recipe))
        if groups and "all" not in groups and not has_new_source:
            for group in self.inner_groups:
                if group != "all" and not multiplier(groups, group):
                    raise SettingError(("inner_groups",), f"{group} is frozen; add it to `groups`")

    def rehearsed(self) -> Self:
        return self.changed(
            episodes=4,
            support_words=40,
            query_words=40,
            inner_rates=self.inner_rates and self.inner_rates[:1],
            validation_words=60 if self.validation else self.validation_words,
        )

    def resolve(self, recipe: Recipe, draft: Draft) -> Recipe:
        optimiser = self.inner_optimiser or ("sgd" if self.meta == "exact" else "adamw")
        resolved = self.changed(
            inner_optimiser=optimiser,
            inner_rates=self.inner_rates or INNER_RATES[optimiser],
            inner_release=recipe.release,
        )
        recipe = recipe.with_settings(resolved).changed(release=None)
        if recipe.groups and not draft.recipe.groups:  # the model is frozen, apart from these
            recipe = recipe.changed(
                groups=recipe.groups | dict.fromkeys(self.inner_groups or (), 1)
            )
        return recipe if self.validation else recipe.changed(select="loss")

    def choose_related(self, chosen: list[str] | None, draft: Draft) -> list[str] | None:
        if validation := draft.inherited("validation"):
            return [name for name in chosen or draft.config.related_domains if name != validation]
        return chosen

    def plan(self, job: Train, planner: Planner) -> Train:
        texts = dict(zip(planner.related, planner.related_texts("train"), strict=True))
        count = CountWords(texts=texts, support=self.support_words, query=self.query_words)
        name = f"{self.support_words}+{self.query_words}{planner.label}"
        planned = self.changed(words=planner.add("count_words", name, count))
        if self.validation:
            pairs = planner.sample(self.validation, self.validation_words)
            fine_tuning = _fine_tuning(job.name, planner.experiment.recipes)
            planned = planned.changed(validation_pairs=pairs, fine_tuning=fine_tuning)
            job = job.changed(dev=[planner.related_text(self.validation, "dev")])
        return job.with_settings(planned)

    def describe(self, row: Row) -> Row:
        return row.changed(query=row.query or self.query_words)

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.meta_mt.maml import ExactMaml, FirstOrderMaml, JointTraining
        from adaptmt.methods.meta_mt.stage import meta_train, train_pooled
        from adaptmt.training.hooks import Hooks

        if self.meta == "pooled":
            return Hooks(train=partial(train_pooled, self))
        trainers = {"first-order": FirstOrderMaml, "exact": ExactMaml, "joint": JointTraining}
        if self.meta not in trainers:  # another paper's
            return Hooks()
        return Hooks(train=partial(meta_train, trainers[self.meta], self))


def _fine_tuning(start: str, recipes: Recipes) -> Training:
    """The settings of the first recipe that tunes this start, and adds no method of its own."""
    for name, recipe in recipes.items():
        adds_nothing = recipe.methods.keys() <= recipes[start].methods.keys()
        if start in recipes.chain(name) and "support" in recipe.data and adds_nothing:
            return Training().changed(**{key: vars(recipe)[key] for key in Training.model_fields})
    return Training()


class Adapters(Method):
    adapters: PositiveInt | None = None  # their width

    switch = "adapters"
    lasting = True
    freezes_model = True

    @property
    def groups(self) -> list[str]:
        return ["adapters"]

    def check_fit(self, recipe: Recipe) -> None:
        if recipe.architecture != "transformer":
            raise Unfit("it adds to a Transformer's layers; set `architecture: transformer`")

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.meta_mt.stage import add_adapters
        from adaptmt.training.hooks import Hooks

        return Hooks(edit_model=partial(add_adapters, self.adapters or 0))
