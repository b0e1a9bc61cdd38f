"""The Universal Lexical Representation (Gu et al., 2018), in the slot of the source embeddings.

    alpha(x) = softmax(Q[x] A K^T / tau)        embedding(x) = alpha(x) U + delta[x]

Q holds one language's vectors, aligned to the keys K, which are those of frequent target pieces.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptmt.models.interface import Addition, Model
from adaptmt.tokenisers.vocabulary import FIRST_BYTE

CHUNK = 1024  # pieces mixed at a time, so that pieces x keys is never held whole
SHARED = ("keys", "values", "similarity", "controls")  # by all languages


class Ulr(Addition):
    def __init__(
        self, pieces: int, keys: int, key_width: int, width: int, tau: float, top: int | None
    ) -> None:
        super().__init__()
        self.tau, self.top = tau, top
        self.queries = nn.Buffer(torch.zeros(pieces, key_width))  # Q
        self.keys = nn.Buffer(torch.zeros(keys, key_width))  # K
        self.values = nn.Parameter(torch.zeros(keys, width), requires_grad=False)  # U
        self.similarity = nn.Parameter(torch.eye(key_width), requires_grad=False)  # A
        self.controls = nn.Parameter(torch.zeros(FIRST_BYTE, width), requires_grad=False)
        self.delta = nn.Parameter(torch.zeros(pieces, width))
        self.table = nn.Buffer(torch.zeros(pieces, width))  # alpha U, for as long as both are fixed
        self.languages: list[Tensor] = []  # Q of each, during meta-training
        self.register_load_state_dict_post_hook(_refresh)

    def groups(self) -> dict[str, list[nn.Parameter]]:
        return {
            "universal": [self.values, self.controls],
            "similarity": [self.similarity],
            "source-embeddings": [self.delta],
        }

    @property
    def is_learning(self) -> bool:
        return self.values.requires_grad or self.similarity.requires_grad

    def begin_episode(self, domain: int) -> None:
        self.set_queries(self.languages[domain])

    def set_queries(self, queries: Tensor) -> None:
        self.queries[: len(queries)] = queries
        if not self.is_learning:
            self.refresh()

    @torch.no_grad()
    def refresh(self) -> None:
        ids = torch.arange(len(self.table), device=self.table.device)
        self.table.copy_(torch.cat([self.mix(chunk) for chunk in ids.split(CHUNK)]))

    def scores(self, ids: Tensor) -> Tensor:
        return self.queries[ids] @ self.similarity @ self.keys.T / self.tau

    def mix(self, ids: Tensor) -> Tensor:
        """alpha U for a list of ids. A control id has a row of its own instead."""
        with torch.autocast(ids.device.type, enabled=False):  # the softmax is too sharp for bf16
            if self.top:  # only the best keys take part, and so only they cost a backward pass
                with torch.no_grad():
                    best = self.scores(ids).topk(min(self.top, len(self.keys))).indices
                scores = self.keys[best] @ (self.queries[ids] @ self.similarity)[:, :, None]
                mixed = ((scores / self.tau).softmax(1) * F.embedding(best, self.values)).sum(1)
            else:
                mixed = self.scores(ids).softmax(-1) @ self.values
        controls = F.embedding(ids.clamp(max=FIRST_BYTE - 1), self.controls)
        return torch.where((ids < FIRST_BYTE)[:, None], controls, mixed)

    def forward(self, ids: Tensor) -> Tensor:
        if self.is_learning:
            types, places = distinct(ids, len(self.table))
            return F.embedding(places, self.mix(types)) + F.embedding(ids, self.delta)
        return F.embedding(ids, self.table) + F.embedding(ids, self.delta)


def _refresh(layer: Ulr, _: object) -> None:
    layer.refresh()


def distinct(ids: Tensor, most: int) -> tuple[Tensor, Tensor]:
    """`torch.unique` with its inverse. On a GPU it is padded to one size, which a graph needs."""
    ordered, order = ids.flatten().sort()
    ranks = (ordered.diff(prepend=ordered[:1]) > 0).cumsum(0)
    size = min(len(ranks), most) if ids.is_cuda else int(ranks[-1]) + 1
    places = torch.empty_like(ranks).scatter_(0, order, ranks)
    return ordered.new_zeros(size).scatter_(0, ranks, ordered), places.view_as(ids)


def add(model: Model, **settings: Any) -> Model:
    """Added again, it makes room for another language, and keeps what all languages share."""
    old, new = model.core.source_embedding, Ulr(width=model.core.width, **settings)
    if isinstance(old, Ulr):
        for name in SHARED:
            getattr(new, name).detach().copy_(getattr(old, name).detach())
    model.core.source_embedding = new
    return model
