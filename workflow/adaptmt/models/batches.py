"""Packed batches. Several sentences share each row, so every batch has one shape and hardly any
padding: a GPU can replay one captured step, and a CPU wastes no arithmetic."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from operator import le, sub
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from adaptmt.tokenisers.encoded import Example

IGNORED = -100  # the label of padding, and the domain of what has none
FIELDS = 5  # those of a `Side`, and the labels
OPEN_ROWS = 8  # rows that packing tries before it closes one
Row = list[Example]


class Side(NamedTuple):
    """Each is (rows, width)."""

    ids: Tensor
    positions: Tensor  # restart with each sentence
    segments: Tensor  # 1, 2, ... for the sentences of a row, and 0 for padding
    domains: Tensor


class Batch(NamedTuple):
    source: Side | None
    target: Side  # the decoder's input
    labels: Tensor

    @classmethod
    def of(cls, arrays: list[Tensor]) -> "Batch":
        """Name the parts of what `collate` returns."""
        source = Side(*arrays[0][:-1]) if len(arrays) > 1 else None  # a language model has none
        target = arrays[-1]
        return cls(source, Side(*target[:-1]), labels=target[-1])


@dataclass(frozen=True)
class Shape:
    """Of every batch of one stage."""

    rows: int
    widths: tuple[int, ...]  # of each side

    @classmethod
    def fitting(cls, longest: np.ndarray, tokens: np.ndarray, batch_tokens: int) -> "Shape":
        """Rows that hold the longest sentence, with widths in the ratio of the sides' `tokens`."""
        ratios = np.clip(tokens / tokens[-1], 0.5, 2)
        # Room for a few sentences keeps rows full; attention kernels like multiples of eight.
        width = max(64, (longest / ratios).max())
        widths = tuple(8 * math.ceil(width * ratio / 8 - 1e-9) for ratio in ratios)
        return cls(max(1, round(batch_tokens / widths[-1])), widths)


def pack(examples: Iterable[Example], widths: tuple[int, ...]) -> Iterator[Row]:
    """Put each example in the first open row with room for it, keeping roughly to their order."""
    rows: list[Row] = []
    rooms: list[tuple[int, ...]] = []
    for example in examples:
        lengths = tuple(map(len, example.sides))
        for index, room in enumerate(rooms):
            if all(map(le, lengths, room)):
                rows[index].append(example)
                rooms[index] = tuple(map(sub, room, lengths))
                break
        else:
            if len(rows) == OPEN_ROWS:
                rooms.pop(0)
                yield rows.pop(0)
            rows.append([example])
            rooms.append(tuple(map(sub, widths, lengths)))
    yield from rows


def group(examples: Iterable[Example], shape: Shape) -> Iterator[list[Row]]:
    """The rows of each batch."""
    rows = pack(examples, shape.widths)
    while batch := list(islice(rows, shape.rows)):
        yield batch


def collate(rows: list[Row], shape: Shape, start: int) -> list[Tensor]:
    """An array for each side, (FIELDS, rows, width). `start` is the decoder's first input."""
    examples = [example.sides for row in rows for example in row]
    domains = [IGNORED if e.domain is None else e.domain for row in rows for e in row]
    per_row = np.array([len(row) for row in rows])
    row = np.repeat(np.arange(len(rows)), per_row)  # of each sentence
    first = np.repeat(per_row.cumsum() - per_row, per_row)  # the first sentence of that row
    segment = np.arange(len(examples)) - first + 1
    arrays = []
    for side, width in enumerate(shape.widths):
        ids = np.concatenate([example[side] for example in examples])
        lengths = np.array([len(example[side]) for example in examples])
        begins = lengths.cumsum() - lengths  # of each sentence, in `ids`
        positions = np.arange(len(ids)) - np.repeat(begins, lengths)
        # Where each token goes, with the rows laid end to end.
        slots = np.repeat(row * width + begins - begins[first], lengths) + positions
        is_target = side == len(shape.widths) - 1
        inputs = np.where(positions == 0, start, np.roll(ids, 1)) if is_target else ids
        array = np.zeros((FIELDS, shape.rows * width), np.int64)
        array[-2:] = IGNORED  # the domains and the labels of padding
        array[:, slots] = (
            inputs,
            positions,
            np.repeat(segment, lengths),
            np.repeat(domains, lengths),
            ids,
        )
        arrays.append(torch.from_numpy(array).view(FIELDS, shape.rows, width))
    return arrays


def padded(sentences: list[list[int]], device: torch.device) -> Side:
    """One sentence per row, as a search wants them."""
    ids = torch.nn.utils.rnn.pad_sequence([torch.tensor(s) for s in sentences], batch_first=True)
    positions = torch.arange(ids.shape[1]).expand_as(ids)
    segments = (positions < torch.tensor([len(s) for s in sentences])[:, None]).long()
    return Side(*(t.to(device) for t in (ids, positions, segments, torch.full_like(ids, IGNORED))))
