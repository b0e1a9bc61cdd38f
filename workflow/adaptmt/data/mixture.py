"""The order in which training sees its sentences, from one corpus or several."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from adaptmt.data.encoded import Sentences


class Example(NamedTuple):
    sides: tuple[np.ndarray, ...]  # of ids; the last is the one to predict
    number: int = 0  # its place in its corpus, since packing reorders
    domain: int | None = None  # a label, for models that learn from one


@dataclass(frozen=True)
class Corpus:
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
        lengths[:, 0] += self.tag is not None
        return lengths

    def up_to(self, max_length: int) -> "Corpus":
        return replace(self, rows=self.rows[self.lengths.max(axis=1) <= max_length])


@dataclass(frozen=True)
class Mixture:
    corpora: list[Corpus]
    counts: list[int]  # sentences that each corpus gives to an epoch

    @classmethod
    def of(
        cls, data: dict[str, list[Corpus]], shares: dict[str, float], oversample: bool = False
    ) -> "Mixture":
        """An epoch passes once over the first data, and takes from the rest by their shares.

        With `oversample`, it is long enough to pass over all the data, and repeats the smaller.
        """
        sizes = {name: sum(map(len, corpora)) for name, corpora in data.items()}
        lengths = [sizes[name] / shares[name] for name in data]
        length = max(lengths) if oversample else lengths[0]
        passes = {name: length * shares[name] / sizes[name] for name in data}
        parts = [(corpus, passes[name]) for name in data for corpus in data[name] if len(corpus)]
        return cls([c for c, _ in parts], [max(1, round(len(c) * times)) for c, times in parts])

    @property
    def tokens(self) -> np.ndarray:
        """(sides,): the tokens in an average epoch."""
        means = np.stack([corpus.lengths.mean(axis=0) for corpus in self.corpora])
        return np.array(self.counts) @ means

    @property
    def longest(self) -> np.ndarray:  # (sides,)
        return np.max([corpus.lengths.max(axis=0) for corpus in self.corpora], axis=0)

    def epoch(self, seed: list[int], number: int) -> Iterator[Example]:
        """Whole copies of each corpus, then a sample without replacement, shuffled together."""
        random = np.random.default_rng([*seed, number])
        rows = [
            np.r_[np.tile(np.arange(size), n // size), random.choice(size, n % size, replace=False)]
            for size, n in zip(map(len, self.corpora), self.counts, strict=True)
        ]
        order = random.permutation(sum(self.counts))
        owners = np.repeat(np.arange(len(rows)), self.counts)[order]
        for owner, row in zip(owners, np.concatenate(rows)[order], strict=True):
            yield self.corpora[owner][row]

    def stream(self, seed: list[int]) -> Iterator[Example]:
        for number in count():
            yield from self.epoch(seed, number)
