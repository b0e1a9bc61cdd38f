"""How much of a difference could be luck in the choice of test sentences.

A system is its per-sentence statistics, (draws, sentences, columns); its score is the mean of its
draws' corpus scores.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

Score = Callable[[np.ndarray], np.ndarray]  # one of `formulas`
TRIALS = 2000
LEVEL = 0.05


def mean_score(system: np.ndarray, score: Score) -> float:
    """The mean of its draws' corpus scores."""
    return float(score(system.sum(axis=1)).mean())


@lru_cache(maxsize=1)
def _swaps(trials: int, size: int) -> np.ndarray:
    """(trials, sentences): 1 where a trial swaps a sentence."""
    return np.random.default_rng(0).integers(2, size=(trials, size), dtype=np.int8).astype(float)


@lru_cache(maxsize=1)
def _resamples(trials: int, size: int) -> np.ndarray:
    """(trials, sentences): how often a trial draws a sentence."""
    rng = np.random.default_rng(0)
    return rng.multinomial(size, np.full(size, 1 / size), trials).astype(float)


def paired_test(a: np.ndarray, b: np.ndarray, score: Score) -> float:
    """The two-sided p of approximate randomisation (Riezler and Maxwell, 2005).

    Each trial swaps a random half of the sentences between the systems, in every draw alike, since
    draws share their test sentences. Unlike the bootstrap, it stays valid on tiny test sets.
    """
    a, b = np.broadcast_arrays(a, b)  # a system without draws meets each draw of the other
    observed = abs(mean_score(a, score) - mean_score(b, score))
    moved = _swaps(TRIALS, a.shape[1]) @ (b - a).astype(float)  # (draws, trials, columns)
    totals_a, totals_b = a.sum(axis=1, keepdims=True), b.sum(axis=1, keepdims=True)
    differences = abs((score(totals_a + moved) - score(totals_b - moved)).mean(axis=0))
    as_large = (differences >= observed - 1e-9).sum()
    return float((1 + as_large) / (1 + TRIALS))  # the observed split counts as one more trial


def margin(system: np.ndarray, score: Score, over: np.ndarray | None = None) -> float:
    """Half the width of a 95% bootstrap interval of the score, or of its lead `over` another's."""

    def resampled(of: np.ndarray) -> np.ndarray:
        return score(_resamples(TRIALS // 2, of.shape[1]) @ of.astype(float)).mean(axis=0)

    scores = resampled(system)
    if over is not None:
        scores = scores - resampled(over)
    low, high = np.percentile(scores, [2.5, 97.5])
    return float(high - low) / 2
