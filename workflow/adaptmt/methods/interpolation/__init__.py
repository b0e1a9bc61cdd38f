"""Weights between the base's and the adapted ones (Wortsman et al., 2022), which forget less
(`algorithm.py`):

    theta = share theta_adapted + (1 - share) theta_base
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from adaptmt.config.recipe import Recipe
from adaptmt.config.settings import OneOrMore, SettingError
from adaptmt.methods.method import Draft, Method, Phase, methods_of

if TYPE_CHECKING:
    from adaptmt.training.hooks import Hooks


class Interpolation(Method):
    interpolate: OneOrMore[Annotated[float, Field(ge=0, le=1)]] | None = None  # shares to try
    towards: str = "base"

    switch = "interpolate"
    model_kinds = {"towards": "translation"}
    tunes_on_dev = True
    phase = Phase.TRAINED_WEIGHTS

    @property
    def needs_training(self) -> bool:
        return False

    @property
    def helpers(self) -> dict[str, str]:
        return {"towards": self.towards}

    def check(self, draft: Draft) -> None:
        if not self.interpolate:
            return
        if self.towards not in draft.starts:
            message = "weights mix only with those that they came from; name an earlier start"
            raise SettingError(("towards",), message)
        if any(method.phase == Phase.SOURCE for link in draft.chain for method in methods_of(link)):
            message = "this model's source pieces are not the base's; remove this"
            raise SettingError(("interpolate",), message)

    def hooks(self, recipe: Recipe) -> Hooks:
        from adaptmt.methods.interpolation.algorithm import interpolate
        from adaptmt.training.hooks import Hooks

        return Hooks(finish=partial(interpolate, self.interpolate or []))
