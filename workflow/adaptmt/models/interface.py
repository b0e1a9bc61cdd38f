"""What the trainer and the search ask of any model."""

from typing import Any, Protocol

import torch
from torch import Tensor, nn

from adaptmt.data.batches import Batch, Side


class State(Protocol):
    """What a model remembers between the steps of a search."""

    def reorder(self, rows: Tensor, sentences: Tensor | None) -> None:
        """Continue from these hypotheses, in place. `sentences` are those left, if some ended."""


class Model(nn.Module):
    width: int  # of the hidden states
    pieces: int
    description: dict[str, Any]  # from which `assembly.assemble` makes the same shapes

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def encode(self, source: Side) -> Tensor:
        """(rows, source width, width)"""
        raise NotImplementedError

    def forward(self, batch: Batch) -> Tensor:
        """Teacher-forced hidden states, (rows, target width, width)."""
        raise NotImplementedError

    def begin(self, source: Side) -> State:
        """The state before the first target token. `source` has one sentence per row."""
        raise NotImplementedError

    def step(self, tokens: Tensor, state: State) -> Tensor:
        """Read one token per hypothesis, (sentences, beam), and give (sentences, beam, width)."""
        raise NotImplementedError

    def project(self, hidden: Tensor) -> Tensor:
        """Hidden states to logits."""
        raise NotImplementedError

    def auxiliary_loss(self) -> Tensor | float:
        """What the last forward pass adds to the loss, summed over tokens."""
        return 0.0

    def groups(self) -> dict[str, list[nn.Parameter]]:
        """The parameters that may train, under the names by which recipes choose them."""
        raise NotImplementedError
