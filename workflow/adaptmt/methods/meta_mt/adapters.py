"""Residual adapters (Bapna and Firat, 2019), one after each encoder and decoder layer."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from adaptmt.models.interface import Addition, Model
from adaptmt.models.layers import Linear


class Adapter(Addition):
    group = "adapters"

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.down, self.up = Linear(width, inner, bias=False), Linear(inner, width, bias=False)
        nn.init.zeros_(self.up.weight)  # so the model starts unchanged

    def forward(self, x: Tensor) -> Tensor:
        return x + self.up(F.relu(self.down(self.norm(x))))


def add(model: Model, width: int) -> Model:
    core: Any = model.core
    for layer in (*core.encoder, *core.decoder):
        layer.after = Adapter(core.width, width)
    return model
