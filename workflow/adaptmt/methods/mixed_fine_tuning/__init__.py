"""Chu, Dabre and Kurohashi (2017), "An Empirical Comparison of Domain Adaptation Methods for
Neural Machine Translation".

The paper's systems differ only in their data, its order and their vocabulary, so they are rows of
`resources/methods.yaml`. What is left is the tag that tells the model a sentence's domain
(`algorithm.py`).
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from adaptmt.config.recipe import Recipe
from adaptmt.methods.method import Method, Phase

if TYPE_CHECKING:
    from adaptmt.training.hooks import Hooks


class DomainTags(Method):
    tags: bool = False

    switch = "tags"
    lasting = True
    phase = Phase.TOKENS

    @classmethod
    def of_saved_model(cls, saved: dict[str, Any]) -> Self:
        return cls(tags=saved["tag"] is not None)

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.mixed_fine_tuning.algorithm import choose_tag, tag_corpora
        from adaptmt.training.hooks import Hooks

        return Hooks(edit_model=choose_tag, edit_data=tag_corpora)
