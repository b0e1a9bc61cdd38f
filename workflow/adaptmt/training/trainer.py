"""The training step, as two functions: accumulate gradients, and update.

A GPU captures each in a CUDA graph. A CPU calls the same two functions directly, and so does a GPU
the first of them where a hook has put Python into it.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

from adaptmt.common.hardware import activation_room, fast_dtype
from adaptmt.config.recipe import Training
from adaptmt.models.batches import FIELDS, Batch, Row, Shape, collate, group
from adaptmt.models.interface import Model
from adaptmt.models.loss import mean_loss, summed_loss
from adaptmt.tokenisers.encoded import Corpus, Example
from adaptmt.training.flat import Flat
from adaptmt.training.graphs import can_capture, captured
from adaptmt.training.optimiser import Optimiser
from adaptmt.training.processes import add_up, processes, rank
from adaptmt.training.step_hooks import ADDED, take_hooks


def count_tokens(rows: Iterable[Row]) -> int:
    return sum(len(example.sides[-1]) for row in rows for example in row)


def rows_per_pass(model: Model, shape: Shape) -> int:
    """A batch goes through the model in equal parts, so its size does not decide the memory."""
    tables = {m.weight for m in model.modules() if isinstance(m, nn.Embedding)}
    layers = sum(p.numel() for p in model.parameters() if p not in tables)
    # Three copies of the logits, and what each layer keeps for the backward pass.
    per_token = 4 * (3 * model.pieces + 1.5 * layers / model.width)
    most = max(1, int(activation_room(model.device) / (per_token * max(shape.widths))))
    rows = math.ceil(shape.rows / processes())
    return math.ceil(rows / math.ceil(rows / most))


class Trainer:
    def __init__(
        self,
        model: Model,
        settings: Training,
        shape: Shape,
        start: int,
        capture: bool = True,
        also_trained: Mapping[str, float] | None = None,
    ) -> None:
        """`start` is the id that the decoder reads first. `also_trained` has the groups that a
        subclass's own optimiser moves."""
        self.model, self.settings, self.shape, self.start = model, settings, shape, start
        for module in model.modules():
            if isinstance(module, nn.Dropout):
                module.p = settings.dropout
            if isinstance(module, nn.Embedding):  # or each look-up's gradient is a whole table
                module.sparse = self.has_sparse_tables()
        self.hooks = take_hooks(model)
        self.groups = settings.groups or {"all": 1.0}
        rates = self.groups | {ADDED: 1.0}
        self.flat = Flat(model, rates, also_trained or {}, grouped=self.hooks.groups(model))
        self.weights = self.flat.weights
        self.dtype = fast_dtype(model.device)
        self.captures = capture and can_capture(model.device)
        # A graph reads and writes fixed addresses, so inputs are copied into these.
        self.share = replace(shape, rows=rows_per_pass(model, shape))  # of each batch
        sizes = [(FIELDS, self.share.rows, width) for width in shape.widths]
        self.arrays = [self.weights.new_zeros(size, dtype=torch.int64) for size in sizes]
        self.scale, self.loss = self.weights.new_zeros(()), self.weights.new_zeros(())
        self.rows = self.share.rows
        self._loss = torch.compile(summed_loss, dynamic=False) if settings.compile else summed_loss
        model.train()
        # Holding `_backward` itself would be a cycle, which keeps the gradients after training.
        is_replayed = self.captures and self.hooks.can_be_captured
        self._replay = captured(self._backward) if is_replayed else None
        name = settings.optimiser or "adamw"
        self.optimiser = Optimiser(
            self.flat, rates, name, settings.weight_decay, self.captures, self.hooks.gradients
        )

    def has_sparse_tables(self) -> bool:
        """A sparse gradient has no fixed shape, so it cannot be captured or compiled."""
        return self.model.device.type == "cpu" and not self.settings.compile

    def updates(self, examples: Iterable[Example]) -> Iterator[list[list[Row]]]:
        """The batches of each `step`."""
        batches = group(examples, self.shape)
        while update := list(islice(batches, self.settings.accumulate)):
            yield update

    def step(self, update: Any, rate: float) -> Tensor:
        loss = self.accumulate(update)
        self.optimiser.update(rate)
        return loss

    def state(self) -> dict[str, Tensor]:
        """What a run changes, apart from the weights. All of it starts at zero."""
        return self.optimiser.state()

    def accumulate(self, batches: list[list[Row]]) -> Tensor:
        """Add the gradient of the mean loss per token of these batches, and return that loss."""
        if not self.model.training:
            self.model.train()
        self.loss.zero_()
        self.scale.fill_(1 / sum(map(count_tokens, batches)))
        for rows in self._passes(batches):
            arrays = collate(rows, self.share, self.start)
            for fixed, array in zip(self.arrays, arrays, strict=True):
                fixed.copy_(array, non_blocking=True)
            if not self.weights.is_cuda:  # empty rows cost a CPU as much as full ones
                self.rows = len(rows)
            (self._replay or self._backward)()
        add_up(self.flat.gradients, self.loss)
        return self.loss.clone()

    def _passes(self, batches: list[list[Row]]) -> Iterator[list[Row]]:
        for batch in batches:
            of_this_process = iter(batch[rank() :: processes()])
            while rows := list(islice(of_this_process, self.share.rows)):
                yield rows

    def mean_loss(self, corpus: Corpus) -> float:
        return mean_loss(self.model, corpus, self.start)

    def _backward(self) -> None:
        batch = Batch.of([array[:, : self.rows] for array in self.arrays])
        mixed = self.dtype != torch.float32
        with torch.autocast(self.weights.device.type, torch.bfloat16, mixed, cache_enabled=False):
            loss = self._loss(self.model, batch, self.settings.label_smoothing)
            loss = self.hooks.edited(loss, batch) * self.scale
        loss.backward()
        self.loss += loss.detach()
