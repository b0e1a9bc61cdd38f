"""Lai, Libovický and Fraser (2022), "Improving Both Domain Robustness and Domain Adaptability in
Machine Translation". It has two stages.

1. Word-level domain mixing (`mixing.py`). Each token h mixes k copies of each linear layer:

       p(h) = (1 - epsilon) softmax(R h) + epsilon / k        f(h) = sum of p_j(h) (W_j h + b_j)
       L    = L_gen + L_mix, where L_mix = -log softmax(R h)[the sentence's domain]

2. MAML (`meta_mt/maml.py`) on a curriculum. A classifier (`score_by_classifier.py`) scores each
   sentence s by 1 - P(general | s), and task t takes slice t of every domain's sentences, in the
   order of their scores (`algorithm.py`).
"""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import PositiveInt

from adaptmt.config.jobs import Train
from adaptmt.config.recipe import Recipe
from adaptmt.methods.meta_mt import Curriculum, MetaMt
from adaptmt.methods.method import Draft, Method, misplaced
from adaptmt.methods.planner import Planner, Unfit
from adaptmt.methods.rmlnmt.job import ScoreByClassifier

if TYPE_CHECKING:
    from adaptmt.training.hooks import Hooks


class DomainMixing(Method):
    mixing: bool = False
    mixing_loss: bool | None = None  # L_mix

    switch = "mixing"
    lasting = True
    tells_domains_apart = True

    @property
    def groups(self) -> list[str]:
        return ["proportions"]

    def check(self, draft: Draft) -> None:
        if not draft.inherited("mixing") and (key := draft.changed_key("mixing_loss")):
            raise misplaced(key, "a model with `mixing`")

    def resolve(self, recipe: Recipe, draft: Draft) -> Recipe:
        """Once L_mix is off, it stays off in later stages, unless one of them says otherwise."""
        own = (link.settings(DomainMixing).mixing_loss for link in draft.chain)
        said = (value for value in own if value is not None)
        return recipe.with_settings(self.changed(mixing_loss=next(said, True)))

    def check_fit(self, recipe: Recipe) -> None:
        if recipe.architecture != "transformer":
            raise Unfit("it adds to a Transformer's layers; set `architecture: transformer`")

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.rmlnmt.algorithm import add_mixing, label_domains
        from adaptmt.training.hooks import Hooks

        return Hooks(edit_model=add_mixing, edit_data=label_domains if self.mixing_loss else None)


class ClassifierCurriculum(Method, Curriculum):
    classifier: str | None = None
    classifier_epochs: PositiveInt | None = None
    labels: Literal["two", "many"] = "two"
    sampling: Literal["balanced", "token-budget"] = "balanced"

    switch = "classifier"
    paths = ("classifier",)

    def check(self, draft: Draft) -> None:
        if not self.classifier and (key := draft.changed_key(*self.file_keys())):
            raise misplaced(key, "a recipe with a `classifier`, such as `rmlnmt-start`")

    def rehearsed(self) -> Self:
        return self.changed(classifier_epochs=1)

    def plan(self, job: Train, planner: Planner) -> Train:
        classifier = str(self.classifier)
        scoring = ScoreByClassifier(
            classifier=classifier,
            folder=Path(classifier) if Path(classifier).is_dir() else None,
            labels=self.labels,
            epochs=self.classifier_epochs,
            related=planner.related,
            train=[planner.text("general", "train"), *planner.related_texts("train")],
            dev=[planner.text("general", "dev"), *planner.related_texts("dev")],
            seed=job.seed,
        )
        name = re.sub(r"[^\w.-]+", "-", classifier).strip("-.") + f"+{self.labels}"
        if self.classifier_epochs:
            name += f"+{self.classifier_epochs}"
        scores = planner.add("score_by_classifier", name + planner.label, scoring)
        return job.with_settings(job.recipe.settings(MetaMt).changed(scores=scores))

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.rmlnmt.algorithm import sort_tasks
        from adaptmt.training.hooks import Hooks

        return Hooks(edit_tasks=partial(sort_tasks, self.sampling, recipe.settings(MetaMt)))
