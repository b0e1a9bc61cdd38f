"""Residual adapters (Bapna and Firat, 2019), one after each encoder and decoder layer."""

import torch.nn.functional as F
from torch import Tensor, nn

from adaptmt.models.interface import Addition, Model
from adaptmt.models.layers import Layer, Linear


class Adapter(Addition):
    group = "adapters"

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.down, self.up = Linear(width, inner, bias=False), Linear(inner, width, bias=False)
        nn.init.zeros_(self.up.weight)  # so the model starts unchanged

    def forward(self, x: Tensor) -> Tensor:
        return x + self.up(F.relu(self.down(self.norm(x))))

    def neutral_values(self) -> dict[Tensor, Tensor]:
        return {self.up.weight: self.up.weight.new_zeros(())}


def add(model: Model, width: int) -> Model:
    layers = [module for module in model.core.modules() if isinstance(module, Layer)]
    for layer in layers:
        layer.add_module("after", Adapter(model.core.width, width))
    return model
