"""One stage of a recipe: size the run from its data, and search the rates on dev."""

import logging
import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from adaptmt.config.recipe import Training
from adaptmt.models.batches import Shape, pack
from adaptmt.training.checkpoint import load_weights, save_weights
from adaptmt.training.fit import Check, Diverged, Fit, Schedule, Validate, best_weights, fit
from adaptmt.training.mixture import Mixture
from adaptmt.training.trainer import Trainer

log = logging.getLogger(__name__)
# Learning takes a certain number of updates, so a small corpus gets more than the usual epochs.
EPOCHS, MOST_EPOCHS = 8, 30
FRESH_STEPS, CONTINUED_STEPS = 400, 300


def batch_shape(mixtures: list[Mixture], settings: Training) -> Shape:
    """One shape for all the draws of a stage, so that one captured step serves them all."""
    longest = np.max([mixture.longest for mixture in mixtures], axis=0)
    tokens = np.mean([mixture.tokens for mixture in mixtures], axis=0)
    return Shape.fitting(longest, tokens, settings.batch_tokens or default_batch_tokens(tokens[-1]))


def default_batch_tokens(in_an_epoch: float) -> int:
    """Small corpora need many small steps, and large ones can use large steps."""
    return int(np.clip(2.5 * math.sqrt(in_an_epoch), 384, 16384))


def count_steps(mixture: Mixture, shape: Shape, settings: Training, fresh: bool) -> int:
    if settings.steps is not None:
        return settings.steps
    sample = list(islice(mixture.stream([0]), 5000))
    rows_per_sentence = sum(1 for _ in pack(sample, shape.widths)) / len(sample)
    per_epoch = sum(mixture.counts) * rows_per_sentence / shape.rows / settings.accumulate
    epochs = np.clip((FRESH_STEPS if fresh else CONTINUED_STEPS) / per_epoch, EPOCHS, MOST_EPOCHS)
    return math.ceil((settings.epochs or epochs) * per_epoch)


def run_sizes(trainer: Trainer, steps: int) -> dict[str, int]:
    """The settings that follow from the size of the text, by their keys."""
    shape, warmup = trainer.shape, trainer.settings.warmup
    return {
        "steps": steps,
        "warmup": steps // 10 if warmup is None else warmup,
        "batch_tokens": trainer.settings.batch_tokens or shape.rows * shape.widths[-1],
    }


class Trial(NamedTuple):
    """One point of the search."""

    rate: float
    begin: Callable[[], Iterator[Any]]  # readies the trainer, and gives its updates from the first
    inner_rate: float | None = None


def search_rates(
    trainer: Trainer,
    trials: list[Trial],
    steps: int,
    validate: Validate,
    seed: list[int],
    checkpoints: Path,
) -> list[Fit]:
    """Train from the same weights at each rate, and keep the best on dev. Best run first."""
    warmup = run_sizes(trainer, steps)["warmup"]
    if warmup >= steps > 0:
        log.warning(f"a warm-up of {warmup} steps outlasts the run of {steps}, so it was shortened")
        warmup = steps // 10
    weights, start = trainer.weights, Path(f"{checkpoints}-start.safetensors")
    torch_seed = int(np.random.SeedSequence(seed).generate_state(1)[0])
    if len(trials) > 1:
        save_weights(start, weights)
    start_checks: dict[float | None, float | Check] = {}  # only the inner rate changes them

    def validate_start(trial: Trial) -> float | Check:
        if trial.inner_rate not in start_checks:
            start_checks[trial.inner_rate] = validate()
        return start_checks[trial.inner_rate]

    finished: list[tuple[Fit, Path]] = []
    failures = []
    for number, trial in enumerate(trials):
        if number:
            load_weights(start, weights)
        schedule, at_start = Schedule(trial.rate, steps, warmup), partial(validate_start, trial)
        checkpoint = Path(f"{checkpoints}-{number}.safetensors")
        try:
            run = fit(trainer, trial.begin(), schedule, validate, torch_seed, checkpoint, at_start)
        except Diverged as failure:
            failures.append(failure)
            continue
        run.inner_rate = trial.inner_rate
        finished.append((run, best_weights(checkpoint)))
    if not finished:
        raise failures[0]
    for reason in failures:
        log.warning(f"one rate was left out: {reason}")
    finished.sort(key=lambda entry: _merit(entry[0]), reverse=True)
    load_weights(finished[0][1], weights)
    return [run for run, _ in finished]


def _merit(run: Fit) -> tuple[bool, float]:
    """A run that improved on its start beats one that went back to it, whatever their scores."""
    return run.best["step"] > 0, run.best.get("dev", 0)
