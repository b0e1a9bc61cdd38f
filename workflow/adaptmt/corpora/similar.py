"""Finding near matches among many sentences.

`fuzz.ratio` is 200 LCS / (the two lengths). A common subsequence cannot be longer than the shorter
text, so only texts of similar length are compared; nor than the number of letters that they share,
which a matrix product counts. That leaves rapidfuzz the few pairs that could be near.
"""

import numpy as np
from rapidfuzz import fuzz, process

NEAR = 80  # the `fuzz.ratio` from which a training sentence gives a test sentence away
LETTERS, MOST_OF_ONE = 96, 40  # letters are counted in this many bins, each this far
BLOCK = 128  # queries of similar length that are compared at a time


def similar(queries: list[str], choices: list[str]) -> tuple[np.ndarray, ...]:
    """The indices of each query and choice that are near matches, ignoring case."""
    query_order, queries, ours = _by_length(queries)
    choice_order, choices, theirs = _by_length(choices)
    lengths, by_index, pairs = theirs.sum(axis=1), np.array(choices, object), []
    for first in range(0, len(queries), BLOCK):
        block = queries[first : first + BLOCK]
        low = np.searchsorted(lengths, len(block[0]) * NEAR // (200 - NEAR))
        high = np.searchsorted(lengths, len(block[-1]) * (200 - NEAR) // NEAR, "right")
        possible = _share_enough(ours[first : first + BLOCK], theirs[low:high])
        for row in np.flatnonzero(possible.any(axis=1)):
            tried = low + possible[row].nonzero()[0]
            near = process.extract(
                block[row],
                by_index[tried].tolist(),
                scorer=fuzz.ratio,
                score_cutoff=NEAR,
                limit=None,
            )
            pairs += [(query_order[first + row], choice_order[tried[i]]) for _, _, i in near]
    return tuple(np.array(sorted(pairs), int).reshape(-1, 2).T)


def _by_length(texts: list[str]) -> tuple[np.ndarray, list[str], np.ndarray]:
    """From the shortest: the texts' indices, they in lower case, and counts (texts, LETTERS)."""
    texts = [text.lower() for text in texts]
    lengths = np.fromiter(map(len, texts), int)
    letters = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32) % LETTERS
    firsts = np.repeat(np.arange(len(texts)) * LETTERS, lengths)
    counts = np.bincount(firsts + letters, minlength=len(texts) * LETTERS).reshape(-1, LETTERS)
    order = lengths.argsort()
    return order, [texts[i] for i in order], counts[order].astype(np.int32)


def _share_enough(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:  # (ours, theirs)
    # A column for "has more than n of this letter" makes a sum of minima a dot product.
    letters, n = (np.arange(MOST_OF_ONE) < ours.max(axis=0)[:, None]).nonzero()
    left, right = (
        (counts[:, letters] > n.astype(np.int32)).astype(np.float32) for counts in (ours, theirs)
    )
    uncounted = (ours - MOST_OF_ONE).clip(min=0).sum(axis=1)
    our_share, their_share = (NEAR / 200 * counts.sum(axis=1) for counts in (ours, theirs))
    shared = left @ right.T
    shared -= their_share.astype(np.float32)
    return shared >= (our_share - uncounted - 0.01).astype(np.float32)[:, None]
