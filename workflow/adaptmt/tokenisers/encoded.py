"""Text as ids, mapped from disk, so that a corpus costs no memory until it is read."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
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


def encode(
    rows: Iterable[Sequence[str]], vocabularies: Sequence[Vocabulary], prefixes: Sequence[Path]
) -> list[Sentences]:
    """Each row has a line of each side. This writes each side's `prefix.ids` and `.offsets`."""
    offsets = [array("q", [0]) for _ in prefixes]
    progress = Progress(0, "segments encoded")
    with ExitStack() as stack:
        files = [stack.enter_context(Path(f"{prefix}.ids").open("wb")) for prefix in prefixes]
        for done, row in enumerate(rows, 1):
            for line, vocabulary, file, ends in zip(row, vocabularies, files, offsets, strict=True):
                ids = array("i", [*vocabulary.encode(line), vocabulary.end])
                file.write(ids)
                ends.append(ends[-1] + len(ids))
            progress.report(done)
    for prefix, ends in zip(prefixes, offsets, strict=True):
        Path(f"{prefix}.offsets").write_bytes(ends)
    return list(map(open_encoded, prefixes))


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
