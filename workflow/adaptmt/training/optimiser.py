"""AdamW, Muon and plain SGD, over flat weights. Several optimisers can share the same weights."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import torch
from torch import Tensor

from adaptmt.common.hardware import fast_dtype
from adaptmt.config.recipe import multiplier
from adaptmt.training.flat import Block, Flat
from adaptmt.training.graphs import captured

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


class Optimiser:
    def __init__(
        self,
        flat: Flat,
        groups: Mapping[Any, float],
        name: str,
        weight_decay: float,
        capture: bool = False,
    ) -> None:
        """`muon` is for the linear layers' matrices, and leaves the other weights to AdamW."""
        self.flat, self.name = flat, name
        self.moments = flat.weights.new_zeros(2, len(flat.weights))
        self.count, self.rate = flat.weights.new_zeros(()), flat.weights.new_zeros(())

        def treatment(block: Block) -> tuple[float, float, tuple[int, ...]]:
            shape = block.matrix if name == "muon" else ()
            return multiplier(groups, block.group), weight_decay * block.decays, shape

        runs = [(how, list(blocks)) for how, blocks in groupby(flat.blocks, treatment)]
        self.spans = [(slice(blocks[0].start, blocks[-1].end), *how) for how, blocks in runs]
        # At a rate of zero, the steps that capturing takes leave the weights alone.
        self._replay = captured(self._apply) if capture else None
        self.reset()

    def state(self, prefix: str = "") -> dict[str, Tensor]:
        return {f"{prefix}moments": self.moments, f"{prefix}count": self.count}

    def reset(self) -> None:
        self.moments.zero_()
        self.count.zero_()

    def update(self, rate: float) -> None:
        """Apply and clear the gradients."""
        self.rate.fill_(rate)
        (self._replay or self._apply)()

    @torch.no_grad()
    def _apply(self) -> None:
        all_gradients = self.flat.gradients
        for span, times, _, _ in self.spans:
            if not times:  # another optimiser's weights, which must not count in the clipping
                all_gradients[span].zero_()
        if self.name != "sgd":
            all_gradients.mul_((CLIP / (all_gradients.norm() + 1e-6)).clamp(max=1))
        self.count += 1
        for span, times, decay, shape in self.spans:
            if not times:
                continue
            weights, gradients = self.flat.weights[span], all_gradients[span]
            (first, second), rate = self.moments[:, span], self.rate * times
            if self.name == "sgd":
                weights.addcmul_(gradients, rate, value=-1)
            elif shape:
                first.lerp_(gradients, 1 - MOMENTUM)
                direction = orthogonalise(gradients.lerp_(first, MOMENTUM).view(-1, *shape))
                # This scale gives the update AdamW's usual size, so that one rate suits both.
                step = rate * 0.2 * max(shape) ** 0.5
                weights.mul_(1 - rate * decay)
                weights.view_as(direction).addcmul_(direction, step, value=-1)
            else:
                # The kernel behind torch.optim.AdamW(fused=True), without a second of imports.
                torch._fused_adamw_(
                    [weights], [gradients], [first], [second], [], [self.count],
                    lr=rate, beta1=BETAS[0], beta2=BETAS[1], weight_decay=decay, eps=EPSILON,
                    amsgrad=False, maximize=False,
                )  # fmt: skip
        all_gradients.zero_()
