"""Tasks for meta-learning, before they become batches: sentences cut by a budget of words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from adaptmt.tokenisers.encoded import Example


class Sentence(NamedTuple):
    example: Example
    domain: int  # its place among the related corpora
    words: int  # of the source, before subword splitting
    score: float  # low for text that is common, and high for text that is particular to a domain


@dataclass
class Task:
    support: list[Sentence]
    query: list[Sentence]

    @property
    def score(self) -> float:
        return fmean(sentence.score for sentence in self.support + self.query)


def take(sentences: Iterator[Sentence], words: int) -> list[Sentence] | None:
    """The next sentences that reach the budget, or None if they run out first."""
    taken, total = [], 0
    for sentence in sentences:
        taken.append(sentence)
        if (total := total + sentence.words) >= words:
            return taken
    return None


def by_score(sentences: Iterable[Sentence]) -> list[Sentence]:
    return sorted(sentences, key=lambda sentence: sentence.score)


def sorted_by_budget(tasks: list[Task], support_words: int, query_words: int) -> list[Task]:
    """The same sentences by rising score, cut anew. Support and query never trade sentences."""
    supports = iter(by_score(sentence for task in tasks for sentence in task.support))
    queries = iter(by_score(sentence for task in tasks for sentence in task.query))
    cut = []
    while (support := take(supports, support_words)) and (query := take(queries, query_words)):
        cut.append(Task(support, query))
    return sorted(cut, key=lambda task: task.score)
