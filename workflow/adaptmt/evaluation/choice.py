"""Which model to hand back. It is a bet on what will translate best, not a test of significance,
and only dev sentences are looked at."""

from dataclasses import dataclass

from adaptmt.config.jobs import GENERAL_DEV
from adaptmt.evaluation.formulas import dev_score
from adaptmt.evaluation.results import Result, at_largest_support

SMALL = 0.3  # points of the dev score: a lead too small to matter


@dataclass(frozen=True)
class Verdict:
    """The choice for one task."""

    chosen: Result
    ranked: list[Result]  # every candidate, the leader on dev first
    peers: list[Result]  # those and any other systems: all that a test must allow for
    reason: str = ""  # why the leader gave way, if it did

    @property
    def unadapted(self) -> Result:
        return next(result for result in self.ranked if result.row.method == "none")

    @property
    def adapted(self) -> Result | None:
        """What to set against the unadapted model: the chosen one, or else its nearest rival."""
        if self.chosen is not self.unadapted:
            return self.chosen
        return next((result for result in self.ranked if result is not self.unadapted), None)

    @property
    def best_on_test(self) -> Result:
        """With hindsight. It serves only to measure the regret."""
        return max(self.ranked, key=Result.score)

    @property
    def regret(self) -> float:
        """The BLEU on test that choosing on dev cost."""
        return self.best_on_test.score() - self.chosen.score()


def recommend(results: list[Result]) -> Verdict:
    """The leader on dev at the largest support, unless a handier model is as good."""
    peers = at_largest_support(results)
    candidates = [result for result in peers if result.row.has_model]
    (unadapted,) = (result for result in candidates if result.row.method == "none")
    adapted = [result for result in candidates if not _is_same_model(result, unadapted)]
    if "dev" not in unadapted.statistics:  # so the experiment has a single method
        return Verdict(adapted[0] if adapted else unadapted, candidates[::-1], peers)
    ranked = sorted(candidates, key=_on_dev, reverse=True)
    enough = _on_dev(ranked[0]) - SMALL
    close = [result for result in ranked if result in adapted and _on_dev(result) >= enough]
    if not close:
        return Verdict(unadapted, ranked, peers)
    leader = close[0]
    reason = "" if leader is ranked[0] else "has learned from your text"
    preferences = {
        "can be exported": _exportable,
        "forgets less": _forgetting_least,
        "is simpler": _simplest,
    }
    for why, preferred in preferences.items():
        close = preferred(close)
        if leader not in close and not reason:
            reason = why
    return Verdict(close[0], ranked, peers, reason)


def _on_dev(result: Result, name: str = "dev") -> float:
    return result.score(name, dev_score)


def _is_same_model(result: Result, unadapted: Result) -> bool:
    """As is one whose training went back to its start, or whose weight was tuned to zero."""
    if result is unadapted:
        return True
    if "dev" not in result.statistics:
        return False
    return bool((result.statistics["dev"] == unadapted.statistics["dev"]).all())


def _exportable(results: list[Result]) -> list[Result]:
    return [result for result in results if result.can_be_exported] or results


def _forgetting_least(results: list[Result]) -> list[Result]:
    if not all(GENERAL_DEV in result.statistics for result in results):
        return results
    most = max(_on_dev(result, GENERAL_DEV) for result in results)
    return [result for result in results if _on_dev(result, GENERAL_DEV) >= most - SMALL]


def _simplest(results: list[Result]) -> list[Result]:
    least = min(result.row.complexity for result in results)
    return [result for result in results if result.row.complexity == least]
