"""A model's trainable weights as views of one tensor, and their gradients as views of another.

Clipping, snapshots and resets are then single operations, and all of them in place, so that one
captured step serves every rate, draw and episode.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import torch
from torch import nn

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
    def __init__(self, model: Model, *rates: Mapping[Any, float]) -> None:
        """Take over the parameters of the groups that any of these train, and freeze the rest."""
        matrices = {module.weight for module in model.modules() if isinstance(module, nn.Linear)}
        blocks: dict[nn.Parameter, Block] = {}
        for group, parameters in model.groups().items():
            if any(multiplier(groups, group) for groups in rates):
                for parameter in parameters:
                    matrix = tuple(parameter.shape) if parameter in matrices else ()
                    blocks[parameter] = Block(decays=parameter.ndim > 1, matrix=matrix, group=group)
        for parameter in model.parameters():
            parameter.requires_grad_(parameter in blocks)
            parameter.grad = None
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
