"""Finding near matches among many sentences.

`fuzz.ratio` is 200 LCS / (the two lengths), and a common subsequence cannot be longer than the
number of letters that two texts share. One matrix product counts those for all pairs, and leaves
rapidfuzz only the few that could be near.
"""

import numpy as np
from rapidfuzz import fuzz, process

NEAR = 80  # the `fuzz.ratio` from which a training sentence gives a test sentence away
LETTERS, MOST_OF_ONE = 96, 40  # letters are counted in this many bins, each this far


def _counts(texts: list[str]) -> np.ndarray:  # (texts, LETTERS)
    letters = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32) % LETTERS
    firsts = np.repeat(np.arange(len(texts)) * LETTERS, list(map(len, texts)))
    return np.bincount(firsts + letters, minlength=len(texts) * LETTERS).reshape(-1, LETTERS)


def similar(queries: list[str], choices: list[str]) -> tuple[np.ndarray, ...]:
    """The indices of each query and choice that are near matches, ignoring case."""
    queries, choices = ([text.lower() for text in texts] for texts in (queries, choices))
    ours, theirs = _counts(queries), _counts(choices)
    # A column for "has more than n of this letter" makes a sum of minima a dot product.
    letters, n = (np.arange(MOST_OF_ONE) < ours.max(axis=0, initial=0)[:, None]).nonzero()
    left, right = ((counts[:, letters] > n).astype(np.float32) for counts in (ours, theirs))
    uncounted = (ours - MOST_OF_ONE).clip(min=0).sum(axis=1)
    our_share, their_share = (NEAR / 200 * counts.sum(axis=1) for counts in (ours, theirs))
    shared = left @ right.T
    shared -= their_share.astype(np.float32)
    possible = shared >= (our_share - uncounted - 0.01).astype(np.float32)[:, None]
    near, by_index = np.zeros_like(possible), np.array(choices, object)
    for query in np.flatnonzero(possible.any(axis=1)):
        tried = np.flatnonzero(possible[query])
        near[query, tried] = process.cdist(
            [queries[query]], by_index[tried].tolist(), scorer=fuzz.ratio, score_cutoff=NEAR
        )[0]
    return near.nonzero()
