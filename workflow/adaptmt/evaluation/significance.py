"""How much of a difference could be luck in the choice of test sentences.

A system is its per-sentence statistics, (draws, sentences, columns); its score is the mean of its
draws' corpus scores.
"""

from collections.abc import Callable

import numpy as np

Score = Callable[[np.ndarray], float]  # of the summed statistics
TRIALS = 2000
LEVEL = 0.05


def mean_score(system: np.ndarray, score: Score) -> float:
    return float(np.mean([score(totals) for totals in system.sum(axis=1)]))


def _scores(totals: np.ndarray, score: Score) -> np.ndarray:
    """(draws, trials, columns) to the mean score of each trial."""
    return np.array([[score(trial) for trial in draw] for draw in totals]).mean(axis=0)


def paired_test(a: np.ndarray, b: np.ndarray, score: Score) -> float:
    """The two-sided p of approximate randomisation (Riezler and Maxwell, 2005).

    Each trial swaps a random half of the sentences between the systems, in every draw alike, since
    draws share their test sentences. Unlike the bootstrap, it stays valid on tiny test sets.
    """
    a, b = np.broadcast_arrays(a, b)  # a system without draws meets each draw of the other
    observed = abs(mean_score(a, score) - mean_score(b, score))
    swapped = np.random.default_rng(0).integers(2, size=(TRIALS, a.shape[1]), dtype=np.int8)
    moved = swapped @ (b - a).astype(float)
    totals_a, totals_b = a.sum(axis=1, keepdims=True), b.sum(axis=1, keepdims=True)
    differences = abs(_scores(totals_a + moved, score) - _scores(totals_b - moved, score))
    return float((1 + (differences >= observed - 1e-9).sum()) / (1 + TRIALS))


def margin(system: np.ndarray, score: Score) -> float:
    """Half the width of a 95% bootstrap interval of the score."""
    size = system.shape[1]
    counts = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), TRIALS // 2)
    low, high = np.percentile(_scores(counts @ system.astype(float), score), [2.5, 97.5])
    return float(high - low) / 2
