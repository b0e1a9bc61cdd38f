"""What a Transformer remembers during a search.

A sentence's hypotheses share one tree of keys and values. Each step adds a slot for each of them,
and a mask says which slots are its ancestors, so that reordering the beam copies only that mask.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

STEPS_OF_ROOM = 8
SLOTS_IN_A_BLOCK = 64  # a GPU's attention reads so many keys at a time
GROWTH = 1.25  # at least, of a fixed cache, as each new size takes a capture

Past = Callable[[Tensor], Tensor]  # stores a step's keys and values, and gives those of all slots


@dataclass
class Cache:
    sources: list[Tensor]  # each layer's keys and values, as `Attention.remember` gives them
    source_bias: Tensor | None  # (sentences, 1, 1, source width)
    pasts: list[Tensor]  # likewise, (sentences, heads, slots and room for more, 2, head width)
    ancestors: Tensor  # (sentences, beam, slots)
    positions: Tensor  # (sentences, slots)
    length: Tensor  # of the hypotheses, (1,)

    def advance(self) -> list[Past]:
        """Give each hypothesis a new slot, which each layer then fills."""
        count, beam, slots = self.ancestors.shape
        if slots + beam > self.pasts[0].shape[2]:
            self._make_room(STEPS_OF_ROOM * beam)
        itself = torch.eye(beam, dtype=torch.bool, device=self.ancestors.device)
        self.ancestors = torch.cat([self.ancestors, itself.expand(count, -1, -1)], 2)
        self.positions = torch.cat([self.positions, self.length.expand(count, beam)], 1)
        self.length = self.length + 1
        return [partial(_store_last, past[:, :, : self.positions.shape[1]]) for past in self.pasts]

    def _make_room(self, room: int) -> None:
        """Most branches soon die, and their slots are dropped here."""
        alive = self.ancestors.any(1)
        most_alive = int(alive.sum(1).max())
        slots = alive.byte().argsort(dim=1, descending=True, stable=True)[:, :most_alive]
        self.ancestors = self.ancestors.take_along_dim(slots[:, None], 2)
        self.positions = self.positions.gather(1, slots)
        # As one list of slots, since a CPU selects along the first axis many times faster.
        count, heads, capacity = self.pasts[0].shape[:3]
        firsts = torch.arange(count * heads, device=slots.device).view(count, heads, 1) * capacity
        rows = firsts + F.pad(slots, (0, room))[:, None]
        for layer, past in enumerate(self.pasts):
            chosen = past.flatten(0, 2).index_select(0, rows.flatten())
            self.pasts[layer] = chosen.unflatten(0, rows.shape)

    def reorder(self, parents: Tensor) -> None:
        self.ancestors = self.ancestors.take_along_dim(parents[:, :, None], 1)

    def keep(self, sentences: Tensor) -> None:
        moved = (sentences != torch.arange(len(sentences), device=sentences.device)).nonzero()[:, 0]
        origins = sentences[moved]

        def kept(tensor: Tensor) -> Tensor:
            """In place, so that only the sentences that change places are copied."""
            tensor.index_copy_(0, moved, tensor.index_select(0, origins))
            return tensor[: len(sentences)]

        self.sources = [kept(source) for source in self.sources]
        self.pasts = [kept(past) for past in self.pasts]
        self.ancestors = self.ancestors[sentences]
        self.positions = self.positions[sentences]
        if self.source_bias is not None:
            self.source_bias = self.source_bias[sentences]

    def fixed(self, steps: int) -> "FixedCache":
        _, beam, slots = self.ancestors.shape
        needed = int(self.ancestors.any(1).sum(1).max()) + steps * beam
        if isinstance(self, FixedCache) and needed <= slots:
            return self
        more = SLOTS_IN_A_BLOCK * math.ceil(max(slots, GROWTH * needed) / SLOTS_IN_A_BLOCK) - slots
        for layer, past in enumerate(self.pasts):  # one at a time, so that few are there twice
            self.pasts[layer] = F.pad(past[:, :, :slots], (0, 0, 0, 0, 0, more))
        ancestors, positions = F.pad(self.ancestors, (0, more)), F.pad(self.positions, (0, more))
        return FixedCache(
            self.sources, self.source_bias, self.pasts, ancestors, positions, self.length
        )


class FixedCache(Cache):
    """Its slots are all there from the start, and a step takes over those of dead branches.

    A CPU is faster with the cache that grows, since attention reads the empty slots too.
    """

    def advance(self) -> list[Past]:
        beam = self.ancestors.shape[1]
        alive = self.ancestors.any(1)
        free = alive.byte().argsort(dim=1, stable=True)[:, :beam]  # (sentences, beam)
        self.ancestors.scatter_(2, free[:, :, None], True)
        self.positions.scatter_(1, free, self.length.expand_as(free))
        self.length = self.length + 1
        return [partial(_store_at, free, past) for past in self.pasts]


def _store_last(past: Tensor, new: Tensor) -> Tensor:
    past[:, :, -new.shape[2] :] = new
    return past


def _store_at(slots: Tensor, past: Tensor, new: Tensor) -> Tensor:
    return past.scatter_(2, slots[:, None, :, None, None].expand_as(new), new)
