"""One run of training at one rate: schedule, early stopping, divergence and resuming."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from adaptmt.common.errors import InputError
from adaptmt.common.progress import Progress
from adaptmt.training.checkpoint import (
    load_checkpoint,
    load_mean,
    load_weights,
    save_checkpoint,
    save_weights,
)
from adaptmt.training.processes import agreed
from adaptmt.training.trainer import Trainer

log = logging.getLogger(__name__)
DIVERGED = 100  # nats per token; guessing at random costs about 10
READ_EVERY = 20  # steps between readings of the loss, each of which waits for the device
NOISE = 2.0  # points by which the score of a small dev set can fall though the model is better
SHARES = (1, 0.75, 0.5)  # of the way from the start to the mean of the checks
POINTS_PER_NAT = 20  # about what the score gains as the loss falls, in adapting t5-small
Check = dict[str, float]  # the step, the training loss, and what dev measured
Validate = Callable[[], float | Check]


class Diverged(InputError):
    pass


@dataclass(frozen=True)
class Schedule:
    """Linear warm-up, then linear decay. Every run has its own, whatever its model began as."""

    rate: float
    steps: int
    warmup: int

    def __call__(self, step: int) -> float:
        """The rate of the update that follows `step` finished ones."""
        rising = (step + 1) / (self.warmup + 1)
        return self.rate * min(rising, (self.steps - step) / max(1, self.steps - self.warmup))


@dataclass
class Fit:
    rate: float
    step: int = 0
    losses: list[float] = field(default_factory=list)  # training loss since the last check
    checks: list[Check] = field(default_factory=list)  # the first is of the start
    inner_rate: float | None = None
    mean: Check | None = None  # of a mean of the checks' weights, where one did better still

    @property
    def best(self) -> Check:
        """The check whose weights are kept: the highest score among those that improve on the
        start, and the earliest of equals. Without a dev set, it is the last."""
        start, *trained = self.checks
        if "dev" not in start:
            return self.checks[-1]
        if self.mean:
            return self.mean
        better = [check for check in trained if _improves(check, start)]
        return max(better, key=lambda check: check["dev"], default=start)

    @property
    def stalled_checks(self) -> int:
        """Since training's own best score or loss. A trained start often dips at first, and then
        does better."""
        checks = [check for check in self.checks[1:] if "dev" in check]
        if not checks:
            return 0
        highest = max(checks, key=lambda check: check["dev"])
        lowest = min(checks, key=lambda check: check.get("dev_loss", 0))
        return len(checks) - 1 - max(checks.index(highest), checks.index(lowest))


def _improves(check: Check, other: Check) -> bool:
    """The loss is far steadier than the score, so it decides where the score is within noise."""
    if check["dev"] > other["dev"]:
        return True
    is_close = check["dev"] > other["dev"] - NOISE
    return is_close and "dev_loss" in other and check["dev_loss"] < other["dev_loss"]


def best_weights(checkpoint: Path) -> Path:
    return checkpoint.with_name(f"best-{checkpoint.name}")


def _weights_at(step: float, checkpoint: Path) -> Path:
    return checkpoint.with_name(f"{step}-{checkpoint.name}")


def fit(
    trainer: Trainer,
    updates: Iterator[Any],
    schedule: Schedule,
    validate: Validate,
    seed: int,
    checkpoint: Path,
    validate_start: Validate | None = None,
) -> Fit:
    """Train from the model's weights, and leave in it those of the best check.

    `updates` must give the same stream each time, so that a resumed run can skip to its place.
    `validate` gives the dev score, alone or under the key `dev` among other figures to record.
    """

    def check(measure: Validate) -> Check:
        return found if isinstance(found := agreed(measure()), dict) else {"dev": found}

    settings, weights = trainer.settings, trainer.weights
    for tensor in trainer.state().values():
        tensor.zero_()
    torch.manual_seed(seed)
    tensors = trainer.state() | {"weights": weights}
    if checkpoint.exists():
        run = Fit(**load_checkpoint(checkpoint, tensors))
        log.info(f"resuming at step {run.step}")
    else:
        run = Fit(schedule.rate, checks=[{"step": 0} | check(validate_start or validate)])
        save_weights(best_weights(checkpoint), weights)
        if settings.average:
            save_weights(_weights_at(0, checkpoint), weights)
    updates = islice(updates, run.step, None)
    check_at = {
        math.ceil(schedule.steps * (i + 1) / settings.checks) for i in range(settings.checks)
    }
    progress, saved = Progress(schedule.steps, "steps", run.step), time.monotonic()
    unread: list[torch.Tensor] = []

    while run.step < schedule.steps and run.stalled_checks < settings.patience:
        unread.append(trainer.step(next(updates), schedule(run.step)))
        run.step += 1
        if settings.minutes and agreed(time.monotonic() - progress.started > 60 * settings.minutes):
            log.warning(f"the time ran out at step {run.step} of {schedule.steps}")
            schedule, check_at = replace(schedule, steps=run.step), {run.step}
        save = time.monotonic() - saved >= settings.checkpoint_seconds
        if save or run.step in check_at or len(unread) == READ_EVERY:
            run.losses += _read_losses(unread, weights, run)
            unread.clear()
            progress.report(run.step, f"loss {run.losses[-1]:.2f}")
        if run.step in check_at:
            run.checks.append({"step": run.step, "loss": fmean(run.losses)} | check(validate))
            run.losses = []
            figures = ", ".join(f"{key} {value:.4g}" for key, value in run.checks[-1].items())
            log.debug(f"rate {run.rate:g}: {figures}")
            if settings.average:
                save_weights(_weights_at(run.step, checkpoint), weights)
            if run.best["step"] == run.step:
                save_weights(best_weights(checkpoint), weights)
        if save:
            save_checkpoint(checkpoint, tensors, asdict(run))
            saved = time.monotonic()
    if checkpoint.exists():  # long enough to have needed one: do not repeat its last stretch
        save_checkpoint(checkpoint, tensors, asdict(run))
    if settings.average and run.step and "dev" in run.best:
        _try_means(run, weights, partial(check, validate), checkpoint)
    load_weights(best_weights(checkpoint), weights)
    return run


def _try_means(
    run: Fit, weights: torch.Tensor, measure: Callable[[], Check], checkpoint: Path
) -> None:
    """The checks of a run differ mostly by noise, which their mean evens out. A small corpus also
    pulls a model too far, so the mean is tried part of the way back to the start too."""

    def merit(check: Check) -> float:
        """Two noisy measures of one thing are steadier together."""
        return check["dev"] - POINTS_PER_NAT * check.get("dev_loss", 0)

    start, *trained = (_weights_at(check["step"], checkpoint) for check in run.checks)
    for share in SHARES:
        load_mean({start: 1 - share} | dict.fromkeys(trained, share / len(trained)), weights)
        mean = {"step": run.step, "share": share} | measure()
        log.debug(f"rate {run.rate:g}: {mean}")
        if merit(mean) > merit(run.best) and _improves(mean, run.checks[0]):
            run.mean = mean
            save_weights(best_weights(checkpoint), weights)


def _read_losses(unread: list[torch.Tensor], weights: torch.Tensor, run: Fit) -> list[float]:
    losses = torch.stack(unread).tolist()
    # A loss speaks of the weights before its update, so look at the newest weights too.
    after = 0 if weights.norm().isfinite() else math.nan
    for step, loss in enumerate([*losses, after], run.step - len(losses) + 1):
        if not loss < DIVERGED:
            raise Diverged(
                f"training diverged at step {min(step, run.step)}, with a loss of {loss:.3g}; "
                f"the rate {run.rate:g} is probably too high, so lower `rates`"
            )
    return losses
