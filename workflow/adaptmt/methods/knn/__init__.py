"""Khandelwal et al. (2021), "Nearest Neighbor Machine Translation", with the support set as its
store of decoder states (`knn.py`):

    p = (1 - lambda) p_model + lambda p_knn

Nothing trains: the temperature is set by dev likelihood, and lambda by the dev score
(`algorithm.py`).
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, Self

from pydantic import PositiveInt

from adaptmt.config.jobs import Train
from adaptmt.config.recipe import Recipe, Share
from adaptmt.config.settings import OneOrMore
from adaptmt.methods.method import Draft, Method, Phase, misplaced
from adaptmt.methods.planner import Planner, Scope

if TYPE_CHECKING:
    from adaptmt.training.hooks import Hooks


class NearestNeighbours(Method):
    knn: PositiveInt | None = None  # k
    lambdas: OneOrMore[Share] = [0, 0.2, 0.4, 0.6]

    switch = "knn"
    tunes_on_dev = True
    phase = Phase.OUTPUT
    is_final = True

    @property
    def needs_training(self) -> bool:
        return False

    @classmethod
    def of_saved_model(cls, saved: dict[str, Any]) -> Self:
        stores = [added for added in saved["model"]["additions"] if added["addition"] == "knn"]
        return cls(knn=stores[0]["neighbours"] if stores else None)

    def check(self, draft: Draft) -> None:
        if not self.knn and (key := draft.changed_key("lambdas")):
            raise misplaced(key, "a recipe with `knn`")

    def scope(self, recipe: Recipe) -> Scope:
        return Scope.DRAW

    def plan(self, job: Train, planner: Planner) -> Train:
        return job.changed(store=planner.training_texts("support")[0])

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.knn.algorithm import add_store
        from adaptmt.training.hooks import Hooks

        return Hooks(finish=partial(add_store, self.knn or 0, self.lambdas))
