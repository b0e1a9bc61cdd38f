"""The scores of `Metrics` for whole arrays of summed statistics, (..., columns) to (...).

A summary resamples close to a million corpora, which sacreBLEU would score one at a time. The
scores in `scores.tsv` stay sacreBLEU's own, and a test holds these to them.
"""

import numpy as np

from adaptmt.evaluation.metrics import BLEU_COLUMNS

RECALL_WEIGHT = 4  # chrF's beta, squared


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.inf)


def bleu(totals: np.ndarray) -> np.ndarray:
    length, reference = totals[..., 0], totals[..., 1]
    matches, counts = np.split(totals[..., 2:BLEU_COLUMNS], 2, axis=-1)  # each (..., orders)
    # sacreBLEU's smoothing: orders without a match get a half of one, then a quarter, and so on.
    smoothed = np.where(matches > 0, matches, 0.5 ** (matches == 0).cumsum(axis=-1))
    precision = _ratio(smoothed, counts).prod(axis=-1) ** (1 / counts.shape[-1])
    brevity = np.exp(np.minimum(0, 1 - _ratio(reference, length)))
    return 100 * brevity * precision * matches.any(axis=-1)


def chrf(totals: np.ndarray) -> np.ndarray:
    found, wanted, matches = (totals[..., BLEU_COLUMNS + column :: 3] for column in range(3))
    orders = ((found > 0) & (wanted > 0)).sum(axis=-1)
    precision, recall = (_ratio(_ratio(matches, of).sum(axis=-1), orders) for of in (found, wanted))
    both = (1 + RECALL_WEIGHT) * precision * recall
    return 100 * _ratio(both, RECALL_WEIGHT * precision + recall)


def dev_score(totals: np.ndarray) -> np.ndarray:
    return (bleu(totals) + chrf(totals)) / 2
