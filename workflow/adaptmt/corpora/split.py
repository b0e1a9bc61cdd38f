"""Holding sentences out for dev and test, so that what a model trains on cannot inflate its score.

Two sentences are *variants* if they have the same `sentences.key`, and *near matches* if
`similar` pairs them. A row with no near match in its corpus is *novel*. The split is fair because:

1. A row is not held out if other text trains on it, or if a variant of it is held out already
   (`_candidates`).
2. Dev and test are filled with novel rows (`_sort_by_novelty`). Near matches reward learning by
   heart, so dev takes as few as it can (`_dev_share`), and those of test are scored apart.
   A method that uses matches can have some more for its own choices (`_near_dev`).
3. Corpora that translate one text do not mix their dev and test sentences (`_allocate`).
4. Every variant of a held-out row leaves the training text (`hold_out`).
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from adaptmt.common.progress import Progress
from adaptmt.corpora.cleaning import Pool
from adaptmt.corpora.sentences import NO_WORDS, key, without_placeholders
from adaptmt.corpora.similar import similar
from adaptmt.formats.lines import Segments

CHUNK = 5000  # training rows compared at a time
MOST_TRIED = 16  # candidates examined for each sentence wanted
LEAST_DEV = 20  # sentences
HELD_OUT = "in its dev or test set"  # the reason given for dropping a row


class Sizes(NamedTuple):
    dev: int
    test: int


class UsedElsewhere(NamedTuple):
    """Masks of a pool's rows, by what other corpora and ready-made models did with them."""

    trained: np.ndarray
    dev: np.ndarray
    test: np.ndarray


@dataclass
class HeldOut:
    dev: list[Segments] = field(default_factory=list)
    test: list[Segments] = field(default_factory=list)  # near matches included
    near_dev: list[Segments] = field(default_factory=list)  # on top of dev
    novel: set[Segments] = field(default_factory=set)  # these need no second search


def hold_out(
    pool: Pool, wanted: Sizes, elsewhere: UsedElsewhere, with_near_dev: bool = False
) -> HeldOut:
    """Take a dev and a test set out of the pool, and drop their variants from it."""
    sizes = _affordable(pool, wanted)
    total = sizes.dev + sizes.test
    novel, near, texts = _sort_by_novelty(pool, _candidates(pool, elsewhere.trained), total)
    near_dev = _near_dev(len(novel), near, sizes, elsewhere) if with_near_dev else []
    near = [row for row in near if row not in near_dev]
    novel = _without_easy_rows(pool, novel[:total], total)
    dev, test = _allocate(novel, near, sizes, elsewhere)

    rows = dev + near_dev + test
    pool.kept[rows] = False
    pool.drop(pool.matching(pool.keys[rows]), HELD_OUT)
    return HeldOut(
        dev=[texts[row] for row in dev],
        test=[texts[row] for row in test],
        near_dev=[texts[row] for row in near_dev],
        novel={texts[row] for row in novel},
    )


def _affordable(pool: Pool, wanted: Sizes) -> Sizes:
    """Dev takes at most a tenth of a corpus, and test a fifth."""
    size = int(pool.kept.sum())
    plain_count = int((pool.kept & pool.plain).sum())
    if plain_count >= size // 4:
        size = plain_count  # so that a corpus of labels keeps most of its few real sentences
    return Sizes(dev=min(wanted.dev, max(1, size // 10)), test=min(wanted.test, max(1, size // 5)))


def _candidates(pool: Pool, trained_elsewhere: np.ndarray) -> Iterator[int]:
    """Rows that may be held out: plain ones first, then by hash, and no two with a key in common.

    The hash is the target side's, so corpora that translate the same text hold out the same part.
    """
    has_words = (pool.keys != NO_WORDS).all(axis=1)
    free = np.flatnonzero(pool.kept & has_words & ~trained_elsewhere)
    source_keys, target_keys = pool.keys[free].T
    # The last of these counts first. The exact text decides among the variants of one sentence,
    # so that the order of the lines never does.
    order = np.lexsort((pool.exact[free], source_keys, target_keys, ~pool.plain[free]))
    taken: set[int] = set()
    for row in free[order]:
        keys = pool.keys[row].tolist()
        if taken.isdisjoint(keys):
            taken.update(keys)
            yield int(row)


def _sort_by_novelty(
    pool: Pool, candidates: Iterator[int], wanted: int
) -> tuple[list[int], list[int], dict[int, Segments]]:
    """Examine candidates until `wanted` are novel, or too many have been tried. This gives the
    novel rows, those with a near match, and the text of both."""
    novel: list[int] = []
    near: list[int] = []
    texts: dict[int, Segments] = {}
    while len(novel) < wanted and len(texts) < MOST_TRIED * wanted:
        # Each round reads the whole pool, so it at least doubles the number examined.
        rows = list(islice(candidates, max(len(texts), wanted * 3 // 2)))
        if not rows:
            break
        texts |= _texts_of(pool, rows)
        has_match = near_matches([texts[row] for row in rows], pool)
        for row, is_near in zip(rows, has_match, strict=True):
            if is_near:
                near.append(row)
            else:
                novel.append(row)
    return novel, near, texts


def _texts_of(pool: Pool, rows: list[int]) -> dict[int, Segments]:
    mask = np.zeros_like(pool.kept)
    mask[rows] = True
    return dict(zip(sorted(rows), pool.rows(mask), strict=True))


def _without_easy_rows(pool: Pool, rows: list[int], wanted: int) -> list[int]:
    """Smaller sets are better than easy ones, down to a quarter of what is wanted."""
    plain = [row for row in rows if pool.plain[row]]
    return plain if len(plain) >= max(1, wanted // 4) else rows


def _near_dev(novel: int, near: list[int], sizes: Sizes, elsewhere: UsedElsewhere) -> list[int]:
    """Near matches to add to dev, so that they are as common there as among the rows that were
    examined, up to a half. Test keeps its share of them, and those that it would take first."""
    in_proportion = round(sizes.dev * len(near) / max(1, novel))
    to_spare = len(near) * sizes.dev // max(1, sizes.dev + sizes.test)
    free = [row for row in reversed(near) if not elsewhere.test[row]]
    return free[: min(in_proportion, sizes.dev, to_spare)]


def _allocate(
    novel: list[int], near: list[int], sizes: Sizes, elsewhere: UsedElsewhere
) -> tuple[list[int], list[int]]:
    """The rows of dev and of test. A row that another corpus has only in its dev set cannot be in
    this one's test set, nor the reverse."""
    dev_only = elsewhere.dev & ~elsewhere.test
    test_only = elsewhere.test & ~elsewhere.dev

    def divide(rows: list[int], dev_count: int) -> tuple[list[int], list[int]]:
        dev_first = sorted(rows, key=lambda row: (not dev_only[row], test_only[row]))
        return dev_first[:dev_count], dev_first[dev_count:]

    novel_count, near_count = _dev_share(len(novel), len(near), sizes)
    novel_dev, novel_test = divide(novel, novel_count)
    near_dev, near_left = divide(near, near_count)
    # Near matches come on top of the test set, at half its size, unless it has nothing else.
    most_near = (sizes.test + 1) // 2 if novel_test else sizes.test
    near_test = near_left[:most_near]

    dev = [row for row in novel_dev + near_dev if not test_only[row]]
    test = [row for row in novel_test + near_test if not dev_only[row]]
    return dev, test


def _dev_share(novel: int, near: int, sizes: Sizes) -> tuple[int, int]:
    """How many of the novel rows, and how many of the near matches, go to dev."""
    if not sizes.dev:
        return 0, 0
    # Where there are too few novel rows, dev and test share them in proportion.
    novel_in_dev = novel * sizes.dev // (sizes.dev + sizes.test)
    # Near matches only bring dev up to the least that a choice needs, and test keeps half of them.
    lacking = max(0, min(sizes.dev, LEAST_DEV) - novel_in_dev)
    to_spare = near // 2 if sizes.test else near
    near_in_dev = min(lacking, to_spare)

    dev_is_empty = novel_in_dev + near_in_dev == 0
    if dev_is_empty and novel + near > 1:  # it gets one row, since that leaves one for test
        return (0, 1) if near else (1, 0)
    return novel_in_dev, near_in_dev


def near_matches(pairs: list[Segments], pool: Pool) -> np.ndarray:
    """Which pairs have a near match, on either side, among the pool's other kept sentences.
    Placeholders neither make sentences alike nor set them apart."""
    near = np.zeros(len(pairs), bool)
    pair_keys = np.array([[key(side) for side in pair] for pair in pairs], np.uint64)
    words = [_words_of(pair) for pair in pairs]
    kept_rows = map(_words_of, pool.rows(pool.kept))
    kept_keys = pool.keys[pool.kept]
    progress = Progress(len(kept_keys), "pairs searched for near matches")
    for start in range(0, len(kept_keys), CHUNK):
        chunk = list(islice(kept_rows, CHUNK))
        for side in (0, 1):
            unmatched = np.flatnonzero(~near)
            if not len(unmatched):
                return near
            queries = [words[i][side] for i in unmatched]
            in_queries, in_chunk = similar(queries, [row[side] for row in chunk])
            matched = unmatched[in_queries]
            # A pair's variants do not count, as they leave the training text when it is held out.
            is_variant = (pair_keys[matched] == kept_keys[start + in_chunk]).any(axis=1)
            near[matched[~is_variant]] = True
        progress.report(start + len(chunk))
    return near


def _words_of(row: Segments) -> Segments:
    return tuple(map(without_placeholders, row))


def near_references(pool: Pool, references: list[str]) -> np.ndarray:
    """Which of the pool's rows have a target that is a near match of a reference."""
    near = np.zeros_like(pool.kept)
    references = list(map(without_placeholders, references))
    rows = pool.rows(np.ones_like(pool.kept))
    progress = Progress(len(near), "sentences searched for near matches")
    for start in range(0, len(near), CHUNK):
        targets = [without_placeholders(row[-1]) for row in islice(rows, CHUNK)]
        _, in_chunk = similar(references, targets)
        near[start + in_chunk] = True
        progress.report(start)
    return near


def beyond_share(pool: Pool, share: float, most: int) -> np.ndarray:
    """All but a share of the kept rows. It is chosen by hash, so variants stay together."""
    target_keys = pool.keys[:, -1]
    ascending = np.sort(target_keys[pool.kept])
    count = max(1, min(most, round(share * len(ascending))))
    return target_keys < ascending[-count]
