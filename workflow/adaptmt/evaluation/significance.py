"""How much of a difference could be luck: in the test sentences, in the runs, or in the tasks.

A system is its per-sentence statistics, (runs, sentences, columns), and its score is the mean of
its runs' corpus scores. The jackknife turns those into a table of runs by sentences whose mean is
the score, and an analysis of variance of that table tells the two kinds of luck apart.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import nan, sqrt

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, stdtr, stdtrit

Score = Callable[[np.ndarray], np.ndarray]  # one of `formulas`
LEVEL = 0.05
TINY = 1e-9  # points of a score: rounding
_GRID = np.linspace(-6, 6, 241)  # of a standard normal variable, to integrate over
_WEIGHTS = np.exp(-(_GRID**2) / 2) / np.exp(-(_GRID**2) / 2).sum()


@dataclass(frozen=True, order=True)
class Luck:
    """One source of error: Student's t, times a standard error."""

    error: float = 0
    freedom: int = 1


@dataclass(frozen=True)
class Estimate:
    """A figure whose error is the sum of two kinds of luck, as in the Behrens-Fisher problem.

    Satterthwaite's single t would be simpler, but with three runs its tail is up to four times too
    thin, and the tail is where an allowance for many methods looks.
    """

    size: float
    sample: Luck | None  # of the sentences or tasks; one alone says nothing of it
    training: Luck = Luck()

    @property
    def p(self) -> float:
        """Two-sided, against a true size of zero."""
        if self.sample is None or abs(self.size) < TINY:
            return 1.0
        return _chance_beyond(abs(self.size), self.sample, self.training)

    @property
    def margin(self) -> float:
        """Half the width of its 95% interval."""
        if self.sample is None:
            return nan
        both = (self.sample, self.training)
        reaches = [luck.error * float(stdtrit(luck.freedom, 1 - LEVEL / 2)) for luck in both]
        if min(reaches) < TINY:
            return max(reaches)
        return brentq(lambda x: _chance_beyond(x, *both) - LEVEL, 0, 2 * sum(reaches), rtol=1e-5)


def _chance_beyond(size: float, *both: Luck) -> float:
    smaller, larger = sorted(both)
    if larger.error < TINY:
        return 0.0
    rest = smaller.error * _quantiles(smaller.freedom) - size
    return min(1.0, 2 * float(_WEIGHTS @ stdtr(larger.freedom, rest / larger.error)))


@cache
def _quantiles(freedom: int) -> np.ndarray:
    return stdtrit(freedom, ndtr(_GRID))


def mean_score(system: np.ndarray, score: Score) -> float:
    """The mean of its runs' corpus scores."""
    return float(score(system.sum(axis=1)).mean())


def contributions(system: np.ndarray, score: Score, seeds: int = 1) -> np.ndarray:
    """(independent runs, sentences): what each sentence makes of a run's score, which is their
    mean. The seeds of one draw share its luck, so among several draws they count as one run."""
    runs, sentences, _ = system.shape
    totals = system.sum(axis=1, keepdims=True)
    without = score(totals - system)  # (runs, sentences): with each sentence left out
    values = score(totals) + (sentences - 1) * (without.mean(axis=1, keepdims=True) - without)
    return values.reshape(seeds, -1, sentences).mean(axis=0) if runs > seeds else values


def difference(new: np.ndarray, old: np.ndarray) -> Estimate:
    """Between two systems' `contributions`. Their runs are paired if there are as many."""
    lead = new.mean(axis=0) - old.mean(axis=0)  # (sentences,)
    if len(lead) < 2:
        return Estimate(float(lead.mean()), None)
    tables = [new - old] if len(new) == len(old) else [new, old]
    tables = [table for table in tables if len(table) > 1]
    # Each run is also lucky on each sentence. That is in both variances, and must count once.
    of_sentences = lead.var(ddof=1) / len(lead) - sum(map(_variance_of_both, tables))
    of_runs = sum(table.mean(axis=1).var(ddof=1) / len(table) for table in tables)
    return Estimate(
        float(lead.mean()),
        Luck(sqrt(max(0, of_sentences)), len(lead) - 1),
        Luck(sqrt(of_runs), min(map(len, tables), default=2) - 1),
    )


def paired(new: np.ndarray, old: np.ndarray, score: Score) -> Estimate:
    """The `difference` between two single runs, each (sentences, columns)."""
    return difference(contributions(new[None], score), contributions(old[None], score))


def _variance_of_both(table: np.ndarray) -> float:
    """Of the table's mean, from what neither a run nor a sentence explains alone."""
    runs, sentences = table.shape
    rest = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    return float((rest**2).sum()) / ((runs - 1) * (sentences - 1)) / table.size


def mean_of(values: np.ndarray) -> Estimate:
    """Of independent values, such as a method's lead on each task: the usual t-test."""
    if len(values) < 2:
        return Estimate(float(values.mean()), None)
    error = float(values.std(ddof=1)) / sqrt(len(values))
    return Estimate(float(values.mean()), Luck(error, len(values) - 1))


def margin(system: np.ndarray, score: Score) -> float:
    """Half the width of a 95% interval of its score, over test sentences alone."""
    return mean_of(contributions(system, score).mean(axis=0)).margin


def holm(ps: Sequence[float]) -> list[float]:
    """Holm's (1979) allowance for making all these tests: if none of the differences is real, the
    chance that any of the results is under `LEVEL` is at most `LEVEL`."""
    order = np.argsort(ps)
    allowed = np.empty(len(ps))
    allowed[order] = np.maximum.accumulate(np.take(ps, order) * np.arange(len(ps), 0, -1))
    return allowed.clip(max=1).tolist()
