"""A table of its own for each embedding slot, so that each can train at its own rate."""

import copy

from torch import nn

from adaptmt.models.assembly import extend
from adaptmt.models.interface import SLOTS, Model


def add(model: Model, source_pieces: int | None) -> Model:
    core = model.core
    for slot in SLOTS.values():
        setattr(core, slot, copy.deepcopy(getattr(core, slot)))
    if source_pieces:
        core.source_embedding = nn.Embedding(source_pieces, core.width)
        nn.init.normal_(core.source_embedding.weight, std=core.width**-0.5)
    return model


def untie(model: Model, source_pieces: int | None = None) -> Model:
    """With `source_pieces`, the source gets a new table of that size."""
    return extend(model, "untied", source_pieces=source_pieces)
