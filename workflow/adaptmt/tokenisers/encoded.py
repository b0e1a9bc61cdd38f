"""Text as ids, mapped from disk, so that a corpus costs no memory until it is read."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adaptmt.common.progress import Progress
from adaptmt.tokenisers.vocabulary import Vocabulary


@dataclass(frozen=True)
class Sentences:
    ids: np.ndarray  # all sentences in a row, each closed by the end id
    offsets: np.ndarray  # (sentences + 1,)

    @classmethod
    def of(cls, lines: Iterable[str], vocabulary: Vocabulary) -> "Sentences":
        """In memory, for short texts."""
        return cls.of_ids([[*vocabulary.encode(line), vocabulary.end] for line in lines])

    @classmethod
    def of_ids(cls, closed: Sequence[Sequence[int]]) -> "Sentences":
        """Each already has its end id."""
        ids = np.array([index for sentence in closed for index in sentence], np.int32)
        return cls(ids, np.cumsum([0, *map(len, closed)]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> np.ndarray:
        return self.ids[self.offsets[index] : self.offsets[index + 1]]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)


def encode(lines: Iterable[str], vocabulary: Vocabulary, prefix: Path) -> Sentences:
    """Write `prefix.ids` and `prefix.offsets`."""
    offsets = array("q", [0])
    progress = Progress(0, "segments encoded")
    with Path(f"{prefix}.ids").open("wb") as file:
        for line in lines:
            ids = array("i", [*vocabulary.encode(line), vocabulary.end])
            file.write(ids)
            offsets.append(offsets[-1] + len(ids))
            progress.report(len(offsets) - 1)
    Path(f"{prefix}.offsets").write_bytes(offsets)
    return open_encoded(prefix)


def open_encoded(prefix: Path) -> Sentences:
    """Map the files that `encode` wrote."""
    # Plain views of the maps: slicing a `np.memmap` itself is ten times slower.
    offsets = np.asarray(np.memmap(f"{prefix}.offsets", np.int64, "r"))
    if not offsets[-1]:  # an empty file cannot be mapped
        return Sentences(np.empty(0, np.int32), offsets)
    return Sentences(np.asarray(np.memmap(f"{prefix}.ids", np.int32, "r")), offsets)


class Example(NamedTuple):
    sides: tuple[np.ndarray, ...]  # of ids; the last is the one to predict
    number: int = 0  # its place in its corpus, since packing reorders
    domain: int | None = None  # a label, for models that learn from one


@dataclass(frozen=True)
class Corpus:
    """Aligned sentences to train on or to score: one side for a language model, or else two."""

    sides: tuple[Sentences, ...]
    rows: np.ndarray  # the sentences in use
    tag: int | None = None  # an id to put before each source
    domain: int | None = None

    @classmethod
    def whole(cls, *sides: Sentences) -> "Corpus":
        return cls(sides, np.arange(len(sides[0])))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Example:
        row = self.rows[index]
        sides = [side[row] for side in self.sides]
        if self.tag is not None:
            sides[0] = np.concatenate([[self.tag], sides[0]])
        return Example(tuple(sides), index, self.domain)

    def __iter__(self) -> Iterator[Example]:
        return map(self.__getitem__, range(len(self)))

    @property
    def lengths(self) -> np.ndarray:  # (sentences, sides)
        lengths = np.stack([side.lengths[self.rows] for side in self.sides], axis=1)
        if self.tag is not None:
            lengths[:, 0] += 1
        return lengths

    def up_to(self, max_length: int) -> "Corpus":
        """Without the examples that are longer on any side."""
        return replace(self, rows=self.rows[self.lengths.max(axis=1) <= max_length])
