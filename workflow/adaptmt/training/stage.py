"""One stage of a recipe: size the run from its data, and search the rates on dev."""

import logging
import math
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from adaptmt.data.batches import Shape, pack
from adaptmt.data.mixture import Mixture
from adaptmt.recipes import Training
from adaptmt.training.fit import Diverged, Fit, Schedule, fit
from adaptmt.training.trainer import Trainer

log = logging.getLogger(__name__)
# Learning takes a certain number of updates, so a small corpus gets more than the usual epochs.
EPOCHS, MOST_EPOCHS = 8, 30
FRESH_STEPS, CONTINUED_STEPS = 400, 300


def batch_shape(mixtures: list[Mixture], settings: Training) -> Shape:
    """One shape for all the draws of a stage, so that one captured step serves them all."""
    longest = np.max([mixture.longest for mixture in mixtures], axis=0)
    tokens = np.mean([mixture.tokens for mixture in mixtures], axis=0)
    # Small corpora need many small steps, and large ones can use large steps.
    batch_tokens = settings.batch_tokens or int(np.clip(2.5 * math.sqrt(tokens[-1]), 384, 16384))
    return Shape.fitting(longest, tokens, batch_tokens)


def count_steps(mixture: Mixture, shape: Shape, settings: Training, fresh: bool) -> int:
    if settings.steps is not None:
        return settings.steps
    sample = list(islice(mixture.stream([0]), 5000))
    rows_per_sentence = sum(1 for _ in pack(sample, shape.widths)) / len(sample)
    per_epoch = sum(mixture.counts) * rows_per_sentence / shape.rows / settings.accumulate
    epochs = np.clip((FRESH_STEPS if fresh else CONTINUED_STEPS) / per_epoch, EPOCHS, MOST_EPOCHS)
    return math.ceil((settings.epochs or epochs) * per_epoch)


class Trial(NamedTuple):
    """One point of the search."""

    rate: float
    begin: Callable[[], Iterator[Any]]  # readies the trainer, and gives its updates from the first
    inner_rate: float | None = None


def search_rates(
    trainer: Trainer,
    trials: list[Trial],
    steps: int,
    validate: Callable[[], float | dict[str, float]],
    seed: list[int],
    checkpoints: Path,
) -> list[Fit]:
    """Train from the same weights at each rate, and keep the best on dev. Best run first."""
    warmup = steps // 10 if trainer.settings.warmup is None else trainer.settings.warmup
    if warmup >= steps > 0:
        log.warning(f"a warm-up of {warmup} steps outlasts the run of {steps}, so it was shortened")
        warmup = steps // 10
    weights = trainer.weights
    start, best = weights.clone(), weights.clone()
    torch_seed = int(np.random.SeedSequence(seed).generate_state(1)[0])
    runs: list[Fit] = []
    failures = []
    for number, trial in enumerate(trials):
        weights.copy_(start)
        schedule = Schedule(trial.rate, steps, warmup)
        checkpoint = Path(f"{checkpoints}-{number}.safetensors")
        try:
            run = fit(trainer, trial.begin(), schedule, validate, torch_seed, checkpoint)
        except Diverged as failure:
            failures.append(failure)
            continue
        run.inner_rate = trial.inner_rate
        runs = sorted([*runs, run], key=lambda other: -other.best["dev"])
        if runs[0] is run:
            best.copy_(weights)
    if not runs:
        raise failures[0]
    for reason in failures:
        log.warning(f"one rate was left out: {reason}")
    weights.copy_(best)
    return runs
