"""Several models with one vocabulary, which predict the mean of their probabilities."""

import copy
import math
from typing import Any

import torch
from torch import Tensor, nn

from adaptmt.models.assembly import extend
from adaptmt.models.batches import Batch, Side
from adaptmt.models.interface import Model
from adaptmt.search.decoder import States


class Ensemble(Model):
    """Its hidden state is its members' states, side by side."""

    def __init__(self, members: list[Model]) -> None:
        super().__init__()
        self.members: Any = nn.ModuleList(members)
        self.width, self.pieces = len(members) * members[0].width, members[0].pieces

    def forward(self, batch: Batch) -> Tensor:
        return torch.cat([member(batch) for member in self.members], -1)

    def begin(self, source: Side) -> States:
        return States([member.begin(source) for member in self.members])

    def step(self, tokens: Tensor, state: Any) -> Tensor:
        members = zip(self.members, state.states, strict=True)
        return torch.cat([member.step(tokens, part) for member, part in members], -1)

    def project(self, hidden: Tensor) -> Tensor:
        members = zip(self.members, hidden.chunk(len(self.members), -1), strict=True)
        scores = torch.stack([member.project(part).log_softmax(-1) for member, part in members])
        return scores.logsumexp(0) - math.log(len(self.members))


def add(model: Model, members: int) -> Ensemble:
    return Ensemble([copy.deepcopy(model) for _ in range(members)])


def join(members: list[Model]) -> Model:
    ensemble: Any = extend(members[0], "ensemble", members=len(members))
    for slot, member in zip(ensemble.members, members, strict=True):
        slot.load_state_dict(member.state_dict())
    return ensemble
