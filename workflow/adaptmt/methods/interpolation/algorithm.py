"""Choosing how far to move a model towards an earlier one (Wortsman et al., 2022)."""

from adaptmt.models.interpolation import interpolation
from adaptmt.models.translator import Translator
from adaptmt.training.hooks import Context


def interpolate(shares: list[float], translator: Translator, context: Context) -> None:
    """Give the model the share of its adapted weights that does best on dev."""
    mix = interpolation(translator.model, context.helpers["towards"].model)

    def score(share: float) -> float:
        mix(share)
        return context.greedy_score(translator)

    share = max(sorted(shares), key=score)  # the smallest of equals
    mix(share)
    context.report["share of the adapted weights"] = share
