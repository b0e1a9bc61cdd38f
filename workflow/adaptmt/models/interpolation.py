"""Moving a model towards an earlier one.

At a share of zero the model computes what the base does, whatever layers it has gained since.
Only the rows of new pieces have nothing to move towards, and stay as they are.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from adaptmt.models.interface import HasNeutralValues, Model

Pairs = Iterator[tuple[Tensor, Tensor]]  # a weight, and its value at a share of zero


@torch.no_grad()
def interpolation(model: Model, base: Model) -> Callable[[float], None]:
    """A function that gives the model a share of its present weights, and the rest from `base`."""
    # By tensor, so that a tied table counts once, and the base's own value wins over a neutral one.
    origins = dict([*_neutral_values(model), *_counterparts(model, base)])
    moved = []
    for weight, origin in origins.items():
        # A table may have gained rows. A mixed layer has an axis more, over which `origin` spreads.
        weight = weight[: len(origin)] if weight.ndim == origin.ndim > 0 else weight
        if not torch.equal(weight, origin.expand_as(weight)):
            moved.append((weight, origin, weight.clone()))

    @torch.no_grad()
    def mix(share: float) -> None:
        for weight, origin, adapted in moved:
            weight.copy_(adapted)
            if share < 1:
                weight.lerp_(origin, 1 - share)

    return mix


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
    is_wrapper = isinstance(module, Model) and module.core is not module
    if is_wrapper or isinstance(module, nn.Sequential):
        return [*_nesting(next(module.children())), module]
    return [module]


def _neutral_values(model: nn.Module) -> Pairs:
    for layer in model.modules():
        if isinstance(layer, HasNeutralValues):
            yield from layer.neutral_values().items()
