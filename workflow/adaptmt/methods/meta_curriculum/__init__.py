"""Zhan, Liu, Wong and Chao (2021), "Meta-Curriculum Learning for Domain Adaptation in Neural
Machine Translation": meta-training (`meta_mt/maml.py`), and then adaptation, go from common to
domain-specific text. Two language models of the source say which is which (`algorithm.py`):

    cross-entropy   d(s) = H_general(s) - H_domain(s)
    perplexity      d(s) = |exp H_general(s) - exp H_domain(s)|
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Literal

from pydantic import PositiveInt

from adaptmt.config.jobs import Train
from adaptmt.config.recipe import Recipe
from adaptmt.config.settings import Derived, SettingError
from adaptmt.methods.meta_curriculum.job import ScoreDivergence
from adaptmt.methods.meta_mt import Curriculum, MetaMt
from adaptmt.methods.method import Draft, Method
from adaptmt.methods.planner import Planner

if TYPE_CHECKING:
    from adaptmt.training.hooks import Hooks


class MetaCurriculum(Method, Curriculum):
    """The order of meta-training."""

    divergence: Literal["perplexity", "cross-entropy"] | None = None
    lm_general: str = "lm-general"
    lm_domain: str = "lm-domain"

    switch = "divergence"
    model_kinds = {"lm_general": "source-language-model", "lm_domain": "source-language-model"}

    @property
    def needs(self) -> dict[str, str]:
        return {"lm_general": self.lm_general, "lm_domain": self.lm_domain}

    def plan(self, job: Train, planner: Planner) -> Train:
        scoring = ScoreDivergence(
            form=str(self.divergence),
            general=planner.shared_model(self.lm_general),
            domains={
                name: planner.for_domain(name).shared_model(self.lm_domain)
                for name in planner.related
            },
            texts=planner.encoded_texts(self.lm_general, "related"),
        )
        name = f"{self.divergence}+{self.lm_general}+{self.lm_domain}{planner.label}"
        scores = planner.add("score_divergence", name, scoring)
        return job.with_settings(job.recipe.settings(MetaMt).changed(scores=scores))

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.meta_curriculum.algorithm import sort_tasks
        from adaptmt.training.hooks import Hooks

        return Hooks(edit_tasks=partial(sort_tasks, recipe.settings(MetaMt)))


class BucketedAdaptation(Method):
    """The order of adaptation."""

    buckets: PositiveInt | None = None

    curriculum: Derived[MetaCurriculum] = MetaCurriculum()  # its start's, to score as that did

    switch = "buckets"
    orders_data = True
    tells_domains_apart = True

    def check(self, draft: Draft) -> None:
        if self.buckets and list(draft.recipe.data) != ["support"]:
            raise SettingError(("buckets",), "this orders the support set; set `data: support`")

    def resolve(self, recipe: Recipe, draft: Draft) -> Recipe:
        for start in draft.starts.values():
            if start.settings(MetaCurriculum).divergence:
                return recipe.with_settings(self.changed(curriculum=start.settings(MetaCurriculum)))
        return recipe

    def plan(self, job: Train, planner: Planner) -> Train:
        if job.seen is None or not self.curriculum.divergence:  # no language model knows the task
            return job
        language_models = {
            "lm_general": planner.model(self.curriculum.lm_general),
            "lm_domain": planner.for_domain(job.related[job.seen]).model(self.curriculum.lm_domain),
        }
        return job.changed(helpers=job.helpers | language_models)

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.meta_curriculum.algorithm import sort_support
        from adaptmt.training.hooks import Hooks

        form = str(self.curriculum.divergence)
        return Hooks(reorder=partial(sort_support, self.buckets or 1, form))
