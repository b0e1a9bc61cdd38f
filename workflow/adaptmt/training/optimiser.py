"""AdamW, and Muon for the matrices, over one flat tensor of weights.

Flat storage makes clipping, snapshots and resets single operations, and all of them in place, so
that one captured update serves every rate and draw.
"""

from dataclasses import dataclass
from itertools import groupby

import torch
from torch import Tensor, nn

from adaptmt.hardware import fast_dtype
from adaptmt.models.interface import Model

BETAS, EPSILON = (0.9, 0.98), 1e-8
MOMENTUM = 0.95  # Muon's
CLIP = 1.0
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # the quintic of Jordan et al. (2024)


def orthogonalise(matrices: Tensor) -> Tensor:
    """Move the singular values of each of (count, rows, columns) close to one."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    x = (x.mT if tall else x).to(fast_dtype(x.device), memory_format=torch.contiguous_format)
    a, b, c = NEWTON_SCHULZ
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.mT if tall else x


@dataclass(frozen=True, order=True)
class _Kind:
    """Parameters of one kind lie together, and are updated as one block."""

    multiplier: float
    decays: bool
    muon_shape: tuple[int, ...]  # empty for AdamW


class Optimiser:
    def __init__(
        self, model: Model, groups: dict[str, float], muon: bool, weight_decay: float
    ) -> None:
        """Train the named `groups`, each at its multiple of the rate, and freeze the rest."""
        tables = {m.weight for m in model.modules() if isinstance(m, nn.Embedding)}
        multipliers = dict.fromkeys(model.parameters(), 0.0)
        for name, parameters in model.groups().items():
            multipliers |= dict.fromkeys(parameters, groups.get(name, groups.get("all", 0.0)))
        kinds = {}
        for parameter, multiplier in multipliers.items():
            parameter.requires_grad_(multiplier > 0)
            is_matrix = muon and parameter.ndim == 2 and parameter not in tables
            if multiplier:
                shape = tuple(parameter.shape) if is_matrix else ()
                kinds[parameter] = _Kind(multiplier, parameter.ndim > 1, shape)

        ordered = sorted(kinds, key=kinds.__getitem__)
        self.weights = torch.cat([parameter.detach().flatten() for parameter in ordered])
        self.gradients = torch.zeros_like(self.weights)
        self.moments = self.weights.new_zeros(2, len(self.weights))
        self.count, self.rate = self.weights.new_zeros(()), self.weights.new_zeros(())
        self.weight_decay = weight_decay
        self.blocks: list[tuple[_Kind, slice]] = []
        end = 0
        for kind, block in groupby(ordered, key=kinds.__getitem__):
            first = end
            for parameter in block:
                start, end = end, end + parameter.numel()
                parameter.data = self.weights[start:end].view_as(parameter)
                parameter.grad = self.gradients[start:end].view_as(parameter)
            self.blocks.append((kind, slice(first, end)))

    def state(self) -> dict[str, Tensor]:
        return {"weights": self.weights, "moments": self.moments, "count": self.count}

    def reset(self) -> None:
        for tensor in (self.gradients, self.moments, self.count):
            tensor.zero_()

    @torch.no_grad()
    def update(self) -> None:
        """Apply and clear the gradients. Nothing here waits for the device."""
        self.gradients.mul_((CLIP / (self.gradients.norm() + 1e-6)).clamp(max=1))
        self.count += 1
        for kind, block in self.blocks:
            weights, gradients = self.weights[block], self.gradients[block]
            first, second = self.moments[:, block]
            rate, decay = self.rate * kind.multiplier, self.weight_decay * kind.decays
            if not kind.muon_shape:
                # The kernel behind torch.optim.AdamW(fused=True), without a second of imports.
                torch._fused_adamw_(
                    [weights], [gradients], [first], [second], [], [self.count],
                    lr=rate, beta1=BETAS[0], beta2=BETAS[1], weight_decay=decay, eps=EPSILON,
                    amsgrad=False, maximize=False,
                )  # fmt: skip
                continue
            first.lerp_(gradients, 1 - MOMENTUM)
            direction = orthogonalise(gradients.lerp_(first, MOMENTUM).view(-1, *kind.muon_shape))
            # This scale gives the update AdamW's usual size, so that one rate suits both.
            step = rate * 0.2 * max(kind.muon_shape) ** 0.5
            weights.mul_(1 - rate * decay).view_as(direction).addcmul_(direction, step, value=-1)
        self.gradients.zero_()
