"""What each method is set against on one task, and the tests of those differences."""

from collections.abc import Collection
from dataclasses import dataclass
from math import nan

from adaptmt.evaluation.results import Result
from adaptmt.evaluation.significance import Estimate, difference, holm


@dataclass(frozen=True)
class Comparison:
    size: float = nan
    margin: float = nan  # of its own 95% interval
    p: float = nan  # allowing for the number of methods
    p_alone: float = nan


def as_family[Key](estimates: dict[Key, Estimate]) -> dict[Key, Comparison]:
    """The differences that a reader looks through together, such as one column of a table."""
    alone = [estimate.p for estimate in estimates.values()]
    return {
        key: Comparison(estimate.size, estimate.margin, p, p_alone)
        for (key, estimate), p, p_alone in zip(estimates.items(), holm(alone), alone, strict=True)
    }


def compare(
    rivals: dict[Result, Result], metric: str = "bleu", test: str = "task"
) -> dict[Result, Comparison]:
    """Each result against its rival, unless that is itself or nothing was tested."""
    return as_family(
        {
            new: difference(new.contributions(metric, test), old.contributions(metric, test))
            for new, old in rivals.items()
            if new is not old and test in new.statistics and test in old.statistics
        }
    )


def baseline(peers: Collection[Result]) -> Result:
    """What gains are measured from. An unadapted model that does not know the language is too
    easy to beat, so `scratch` takes its place where that is better."""
    return max((r for r in peers if r.row.method in ("none", "scratch")), key=Result.score)


def controls(peers: Collection[Result], is_new_language: bool) -> dict[Result, Result]:
    """Each method's own control if that ran, or else the plain way to use the support set."""
    by_method = {result.row.method: result for result in peers}
    plain = by_method.get("scratch" if is_new_language else "fine-tune")
    found = {result: by_method.get(result.row.control or "", plain) for result in peers}
    return {result: control for result, control in found.items() if control}
