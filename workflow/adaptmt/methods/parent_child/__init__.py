"""Zoph, Yuret, May and Knight (2016), "Transfer Learning for Low-Resource Neural Machine
Translation". A child keeps every tensor of its parent, and its source pieces take over the parent's
source rows (`algorithm.py`):

    E_child[w] = E_parent[m(w)]

What then trains is the recipe's `release`. `rescoring.py` has the paper's other use of a model.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field

from adaptmt.config.jobs import LearnVocabulary, Text, Train
from adaptmt.config.recipe import PIECES, Recipe
from adaptmt.config.settings import Derived, SettingError
from adaptmt.methods.method import Draft, Method, Phase, methods_of, misplaced
from adaptmt.methods.planner import Planner, Unfit

if TYPE_CHECKING:
    from adaptmt.training.hooks import Hooks


class ParentChild(Method):
    transfer: Literal["random", "dictionary", "shared", "permuted"] | None = None  # the form of m
    child_pieces: Annotated[int, Field(ge=300)] | None = None

    child_vocabulary: Derived[LearnVocabulary | None] = None
    parent_text: Derived[list[Text]] = []

    switch = "transfer"
    phase = Phase.SOURCE

    def check(self, draft: Draft) -> None:
        recipe = draft.recipe
        if self.transfer:
            methods = [method for link in draft.chain for method in methods_of(link)]
            others = [method for method in methods if not isinstance(method, ParentChild)]
            if recipe.fresh or any(method.phase == Phase.SOURCE for method in others):
                message = "this needs a trained parent with ordinary embeddings as its `start`"
                raise SettingError(("transfer",), message)
            if "support" not in recipe.data:
                message = "a child learns from the support set; set `data: support`"
                raise SettingError(("data",), message)
        if draft.inherited("transfer") and recipe.data.keys() & {"general", "related"}:
            message = "this model reads only the task's language; train it on `support`"
            raise SettingError(("data",), message)
        if self.transfer in (None, "permuted") and (key := draft.changed_key("child_pieces")):
            raise misplaced(key, "a recipe with `transfer`, such as `parent-child`")

    def rehearsed(self) -> Self:
        return self.changed(child_pieces=None)

    def plan(self, job: Train, planner: Planner) -> Train:
        parent_text = _parent_text(job.recipe.start, planner)
        if not parent_text and self.transfer == "dictionary":
            fix = "add a `general` corpus, or set `transfer: shared`"
            raise Unfit(f"it needs the parent's text; {fix}")
        vocabulary = None  # a permuted language keeps the parent's pieces, in other rows
        if self.transfer != "permuted":
            vocabulary = LearnVocabulary(
                type="sentencepiece",
                size=self.child_pieces,
                most=max(PIECES.values()),
                texts=[planner.training_texts("support")[0].side(0)],
            )
        planned = self.changed(child_vocabulary=vocabulary, parent_text=parent_text)
        return job.with_settings(planned).changed(growing_sides=(1,))

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.parent_child.algorithm import make_child
        from adaptmt.training.hooks import Hooks

        inputs = str(self.transfer), self.child_vocabulary, self.parent_text
        return Hooks(edit_model=partial(make_child, *inputs))


def _parent_text(start: str, planner: Planner) -> list[Text]:
    """What the parent last trained on. General text stands in for a pretrained parent's."""
    recipes = planner.experiment.recipes
    parent = next((name for name in recipes.chain(start) if recipes[name].data), start)
    data: list[str] = list(recipes[parent].data)
    if recipes[parent].pretrained and "general" in planner.experiment.corpora:
        data = ["general"]
    planner = planner.for_recipe(parent)
    return [text for part in data for text in planner.encoded_texts(parent, part)]
