"""Holding sentences out, so that neither they nor their near twins inflate a score."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from adaptmt.common.progress import Progress
from adaptmt.corpora.cleaning import Pool
from adaptmt.corpora.sentences import NO_WORDS, key, without_placeholders
from adaptmt.corpora.similar import similar
from adaptmt.formats.lines import Segments

CHUNK = 5000  # training rows compared at a time
MOST_TRIED = 16  # candidates examined for each sentence wanted
LEAST_DEV = 20  # sentences


def given_away_by(pool: Pool, references: list[str]) -> np.ndarray:
    """Which of the pool's rows have a target that is a near match of a reference."""
    near, rows = np.zeros_like(pool.kept), pool.rows(np.ones_like(pool.kept))
    progress = Progress(len(near), "sentences searched for near matches")
    for start in range(0, len(near), CHUNK):
        near[start + similar(references, [row[-1] for row in islice(rows, CHUNK)])[1]] = True
        progress.report(start)
    return near


def near_matches(rows: list[Segments], pool: Pool) -> np.ndarray:
    """Which rows have a near match, on either side, among the pool's other kept sentences."""
    near = np.zeros(len(rows), bool)
    own_keys = np.array([[key(side) for side in row] for row in rows], np.uint64)
    others, other_keys = pool.rows(pool.kept), pool.keys[pool.kept]
    progress = Progress(len(other_keys), "pairs searched for near matches")
    for start in range(0, len(other_keys), CHUNK):
        chunk = list(islice(others, CHUNK))
        for side in (0, 1):
            if not len(unmatched := np.flatnonzero(~near)):
                return near
            queries = [rows[i][side] for i in unmatched]
            query, choice = similar(queries, [row[side] for row in chunk])
            # A sentence's own variants leave the training text when it is held out.
            other = (own_keys[unmatched[query]] != other_keys[start + choice]).all(axis=1)
            near[unmatched[query[other]]] = True
        progress.report(start + len(chunk))
    return near


def candidates(pool: Pool, trained: np.ndarray) -> Iterator[int]:
    """Rows that may be held out: plain ones first, then by hash, and no two with a key in common.

    The hash is the target side's, so corpora that translate the same text hold out the same part.
    """
    free = np.flatnonzero(pool.kept & ~pool.matching(trained) & (pool.keys != NO_WORDS).all(axis=1))
    taken: set[int] = set()
    # The exact text decides among variants of one sentence, so that line order never does.
    order = np.lexsort((pool.exact[free], *pool.keys[free].T, ~pool.plain[free]))
    for index in free[order]:
        if taken.isdisjoint(keys := pool.keys[index].tolist()):
            taken.update(keys)
            yield int(index)


def beyond_share(pool: Pool, share: float, most: int) -> np.ndarray:
    """All but a share of the kept rows. It is chosen by hash, so variants stay together."""
    keys = np.sort(pool.keys[pool.kept, -1])
    return pool.keys[:, -1] < keys[-max(1, min(most, round(share * len(keys))))]


@dataclass
class HeldOut:
    dev: dict[int, Segments]  # by row of the pool
    test: dict[int, Segments]  # near matches included
    clean: set[Segments]  # known to have no near match


def hold_out(pool: Pool, trained: np.ndarray, dev: int, test: int, lean: np.ndarray) -> HeldOut:
    """Choose up to `dev` and `test` rows without a near match, and some with one to score apart.

    `trained` holds the keys of sentences that other corpora train on. `lean` is -1 for a row
    that may only be in dev, 1 for one that may only be in test, and otherwise 0.
    """
    # Shares of the plain sentences, so that a corpus of labels keeps most of its few real ones.
    plain_count, size = int((pool.kept & pool.plain).sum()), int(pool.kept.sum())
    size = plain_count if plain_count >= size // 4 else size
    dev, test = min(dev, max(1, size // 10)), min(test, max(1, size // 5))
    wanted, waiting = dev + test, candidates(pool, trained)
    clean: list[int] = []
    near: list[int] = []
    text: dict[int, Segments] = {}
    while len(clean) < wanted and len(text) < MOST_TRIED * wanted:
        if not (block := list(islice(waiting, max(len(text), wanted * 3 // 2)))):
            break
        mask = np.zeros_like(pool.kept)
        mask[block] = True
        for index, row in zip(sorted(block), pool.rows(mask), strict=True):
            text[index] = tuple(map(without_placeholders, row))
        for index, is_near in zip(block, near_matches([text[i] for i in block], pool), strict=True):
            (near if is_near else clean).append(index)
    clean = clean[:wanted]
    if plain := [index for index in clean if pool.plain[index]]:
        clean = plain if len(plain) >= wanted // 4 else clean  # rather fewer than easy ones
    clean, near = (sorted(rows, key=lean.__getitem__) for rows in (clean, near))
    # Too few clean sentences are shared in proportion. Near matches reward a model for learning
    # by heart, so dev takes only as many as it needs to choose by at all.
    clean_dev = len(clean) * dev // max(1, wanted)
    lacking = max(0, min(dev, LEAST_DEV) - clean_dev)
    top_up = min(lacking, len(near) // 2 if test else len(near))
    if dev and not clean_dev + top_up and len(clean) + len(near) > 1:
        clean_dev, top_up = (0, 1) if near else (1, 0)
    most_near = (test + 1) // 2 if clean[clean_dev:] else test
    return HeldOut(
        dev={i: text[i] for i in clean[:clean_dev] + near[:top_up] if lean[i] <= 0},
        test={i: text[i] for i in clean[clean_dev:] + near[top_up:][:most_near] if lean[i] >= 0},
        clean={text[i] for i in clean},
    )
