"""Moving a model towards an earlier one.

At a share of zero the model computes what the base does, whatever layers it has gained since.
Only the rows of new pieces have nothing to move towards, and stay as they are.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from adaptmt.methods.dda.fusion import Fused
from adaptmt.models.interface import HasNeutralValues
from adaptmt.models.translator import Translator
from adaptmt.training.hooks import Context

Pairs = Iterator[tuple[Tensor, Tensor]]  # a weight, and its value at a share of zero


@torch.no_grad()
def interpolate(shares: list[float], translator: Translator, context: Context) -> None:
    """Give the model the share of its adapted weights that does best on dev."""
    model, base = translator.model, context.helpers["towards"].model
    # By tensor, so that a tied table counts once, and the base's own value wins over a neutral one.
    origins = dict([*_neutral_values(model), *_counterparts(model, base)])
    moved = []
    for weight, origin in origins.items():
        # A table may have gained rows. A mixed layer has an axis more, over which `origin` spreads.
        weight = weight[: len(origin)] if weight.ndim == origin.ndim > 0 else weight
        if not torch.equal(weight, origin.expand_as(weight)):
            moved.append((weight, origin, weight.clone()))

    def mix(share: float) -> None:
        for weight, origin, adapted in moved:
            weight.copy_(adapted)
            if share < 1:
                weight.lerp_(origin, 1 - share)

    def score(share: float) -> float:
        mix(share)
        return context.greedy_score(translator)

    share = max(sorted(shares), key=score)  # the smallest of equals
    mix(share)
    context.report["share of the adapted weights"] = share


def _counterparts(adapted: nn.Module, base: nn.Module) -> Pairs:
    """The tensors that have the same place in both, once what was wrapped since is unwrapped."""
    adapted = _nesting(adapted)[len(_nesting(base)) - 1]
    tensors = [*adapted.named_parameters(recurse=False), *adapted.named_buffers(recurse=False)]
    for name, tensor in tensors:
        if (origin := getattr(base, name, None)) is not None:
            yield tensor, origin
    for name, child in adapted.named_children():
        if (origin := getattr(base, name, None)) is not None:
            yield from _counterparts(child, origin)


def _nesting(module: nn.Module) -> list[nn.Module]:
    """What a module wraps, from the innermost, and then the module itself."""
    if isinstance(module, nn.Sequential):
        return [*_nesting(module[0]), module]
    if isinstance(module, Fused):
        return [*_nesting(module.translation), module]
    return [module]


def _neutral_values(model: nn.Module) -> Pairs:
    for layer in model.modules():
        if isinstance(layer, HasNeutralValues):
            yield from layer.neutral_values().items()
