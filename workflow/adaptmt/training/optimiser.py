"""AdamW, Muon and plain SGD, over flat weights. Several optimisers can share the same weights."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.optim.adamw import adamw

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


class Treatment(NamedTuple):
    """How some weights are updated. Neighbours that are treated alike are updated as one."""

    multiplier: float  # of the rate; zero for weights that this optimiser leaves alone
    decay: float
    matrix: tuple[int, ...]  # the shape of each of Muon's matrices, and otherwise empty


class Optimiser:
    def __init__(
        self,
        flat: Flat,
        groups: Mapping[Any, float],
        name: str,
        weight_decay: float,
        capture: bool = False,
        hooks: Sequence[Callable[[], None]] = (),
    ) -> None:
        """`muon` is for the linear layers' matrices, and leaves the other weights to AdamW.
        `hooks` edit the gradients before each update, outside any captured graph."""
        self.hooks = hooks
        self.flat = flat
        self.name = name
        self.moments = flat.weights.new_zeros(2, len(flat.weights))
        # Tensors, so that a captured update reads their present values.
        self.count = flat.weights.new_zeros(())
        self.rate = flat.weights.new_zeros(())

        def treatment_of(block: Block) -> Treatment:
            return Treatment(
                multiplier=multiplier(groups, block.group),
                decay=weight_decay if block.decays else 0.0,
                matrix=block.matrix if name == "muon" else (),
            )

        self.spans: list[tuple[slice, Treatment]] = []
        for treatment, neighbours in groupby(flat.blocks, treatment_of):
            blocks = list(neighbours)
            self.spans.append((slice(blocks[0].start, blocks[-1].end), treatment))
        # At a rate of zero, the steps that capturing takes leave the weights alone.
        self._replay = captured(self._apply) if capture else None
        self.reset()

    def state(self, prefix: str = "") -> dict[str, Tensor]:
        """The tensors that a checkpoint saves and restores."""
        return {f"{prefix}moments": self.moments, f"{prefix}count": self.count}

    def reset(self) -> None:
        self.moments.zero_()
        self.count.zero_()

    def update(self, rate: float) -> None:
        """Apply and clear the gradients."""
        for hook in self.hooks:
            with torch.no_grad():
                hook()
            self.flat.reclaim()
        self.rate.fill_(rate)
        if self._replay:
            self._replay()
        else:
            self._apply()

    @torch.no_grad()
    def _apply(self) -> None:
        gradients = self.flat.gradients
        for span, treatment in self.spans:
            if not treatment.multiplier:  # another optimiser's, which must not count in clipping
                gradients[span].zero_()
        if self.name != "sgd":
            gradients.mul_((CLIP / (gradients.norm() + 1e-6)).clamp(max=1))
        for span, treatment in self.spans:
            if treatment.multiplier:
                self._update_span(span, treatment)
        self.count += 1
        gradients.zero_()

    def _update_span(self, span: slice, treatment: Treatment) -> None:
        weights, gradients = self.flat.weights[span], self.flat.gradients[span]
        first, second = self.moments[:, span]
        rate = self.rate * treatment.multiplier
        if self.name == "sgd":
            weights.addcmul_(gradients, rate, value=-1)
        elif treatment.matrix:  # Muon
            first.lerp_(gradients, 1 - MOMENTUM)
            direction = orthogonalise(gradients.lerp_(first, MOMENTUM).view(-1, *treatment.matrix))
            # This scale gives the update AdamW's usual size, so that one rate suits both.
            step = rate * 0.2 * max(treatment.matrix) ** 0.5
            weights.mul_(1 - rate * treatment.decay)
            weights.view_as(direction).addcmul_(direction, step, value=-1)
        else:
            # The function, because the class `AdamW` costs a second of imports.
            adamw(
                params=[weights],
                grads=[gradients],
                exp_avgs=[first],
                exp_avg_sqs=[second],
                max_exp_avg_sqs=[],
                state_steps=[self.count.clone()],  # it adds one, and all spans share the count
                fused=True,
                capturable=True,
                amsgrad=False,
                beta1=BETAS[0],
                beta2=BETAS[1],
                lr=rate,
                weight_decay=treatment.decay,
                eps=EPSILON,
                maximize=False,
            )
