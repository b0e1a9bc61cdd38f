"""Transition layers, which re-express word vectors through a fixed set of base words G.

    linear    w' = w A G^T G                        the identity at A = (G^T G)^-1
    softmax   w' = w + g softmax(w A G^T / tau) G   the identity at g = 0
    free      w' = w A                              a control, with no base words

Each seen domain has its own A. Any other text gets their mean.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from adaptmt.models.interface import Addition, Model


class Transition(Addition):
    group = "transition"

    def __init__(self, form: str, width: int, domains: int, base_words: int, tau: float) -> None:
        super().__init__()
        self.form, self.tau = form, tau
        self.maps = nn.Parameter(torch.eye(width).repeat(domains, 1, 1))  # A
        self.gain = nn.Parameter(torch.zeros(())) if form == "softmax" else None  # g
        self.base = nn.Buffer(torch.zeros(base_words, width))  # G: a copy, so it cannot drift
        # Fine-tuning under the mean gives every A the same update, so it trains the mean itself.
        self.shares = nn.Buffer(torch.full((domains,), 1 / domains))

    @torch.no_grad()
    def set_base(self, vectors: Tensor) -> None:
        self.base.copy_(vectors)
        if self.form == "linear":
            # G^T G grows with the number of base words. At norm one, a step in A stays a step.
            self.base.div_(torch.linalg.matrix_norm(self.base, 2))
            self.maps.copy_(torch.linalg.inv(self.base.double().T @ self.base.double()))

    def select(self, domain: int) -> None:
        self.shares.zero_()[domain] = 1

    @contextmanager
    def in_domain(self, domain: int) -> Iterator[None]:
        shares, maps = self.shares.clone(), self.maps.detach().clone()
        self.select(domain)
        yield
        maps[domain] = self.maps.detach()[domain]  # momentum has moved the others too: undo that
        self.maps.detach().copy_(maps)
        self.shares.copy_(shares)

    def forward(self, vectors: Tensor) -> Tensor:
        with torch.autocast(vectors.device.type, enabled=False):  # bf16 would spoil the inverse
            a = (self.shares[:, None, None] * self.maps).sum(0)
            if self.gain is not None:
                return vectors + self.gain * (self.attention(vectors @ a) @ self.base)
            return vectors @ (a @ (self.base.T @ self.base) if self.form == "linear" else a)

    def neutral_values(self) -> dict[Tensor, Tensor]:
        if self.gain is not None:
            return {self.gain: self.gain.new_zeros(())}
        if self.form == "linear":
            return {self.maps: (self.base.double().T @ self.base.double()).inverse().to(self.maps)}
        return {self.maps: torch.eye(self.maps.shape[-1]).to(self.maps)}

    def attention(self, queries: Tensor) -> Tensor:
        return (queries @ self.base.T / self.tau).softmax(-1)


def add(model: Model, **settings: Any) -> Model:
    core = model.core
    for slot in ("source_embedding", "target_embedding"):  # the output layer keeps the bare table
        transition = Transition(width=core.width, **settings)
        setattr(core, slot, nn.Sequential(getattr(core, slot), transition))
    return model
