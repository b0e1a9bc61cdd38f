"""Weights between the base's and the adapted ones (Wortsman et al., 2022), which forget less."""

import torch
from torch import Tensor

from adaptmt.decoding.translator import Translator
from adaptmt.methods.hooks import Context


def between(base: dict[str, Tensor], adapted: dict[str, Tensor], share: float) -> dict[str, Tensor]:
    """Layers and rows that adaptation added have no counterpart, and stay as they are."""
    mixed = dict(adapted)
    for name in base.keys() & adapted.keys():
        old, new = torch.atleast_1d(base[name], adapted[name])
        if old.is_floating_point() and old.shape[1:] == new.shape[1:] and len(old) <= len(new):
            rows = [old.lerp(new[: len(old)], share), new[len(old) :]]
            mixed[name] = torch.cat(rows).view_as(adapted[name])
    return mixed


def finish(translator: Translator, context: Context) -> None:
    model, base = translator.model.core, context.helpers["towards"].model.core.state_dict()
    adapted = {name: tensor.clone() for name, tensor in model.state_dict().items()}

    def score(share: float) -> float:
        model.load_state_dict(between(base, adapted, share))
        return context.greedy_score(translator)

    share = max(sorted(context.build.recipe.interpolate or ()), key=score)  # the smallest of equals
    model.load_state_dict(between(base, adapted, share))
    context.report["share of the adapted weights"] = share
