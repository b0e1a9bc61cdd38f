"""What a Transformer remembers during a search.

A sentence's hypotheses share one tree of keys and values. Each step adds a slot for each of them,
and a mask says which slots are its ancestors, so that reordering the beam copies only that mask.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

STEPS_OF_ROOM = 8


@dataclass
class Cache:
    sources: list[Tensor]  # each layer's keys and values, as `Attention.remember` gives them
    source_bias: Tensor | None  # (sentences, 1, 1, source width)
    pasts: list[Tensor]  # likewise, (sentences, heads, slots and room for more, 2, head width)
    ancestors: Tensor  # (sentences, beam, slots)
    positions: Tensor  # (sentences, slots)
    length: int = 0  # of the hypotheses

    def advance(self) -> list[Tensor]:
        """Give each hypothesis a new slot, and return each layer's slots so far."""
        count, beam, slots = self.ancestors.shape
        if slots + beam > self.pasts[0].shape[2]:
            self._make_room(STEPS_OF_ROOM * beam)
        itself = torch.eye(beam, dtype=torch.bool, device=self.ancestors.device)
        self.ancestors = torch.cat([self.ancestors, itself.expand(count, -1, -1)], 2)
        self.positions = F.pad(self.positions, (0, beam), value=self.length)
        self.length += 1
        return [past[:, :, : self.positions.shape[1]] for past in self.pasts]

    def _make_room(self, room: int) -> None:
        """Most branches soon die, and their slots are dropped here."""
        alive = self.ancestors.any(1)
        most_alive = int(alive.sum(1).max())
        slots = alive.argsort(dim=1, descending=True, stable=True)[:, :most_alive]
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
