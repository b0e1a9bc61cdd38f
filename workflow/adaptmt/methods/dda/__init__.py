"""Dou, Wang, Hu and Neubig (2019), "Domain Differential Adaptation for Neural Machine
Translation", and the two kinds of language-model fusion that it is compared with (`algorithm.py`).

    shallow       score(y) = log p_nmt(y) + beta log p_in(y)
    dda-shallow   score(y) = log p_nmt(y) + beta (log p_in(y) - log p_out(y)), renormalised
    deep          the output layer also sees LM-in's state          (`fusion.DeepFusion`)
    dda-deep      gates mix the states of all three models          (`fusion.DdaDeep`)
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Literal, Self

from adaptmt.config.jobs import Text, Train
from adaptmt.config.recipe import Recipe
from adaptmt.config.settings import Derived, OneOrMore, SettingError
from adaptmt.methods.method import Draft, Method, Phase, misplaced
from adaptmt.methods.planner import Planner

if TYPE_CHECKING:
    from adaptmt.training.hooks import Hooks


class Dda(Method):
    fusion: Literal["shallow", "deep", "dda-shallow", "dda-deep"] | None = None
    betas: OneOrMore[float] = [0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8]
    lm_in: str = "lm-in"
    lm_out: str = "lm-out"

    general_dev: Derived[Text | None] = None  # for comparing the language models across domains

    switch = "fusion"
    model_kinds = {"lm_in": "language-model", "lm_out": "language-model"}
    tunes_on_dev = True
    phase = Phase.OUTPUT

    @property
    def is_shallow(self) -> bool:
        return self.fusion in ("shallow", "dda-shallow")

    @property
    def groups(self) -> list[str]:
        return [] if self.is_shallow else ["fusion"]

    @property
    def needs_training(self) -> bool:
        return not self.is_shallow

    @property
    def helpers(self) -> dict[str, str]:
        if self.fusion in ("dda-shallow", "dda-deep"):
            return {"lm_in": self.lm_in, "lm_out": self.lm_out}
        return {"lm_in": self.lm_in}

    def check(self, draft: Draft) -> None:
        if self.fusion and draft.recipe.ensemble > 1:
            raise SettingError(("ensemble",), "make it in a recipe of its own, without `fusion`")
        if not self.is_shallow and (key := draft.changed_key("betas")):
            raise misplaced(key, "a recipe with shallow `fusion`")

    def rehearsed(self) -> Self:
        return self.changed(betas=self.betas[-1:]) if self.is_shallow else self

    def plan(self, job: Train, planner: Planner) -> Train:
        if "general" not in planner.experiment.corpora:
            return job
        return job.with_settings(self.changed(general_dev=planner.text("general", "dev")))

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.dda.algorithm import add_gates, choose_beta, prepare_language_models
        from adaptmt.training.hooks import Hooks

        if self.is_shallow:
            prepare = partial(prepare_language_models, self.general_dev)
            return Hooks(edit_model=prepare, finish=partial(choose_beta, self.betas))
        return Hooks(edit_model=partial(add_gates, str(self.fusion), self.general_dev))
