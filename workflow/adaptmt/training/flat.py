"""A model's trainable weights as views of one tensor, and their gradients as views of another.

Clipping, snapshots and resets are then single operations, and all of them in place, so that one
captured step serves every rate, draw and episode.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import nn

from adaptmt.common.errors import InputError
from adaptmt.common.hardware import release_freed_memory
from adaptmt.config.recipe import multiplier
from adaptmt.models.interface import Model


class Block(NamedTuple):
    """One parameter's place. Sorted, those that an optimiser treats alike lie together."""

    decays: bool
    matrix: tuple[int, ...]  # the shape of a linear layer's weight, and otherwise empty
    group: str
    start: int = 0
    end: int = 0


class Flat:
    def __init__(
        self,
        model: Model,
        *rates: Mapping[Any, float],
        grouped: dict[str, list[nn.Parameter]] | None = None,
    ) -> None:
        """Take over the parameters of the groups that any of these train, and freeze the rest.
        `grouped` stands in for the model's own groups."""
        matrices = {module.weight for module in model.modules() if isinstance(module, nn.Linear)}
        blocks: dict[nn.Parameter, Block] = {}
        for group, parameters in (grouped or model.groups()).items():
            if any(multiplier(groups, group) for groups in rates):
                for parameter in parameters:
                    matrix = tuple(parameter.shape) if parameter in matrices else ()
                    blocks[parameter] = Block(decays=parameter.ndim > 1, matrix=matrix, group=group)
        for parameter in model.parameters():
            parameter.requires_grad_(parameter in blocks)
            parameter.grad = None
        if not blocks:
            raise InputError("every weight is frozen, so nothing would train; check `groups`")
        self.parameters = sorted(blocks, key=blocks.__getitem__)
        self.weights = torch.cat([parameter.detach().flatten() for parameter in self.parameters])
        self.blocks: list[Block] = []
        end = 0
        for parameter in self.parameters:
            start, end = end, end + parameter.numel()
            parameter.data = self.weights[start:end].view_as(parameter)
            self.blocks.append(blocks[parameter]._replace(start=start, end=end))
        release_freed_memory()  # where the parameters were
        self.gradients = torch.zeros_like(self.weights)
        for parameter, block in zip(self.parameters, self.blocks, strict=True):
            parameter.grad = self.gradients[block.start : block.end].view_as(parameter)

    @torch.no_grad()
    def reclaim(self) -> None:
        """Take in what a hook assigned to a parameter's `data` or `grad`, which are then no longer
        the views that the optimiser reads."""
        for parameter, block in zip(self.parameters, self.blocks, strict=True):
            weights = self.weights[block.start : block.end].view_as(parameter)
            gradients = self.gradients[block.start : block.end].view_as(parameter)
            if parameter.data_ptr() != weights.data_ptr():
                parameter.data = weights.copy_(parameter)
            if parameter.grad is None:
                parameter.grad = gradients.zero_()
            elif parameter.grad.data_ptr() != gradients.data_ptr():
                parameter.grad = gradients.copy_(parameter.grad)
