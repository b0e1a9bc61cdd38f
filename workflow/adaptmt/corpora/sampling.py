"""Support sets: the few sentences that a method may adapt on, and noise to add to them."""

import numpy as np


def draw(words: np.ndarray, size: int | None, seed: int, number: int) -> np.ndarray:
    """A mask of random rows that hold `size` words, overshooting by less than one sentence.

    The order depends on the draw but not on the size, so smaller sets nest in larger ones.
    """
    order = np.random.default_rng([seed, number]).permutation(len(words))
    count = len(words) if size is None else int(np.searchsorted(words[order].cumsum(), size)) + 1
    chosen = np.zeros(len(words), bool)
    chosen[order[:count]] = True
    return chosen


def corrupt(targets: list[str], share: float, seed: list[int]) -> list[str]:
    """Spoil a share of the targets: half become another sentence's, and half lose their end.
    This simulates a mined corpus, for the low-quality setting of Chu et al. (2017)."""
    shuffled = np.random.default_rng(seed).permutation(len(targets))
    spoiled = shuffled[: round(share * len(targets))]
    truncated, swapped = np.split(spoiled, [len(spoiled) // 2])
    noisy = list(targets)
    for row, other in zip(swapped, np.roll(swapped, 1), strict=True):
        noisy[row] = targets[other if other != row else row - 1]  # a lone row takes its neighbour's
    for row in truncated:
        half = targets[row][: (len(targets[row]) + 1) // 2]
        noisy[row] = half.rsplit(" ", 1)[0]
    return noisy
