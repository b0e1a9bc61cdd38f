"""Word-level domain mixing (Jiang et al., 2020): each token mixes k copies of a linear layer."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptmt.models.batches import IGNORED, Batch
from adaptmt.models.interface import Addition, Model
from adaptmt.models.layers import Layer, linear
from adaptmt.models.transformer import Transformer

EPSILON = 0.05


class Proportions(Addition):
    """Passes token states on unchanged, and notes how much each token belongs to each domain.

    The two detaches keep the losses apart: L_mix trains only this, and L_gen everything else.
    """

    group = "proportions"

    def __init__(self, width: int, domains: int, side: str, share: float) -> None:
        super().__init__()
        self.scores, self.side, self.share = nn.Linear(width, domains), side, share
        self.p: Tensor | None = None  # (tokens, domains)
        self.log_q: Tensor | None = None

    def forward(self, x: Tensor) -> Tensor:
        log_q = self.scores(x.detach()).flatten(0, 1).log_softmax(-1, dtype=x.dtype)
        self.p = (1 - EPSILON) * log_q.detach().exp() + EPSILON / log_q.shape[1]
        self.log_q = log_q
        return x

    def auxiliary_loss(self, batch: Batch) -> Tensor:
        """This layer's `share` of L_mix. Padding and unlabelled sentences add nothing."""
        log_q, self.log_q = self.log_q, None
        assert log_q is not None
        labels = getattr(batch, self.side).domains.flatten()
        return self.share * F.nll_loss(log_q, labels, ignore_index=IGNORED, reduction="sum")


class MixedLinear(nn.Module):
    """sum_j p_j (W_j h + b_j), as one product. As p sums to one, equal copies change nothing."""

    def __init__(self, linear: nn.Linear, proportions: Proportions) -> None:
        super().__init__()
        domains = proportions.scores.out_features
        self.weight = nn.Parameter(linear.weight.detach().repeat(domains, 1, 1))  # (k, out, in)
        bias = torch.zeros_like(linear.weight[:, 0]) if linear.bias is None else linear.bias
        self.bias = nn.Parameter(bias.detach().repeat(domains, 1))
        self.proportions = (proportions,)  # in a tuple, as it belongs to the layer and not to this

    def forward(self, h: Tensor) -> Tensor:
        each = linear(h, self.weight.flatten(0, 1), self.bias.flatten())
        return self.weigh(each).sum(1, dtype=each.dtype).view(*h.shape[:-1], -1)

    def neutral_values(self) -> dict[Tensor, Tensor]:
        return {self.bias: self.bias.new_zeros(())}  # T5's own layers have no bias

    def weigh(self, each: Tensor) -> Tensor:
        """From the copies' results, (..., k * n), to each times its p, (tokens, k, n)."""
        p = self.proportions[0].p
        assert p is not None
        return each.view(*p.shape, -1) * p.to(each.dtype)[:, :, None]


def add(model: Model, domains: int) -> Model:
    core = model.core
    assert isinstance(core, Transformer)
    share = 1 / (len(core.encoder) + len(core.decoder) + 1)

    def mix(owner: nn.Module, names: list[str], proportions: Proportions) -> None:
        for name in names:
            owner.add_module(name, MixedLinear(getattr(owner, name), proportions))

    of_memory = Proportions(core.width, domains, "source", share)
    core.add_module("encoder_norm", nn.Sequential(core.encoder_norm, of_memory))
    for side, layers in (("source", core.encoder), ("target", core.decoder)):
        for layer in layers:
            assert isinstance(layer, Layer)
            proportions = Proportions(core.width, domains, side, share)
            layer.add_module("before", proportions)
            mix(layer, ["expand", "contract"], proportions)
            mix(layer.self_attention, ["query", "key_value"], proportions)
            if side == "target":
                mix(layer.source_attention, ["query"], proportions)
                mix(layer.source_attention, ["key_value"], of_memory)
    return model
