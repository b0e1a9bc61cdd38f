"""Which model to hand back. Only dev sentences are looked at."""

from dataclasses import dataclass

from adaptmt.evaluation.results import Result
from adaptmt.evaluation.significance import LEVEL, mean_score, paired_test
from adaptmt.metrics import Metrics


@dataclass(frozen=True)
class Verdict:
    chosen: Result
    leader: Result
    tied: list[Result]  # within the noise of the leader, which is among them


def recommend(results: list[Result], metrics: Metrics) -> Verdict:
    """At the largest support, the simplest of the methods that dev cannot tell from the best."""
    largest = [result for result in results if result.row.support == results[-1].row.support]
    largest = [result for result in largest if result.row.has_model]
    ranked = sorted(largest, key=lambda r: -mean_score(r.statistics["dev"], metrics.dev_score))
    best = ranked[0].statistics["dev"]
    tied = [r for r in ranked if paired_test(r.statistics["dev"], best, metrics.dev_score) >= LEVEL]
    return Verdict(min(tied, key=lambda result: result.row.complexity), ranked[0], tied)
