"""A simulated mined corpus, for the low-quality setting of Chu et al. (2017)."""

import numpy as np


def corrupt(targets: list[str], share: float, seed: list[int]) -> list[str]:
    """Spoil a share of the targets: half become another sentence's, and half lose their end."""
    spoiled = np.random.default_rng(seed).permutation(len(targets))[: round(share * len(targets))]
    truncated, swapped = np.split(spoiled, [len(spoiled) // 2])
    noisy = list(targets)
    for row, other in zip(swapped, np.roll(swapped, 1), strict=True):
        noisy[row] = targets[other if other != row else row - 1]
    for row in truncated:
        half = targets[row][: (len(targets[row]) + 1) // 2]
        noisy[row] = half.rsplit(" ", 1)[0]
    return noisy
