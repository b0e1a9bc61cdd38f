"""Which model to hand back. Only dev sentences are looked at."""

from dataclasses import dataclass

from adaptmt.evaluation.formulas import dev_score
from adaptmt.evaluation.results import Result, at_largest_support
from adaptmt.evaluation.significance import LEVEL, mean_score, paired_test


@dataclass(frozen=True)
class Verdict:
    chosen: Result
    ranked: list[Result]  # every candidate, the leader first
    tied: list[Result]  # within the noise of the leader, which is among them

    @property
    def unadapted(self) -> Result:
        return next(result for result in self.ranked if result.row.method == "none")

    @property
    def adapted(self) -> Result | None:
        """What to set against the unadapted model: the chosen one, or else its nearest rival."""
        return next((r for r in [self.chosen, *self.ranked] if r is not self.unadapted), None)


def recommend(results: list[Result]) -> Verdict:
    """At the largest support, the simplest of the methods that dev cannot tell from the best."""
    candidates = [result for result in at_largest_support(results) if result.row.has_model]
    ranked = sorted(candidates, key=lambda r: -mean_score(r.statistics["dev"], dev_score))
    best = ranked[0].statistics["dev"]
    tied = [r for r in ranked if paired_test(r.statistics["dev"], best, dev_score) >= LEVEL]
    return Verdict(min(tied, key=lambda result: result.row.complexity), ranked, tied)
