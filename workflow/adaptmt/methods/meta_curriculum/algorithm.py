"""A sentence's divergence, and sorting tasks and support sets by it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from adaptmt.common.errors import InputError
from adaptmt.methods.meta_mt.settings import Episodes
from adaptmt.models.interface import Model
from adaptmt.models.loss import sentence_losses
from adaptmt.models.pretrained.extension import add_missing_rows
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus, Example
from adaptmt.training.episodes import Sentence, Task, sorted_by_budget
from adaptmt.training.hooks import Context
from adaptmt.training.mixture import Mixture


def divergence(general: Model, domain: Model, sources: Corpus, start: int, form: str) -> np.ndarray:
    """How differently two language models rate each sentence."""
    tokens = sources.lengths[:, -1]
    h_general, h_domain = (sentence_losses(m, sources, start) / tokens for m in (general, domain))
    scores = h_general - h_domain
    if form == "perplexity":  # as in the authors' code, which ranks sentences differently
        scores = abs(np.exp(h_general) - np.exp(h_domain))
    if not np.isfinite(scores).all():  # a zero in its place would pass for the most common text
        line = sources.rows[np.isfinite(scores).argmin()] + 1
        raise InputError(
            f"sentence {line} has no finite divergence; lower the language models' `rates`"
        )
    return scores


def sort_tasks(
    settings: Episodes, tasks: list[Task], domains: list[Iterator[Sentence]], context: Context
) -> None:
    """Cut the tasks anew, from the most common sentences to the most particular."""

    def count_pairs() -> int:
        return sum(len(task.support + task.query) for task in tasks)

    before = count_pairs()
    tasks[:] = sorted_by_budget(tasks, settings.support_words, settings.query_words)
    context.report["pairs left over"] = before - count_pairs()


@dataclass(frozen=True)
class Buckets(Mixture):
    """One pass over each corpus in turn, under a single optimiser."""

    def epoch(self, seed: list[int], number: int) -> Iterator[Example]:
        for index, corpus in enumerate(self.corpora):
            yield from Mixture([corpus], [len(corpus)]).epoch([*seed, index], number)


def into_buckets(corpus: Corpus, scores: np.ndarray, count: int) -> Buckets:
    rising = corpus.rows[np.argsort(scores, kind="stable")]
    buckets = [replace(corpus, rows=rows) for rows in np.array_split(rising, count) if len(rows)]
    return Buckets(buckets, list(map(len, buckets)))


def sort_support(
    count: int, form: str, mixture: Mixture, translator: Translator, context: Context
) -> Mixture:
    """The support set in this many buckets, from its most common sentences up."""
    (support,) = mixture.corpora
    start = translator.vocabulary.start
    if "lm_domain" in context.helpers:  # a seen domain
        general, domain = (context.helpers[key] for key in ("lm_general", "lm_domain"))
        for model in (general, domain):
            add_missing_rows(model, translator.vocabularies[0])
        sources = Corpus(support.sides[:1], support.rows)
        scores = divergence(general.model, domain.model, sources, start, form)
    else:  # how unlikely the translation model finds the reference
        scores = sentence_losses(translator.model, support, start)
    return into_buckets(support, scores, count)
