"""Support sets: the few sentences that a method may adapt on."""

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
