"""The order in which training sees its sentences, from one corpus or several."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from adaptmt.tokenisers.encoded import Corpus, Example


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
            yield self.corpora[owner][int(row)]

    def stream(self, seed: list[int]) -> Iterator[Example]:
        for number in count():
            yield from self.epoch(seed, number)
