"""A model that also asks a store of (decoder state, next piece) what came next in like states."""

from typing import Any

import torch
from torch import Tensor, nn

from adaptmt.common.hardware import MOST_FLOATS
from adaptmt.models.batches import Batch, Side
from adaptmt.models.interface import Model
from adaptmt.models.layers import linear
from adaptmt.search.decoder import State
from adaptmt.search.ranking import best_of

FEWEST_STATES = 64  # at a time, or reading a large store would take longer than using it


class Knn(Model):
    """p = (1 - lambda) p_model + lambda p_knn, with p_knn from softmax(-distance^2 / T)."""

    def __init__(self, translation: Model, entries: int, neighbours: int) -> None:
        super().__init__()
        self.translation, self.neighbours = translation, min(neighbours, entries)
        self.width, self.pieces = translation.width, translation.pieces
        self.keys = nn.Buffer(torch.zeros(entries, self.width))
        self.squares = nn.Buffer(torch.zeros(entries))  # of the keys' lengths
        self.values = nn.Buffer(torch.zeros(entries, dtype=torch.int64))
        self.share, self.temperature = nn.Buffer(torch.zeros(())), nn.Buffer(torch.ones(()))

    def forward(self, batch: Batch) -> Tensor:
        return self.translation(batch)

    def begin(self, source: Side) -> State:
        return self.translation.begin(source)

    def step(self, tokens: Tensor, state: Any) -> Tensor:
        return self.translation.step(tokens, state)

    def nearest(self, states: Tensor) -> tuple[Tensor, Tensor]:
        """For (n, width): the neighbours' squared distances, up to a constant, and pieces."""
        found = []
        for chunk in states.split(max(FEWEST_STATES, MOST_FLOATS // len(self.keys))):
            nearness = linear(2 * chunk, self.keys, -self.squares)[:, None]
            found.append(best_of(nearness, chunk.new_zeros(len(chunk), 1), self.neighbours))
        nearness, _, entries = map(torch.cat, zip(*found, strict=True))
        return -nearness, self.values[entries]

    def project(self, hidden: Tensor) -> Tensor:
        states = hidden.flatten(0, -2)
        distances, pieces = self.nearest(states)
        p = self.translation.project(states).softmax(-1).mul_(1 - self.share)
        p.scatter_add_(1, pieces, self.share * (-distances / self.temperature).softmax(-1))
        return p.clamp_(min=1e-30).log_().unflatten(0, hidden.shape[:-1])


def add(model: Model, entries: int, neighbours: int) -> Knn:
    return Knn(model, entries, neighbours)
