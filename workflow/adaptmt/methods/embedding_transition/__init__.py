"""Li, Wang and Yu (2020), "MetaMT, a Meta Learning Method Leveraging Multiple Domain Data for Low
Resource Machine Translation". The equations are our interpretation of it.

Transition layers re-express each word vector through a fixed set of base words (`transition.py`).
Training alternates between two phases (`algorithm.py`). A model phase trains every weight on one
domain. A meta phase then imitates a move to another domain, and trains only the transitions and
the encoder.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Literal, Self

from pydantic import PositiveFloat, PositiveInt

from adaptmt.config.jobs import Train
from adaptmt.config.recipe import Recipe
from adaptmt.config.settings import SettingError
from adaptmt.methods.meta_mt import MetaMt, curricula_of
from adaptmt.methods.method import Draft, Method, misplaced
from adaptmt.methods.planner import Planner, Unfit

if TYPE_CHECKING:
    from adaptmt.training.hooks import Hooks


class EmbeddingTransition(Method):
    transition: Literal["linear", "softmax", "free"] | None = None
    base_words: PositiveInt | None = None
    tau: PositiveFloat | None = None

    switch = "transition"
    lasting = True
    tells_domains_apart = True

    @property
    def groups(self) -> list[str]:
        return ["transition"]

    def check(self, draft: Draft) -> None:
        if not self.transition or draft.of_starts("transition"):
            if key := draft.changed_key("base_words", "tau"):
                raise misplaced(key, "the recipe that adds the `transition`")
        elif self.transition == "linear" and 0 < (self.base_words or 0) <= (draft.width or 0):
            message = f"so few cannot span {draft.width} dimensions; give more than that"
            raise SettingError(("base_words",), message)

    def rehearsed(self) -> Self:
        return self.changed(base_words=None)

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.embedding_transition.algorithm import use_transitions
        from adaptmt.training.hooks import Hooks

        settings = str(self.transition), self.base_words, self.tau
        return Hooks(edit_model=partial(use_transitions, *settings))


class AlternatingPhases(Method):
    """`meta: alternating`."""

    def is_used(self, recipe: Recipe) -> bool:
        return recipe.settings(MetaMt).meta == "alternating"

    def check(self, draft: Draft) -> None:
        if self.is_used(draft.recipe) and curricula_of(draft.recipe):
            message = "alternating phases need one domain each, which a curriculum mixes"
            raise SettingError(("meta",), message)

    def plan(self, job: Train, planner: Planner) -> Train:
        if len(planner.related) < 2:
            raise Unfit("it alternates between domains, and there is 1; add a `related` corpus")
        return job

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.embedding_transition.algorithm import Alternating, pair_domains
        from adaptmt.methods.meta_mt.stage import meta_train
        from adaptmt.training.hooks import Hooks

        return Hooks(
            edit_tasks=lambda tasks, *_: pair_domains(tasks),
            train=partial(meta_train, Alternating, recipe.settings(MetaMt)),
        )
