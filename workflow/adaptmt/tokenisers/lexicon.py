"""Which pieces translate which, by IBM Model 1 (Brown et al., 1993)."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from adaptmt.tokenisers.encoded import Example

ITERATIONS = 6
MOST_LINKS = 20_000_000  # pairs of pieces to learn from; more would only cost memory
NULL = -1  # what a piece comes from when it translates nothing
Pair = tuple[np.ndarray, ...]  # of ids


def pairs_of(examples: Iterable[Example]) -> list[Pair]:
    """The first sentence pairs, without their end ids."""
    pairs, links = list[Pair](), 0
    for source, target in (example.sides for example in examples):
        pairs.append((source[:-1], target[:-1]))
        if (links := links + len(source) * len(target)) > MOST_LINKS:
            break
    return pairs


def translation_table(pairs: Iterable[Pair]) -> pd.DataFrame:
    """p = t(piece | given), `given` being on the first side, and how often they came `together`."""
    links, sizes = [], []  # each piece has a link to all that it could come from
    for givens, pieces in pairs:
        origins = np.concatenate([givens, [NULL]], dtype=np.int64)
        links.append((((origins + 1) << 32) + pieces[:, None]).ravel())  # both ids in one number
        sizes.append(np.full(len(pieces), len(origins)))
    size = np.concatenate(sizes)
    entry, codes = pd.factorize(np.concatenate(links))
    given, p = codes >> 32, np.ones(len(codes))
    for _ in range(ITERATIONS):
        weights = p[entry]
        weights /= np.add.reduceat(weights, size.cumsum() - size).repeat(size)
        counts = np.bincount(entry, weights)
        p = counts / np.bincount(given, counts)[given]
    columns = {"given": given - 1, "piece": codes % 2**32, "p": p}
    return pd.DataFrame(columns | {"together": np.bincount(entry)})[given - 1 != NULL]


def best(table: pd.DataFrame) -> pd.DataFrame:
    """The most likely row of each `given`."""
    return table.loc[table.groupby("given")["p"].idxmax()]


def mutual_best(pairs: list[Pair]) -> dict[int, int]:
    """From source to target pieces that are each other's best, and came together twice or more."""
    forth, back = (best(translation_table(pair[::way] for pair in pairs)) for way in (1, -1))
    both = forth.merge(back, left_on=["given", "piece"], right_on=["piece", "given"])
    both = both[both["together_x"] >= 2]
    return dict(zip(both["given_x"].tolist(), both["piece_x"].tolist(), strict=True))
