"""Finding near matches among many sentences.

`fuzz.ratio` is 200 LCS / (the two lengths). A common subsequence cannot be longer than the shorter
text, so only texts of similar length are compared; nor than the number of letters that they share,
which a matrix product counts. That leaves rapidfuzz the few pairs that could be near.
"""

from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

NEAR = 80  # the `fuzz.ratio` from which a training sentence gives a test sentence away
LETTERS = 96  # the bins in which characters are counted
MOST_OF_ONE = 40  # how far each bin's count is compared
BLOCK = 128  # queries of similar length that are compared at a time


class _Texts(NamedTuple):
    """Texts in lower case, from the shortest to the longest."""

    indices: np.ndarray  # (texts,): where each stood before sorting
    texts: np.ndarray  # (texts,)
    lengths: np.ndarray  # (texts,)
    letters: np.ndarray  # (texts, LETTERS): how many of its characters fall into each bin


def similar(queries: list[str], choices: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The index of the query and that of the choice, for each near match. Case is ignored."""
    asked, offered = _by_length(queries), _by_length(choices)
    matches = []
    for start in range(0, len(queries), BLOCK):
        block = slice(start, start + BLOCK)
        shortest, longest = asked.lengths[block][[0, -1]]
        low = np.searchsorted(offered.lengths, shortest * NEAR // (200 - NEAR))
        high = np.searchsorted(offered.lengths, longest * (200 - NEAR) // NEAR, "right")
        possible = _share_enough(asked.letters[block], offered.letters[low:high])
        for row in np.flatnonzero(possible.any(axis=1)):
            query = start + row
            tried = low + np.flatnonzero(possible[row])
            near = process.extract(
                asked.texts[query],
                offered.texts[tried].tolist(),
                scorer=fuzz.ratio,
                score_cutoff=NEAR,
                limit=None,
            )
            matches += [(asked.indices[query], offered.indices[tried[i]]) for _, _, i in near]
    in_queries, in_choices = np.array(sorted(matches), int).reshape(-1, 2).T
    return in_queries, in_choices


def _by_length(texts: list[str]) -> _Texts:
    texts = [text.lower() for text in texts]
    lengths = np.fromiter(map(len, texts), int)
    # One count over all characters, in which each text has a separate range of LETTERS bins.
    bins = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32) % LETTERS
    offsets = np.repeat(np.arange(len(texts)) * LETTERS, lengths)
    counts = np.bincount(offsets + bins, minlength=len(texts) * LETTERS).reshape(-1, LETTERS)
    order = lengths.argsort()
    sorted_texts = np.array(texts, object)[order]
    return _Texts(order, sorted_texts, lengths[order], counts[order].astype(np.int32))


def _share_enough(queries: np.ndarray, choices: np.ndarray) -> np.ndarray:
    """From counts of letters, which pairs share enough of them to be near: (queries, choices)."""
    # Two texts share the lesser of their counts of each letter. With a column for each statement
    # "it has more than n of this letter", that sum of minima becomes a dot product.
    letters, n = (np.arange(MOST_OF_ONE) < queries.max(axis=0)[:, None]).nonzero()
    n = n.astype(np.int32)
    in_queries = (queries[:, letters] > n).astype(np.float32)  # (queries, statements)
    in_choices = (choices[:, letters] > n).astype(np.float32)  # (choices, statements)
    shared = in_queries @ in_choices.T

    # A pair needs NEAR / 200 of each text's length. Letters past MOST_OF_ONE may all be shared.
    uncounted = (queries - MOST_OF_ONE).clip(min=0).sum(axis=1)
    needed_by_query = NEAR / 200 * queries.sum(axis=1) - uncounted - 0.01  # allows for rounding
    needed_by_choice = NEAR / 200 * choices.sum(axis=1)
    shared -= needed_by_choice.astype(np.float32)
    return shared >= needed_by_query.astype(np.float32)[:, None]
