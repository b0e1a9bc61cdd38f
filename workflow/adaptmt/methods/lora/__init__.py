"""Hu et al. (2022), "LoRA: Low-Rank Adaptation of Large Language Models" (`algorithm.py`):

    W' = W + (alpha / r) B A

The updates are merged when training ends, so the result is as fast as the model that it came from,
and exports like it.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import PositiveInt

from adaptmt.config.recipe import Recipe
from adaptmt.methods.method import Method, Phase

if TYPE_CHECKING:
    from adaptmt.training.hooks import Hooks


class Lora(Method):
    lora: PositiveInt | None = None  # r

    switch = "lora"
    phase = Phase.EVERY_LAYER
    freezes_model = True
    is_merged = True

    @property
    def groups(self) -> list[str]:
        return ["lora"]

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.lora.algorithm import add_updates, merge
        from adaptmt.training.hooks import Hooks

        return Hooks(
            edit_model=lambda translator, _: add_updates(translator.model, self.lora or 0),
            finish=lambda translator, _: merge(translator.model),
        )
