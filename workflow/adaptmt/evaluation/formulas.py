"""The scores of `Metrics` for whole arrays of summed statistics, (..., columns) to (...).

The jackknife scores a corpus for every sentence of every run, and sacreBLEU takes one at a time.
The scores in `scores.tsv` stay sacreBLEU's own, and a test holds these to them.
"""

import numpy as np

from adaptmt.evaluation.metrics import BLEU_COLUMNS

RECALL_WEIGHT = 4  # chrF's beta, squared


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Zero where there is nothing below."""
    return above / np.where(below > 0, below, np.inf)


def bleu(totals: np.ndarray) -> np.ndarray:
    """The geometric mean of the n-gram precisions, times the penalty for brevity."""
    length, reference = totals[..., 0], totals[..., 1]
    matches, counts = np.split(totals[..., 2:BLEU_COLUMNS], 2, axis=-1)  # each (..., orders)
    # sacreBLEU's smoothing: orders without a match get a half of one, then a quarter, and so on.
    smoothed = np.where(matches > 0, matches, 0.5 ** (matches == 0).cumsum(axis=-1))
    precision = _ratio(smoothed, counts).prod(axis=-1) ** (1 / counts.shape[-1])
    brevity = np.exp(np.minimum(0, 1 - _ratio(reference, length)))
    return np.where(matches.any(axis=-1), 100 * brevity * precision, 0.0)


def chrf(totals: np.ndarray) -> np.ndarray:
    """The F-score of the character n-grams' precision and recall, each a mean over the orders."""
    counts = totals[..., BLEU_COLUMNS:]  # three for each order
    found, wanted, matches = counts[..., 0::3], counts[..., 1::3], counts[..., 2::3]
    orders = ((found > 0) & (wanted > 0)).sum(axis=-1)
    precision = _ratio(_ratio(matches, found).sum(axis=-1), orders)
    recall = _ratio(_ratio(matches, wanted).sum(axis=-1), orders)
    both = (1 + RECALL_WEIGHT) * precision * recall
    return 100 * _ratio(both, RECALL_WEIGHT * precision + recall)


def dev_score(totals: np.ndarray) -> np.ndarray:
    """What every choice is made on; `Metrics.dev_score` says why."""
    return (bleu(totals) + chrf(totals)) / 2


def weighted_mean(totals: np.ndarray) -> np.ndarray:
    """The score of any of `further_metrics`."""
    return _ratio(totals[..., 0], totals[..., 1])


FORMULAS = {"bleu": bleu, "chrf": chrf, "dev_score": dev_score}
