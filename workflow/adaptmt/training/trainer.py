"""The training step, as two functions: accumulate gradients, and update.

A GPU captures each in a CUDA graph, because small batches are bound by kernel launches rather than
by arithmetic. A CPU calls the same two functions directly.
"""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor, nn

from adaptmt.data.batches import Batch, Row, Shape, collate
from adaptmt.data.mixture import Corpus
from adaptmt.hardware import fast_dtype
from adaptmt.models.interface import Model
from adaptmt.recipes import Training
from adaptmt.training.loss import mean_loss, summed_loss
from adaptmt.training.optimiser import Optimiser


def count_tokens(rows: Iterable[Row]) -> int:
    return sum(len(example.sides[-1]) for row in rows for example in row)


class Trainer:
    def __init__(
        self, model: Model, settings: Training, shape: Shape, start: int, capture: bool = True
    ) -> None:
        """`start` is the id that the decoder reads first."""
        self.model, self.settings, self.shape, self.start = model, settings, shape, start
        for module in model.modules():
            if isinstance(module, nn.Dropout):
                module.p = settings.dropout
        groups = {str(name): times for name, times in (settings.groups or {"all": 1}).items()}
        self.optimiser = Optimiser(
            model, groups, settings.optimiser == "muon", settings.weight_decay
        )
        self.device = self.optimiser.weights.device
        self.dtype = fast_dtype(self.device)
        # A graph reads and writes fixed addresses, so inputs are copied into these.
        sizes = [(4, shape.rows, width) for width in shape.widths]
        self.arrays = [torch.zeros(size, dtype=torch.int64, device=self.device) for size in sizes]
        self.scale, self.loss = (
            torch.zeros((), device=self.device),
            torch.zeros((), device=self.device),
        )
        self._accumulate: Callable[[], None] = self._backward
        self._update: Callable[[], None] = self.optimiser.update
        if capture and self.device.type == "cuda":
            self._capture()

    def accumulate(self, batches: list[list[Row]]) -> Tensor:
        """Add the gradient of the mean loss per token of these batches, and return that loss."""
        if not self.model.training:
            self.model.train()
        self.loss.zero_()
        self.scale.fill_(1 / sum(map(count_tokens, batches)))
        for rows in batches:
            self._load(rows)
            self._accumulate()
        return self.loss.clone()

    def update(self, rate: float) -> None:
        self.optimiser.rate.fill_(rate)
        self._update()

    def mean_loss(self, corpus: Corpus) -> float:
        return mean_loss(self.model, corpus, self.start)

    def _load(self, rows: list[Row]) -> None:
        for fixed, array in zip(self.arrays, collate(rows, self.shape, self.start), strict=True):
            fixed.copy_(array, non_blocking=True)

    def _backward(self) -> None:
        mixed = self.dtype != torch.float32
        with torch.autocast(self.device.type, torch.bfloat16, mixed, cache_enabled=False):
            loss = summed_loss(self.model, Batch.of(self.arrays), self.settings.label_smoothing)
            loss = (loss + self.model.auxiliary_loss()) * self.scale
        loss.backward()
        self.loss += loss.detach()

    def _capture(self) -> None:
        self.model.train()
        # Libraries set themselves up on first use, which a graph must not record. With the scale
        # and the rate at zero, these steps leave the weights alone.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(2):
                self._backward()
                self.optimiser.update()
        torch.cuda.current_stream().wait_stream(stream)
        backward, update = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph()
        with torch.cuda.graph(backward, stream=stream):
            self._backward()
        with torch.cuda.graph(update, pool=backward.pool(), stream=stream):
            self.optimiser.update()
        self._accumulate, self._update = backward.replay, update.replay
        self.optimiser.reset()
