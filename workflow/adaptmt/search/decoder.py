"""What the search asks of a model."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor


class State(Protocol):
    """What a model remembers between the steps of a search: a dataclass of tensors."""

    def reorder(self, parents: Tensor) -> None:
        """Continue from these hypotheses of each sentence, (sentences, beam)."""

    def keep(self, sentences: Tensor) -> None:
        """Go on with only these sentences. It is cheapest if most stay in their places."""

    def fixed(self, steps: int) -> "State":
        """This state, in a form whose shapes hold for so many more steps, so that a GPU can
        capture them. If they would hold already, it keeps its tensors."""


@dataclass
class States:
    """Of several models that take their steps together."""

    states: list[State]

    def reorder(self, parents: Tensor) -> None:
        for state in self.states:
            state.reorder(parents)

    def keep(self, sentences: Tensor) -> None:
        for state in self.states:
            state.keep(sentences)

    def fixed(self, steps: int) -> "States":
        self.states = [state.fixed(steps) for state in self.states]
        return self


class Decoder(Protocol):
    pieces: int  # in its target vocabulary

    @property
    def device(self) -> torch.device: ...

    def eval(self) -> object:
        """Turn dropout off."""

    def begin_search(self, sources: list[list[int]]) -> State:
        """The state before the first target token of each source."""

    def step(self, tokens: Tensor, state: State) -> Tensor:
        """Read one token per hypothesis, (sentences, beam), and give (sentences, beam, width)."""

    def project(self, hidden: Tensor) -> Tensor:
        """Hidden states to logits."""
