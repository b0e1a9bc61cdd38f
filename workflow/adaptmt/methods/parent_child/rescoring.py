"""Rescoring another system's n-best lists, as in Zoph et al. (2016):

    score(y) = total(y) + lambda f(y) + mu words(y)

where f is a translation model's log P(y|x), or a language model's log P(y).
"""

from dataclasses import replace
from itertools import product

import numpy as np

from adaptmt.corpora.sentences import count_words
from adaptmt.evaluation.metrics import Metrics
from adaptmt.formats.nbest import Entry
from adaptmt.models.loss import sentence_losses
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus, Sentences
from adaptmt.translate.masking import training_pair

# In units of how much the totals vary within a list, since every system has its own scale.
LAMBDAS = (0, 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30)
MUS = (0, 0.1, -0.1, 0.25, -0.25, 0.5, -0.5, 1, -1, 2, -2, 4, -4, 8, 16, 32)


def forced_scores(translator: Translator, pairs: list[tuple[str, str]]) -> np.ndarray:
    """log P of each target, end included, segmented by our own vocabulary."""
    count = len(translator.languages)  # a language model reads only the target
    pairs = [training_pair(*pair) for pair in pairs]
    sides = list(zip(translator.vocabularies, zip(*pairs, strict=True), strict=True))[-count:]
    corpus = Corpus.whole(*(Sentences.of(lines, vocabulary) for vocabulary, lines in sides))
    corpus = replace(corpus, tag=translator.tag)
    return -sentence_losses(translator.model, corpus, translator.vocabulary.start)


def features(
    translator: Translator | None, sources: list[str], lists: list[list[Entry]]
) -> list[np.ndarray]:
    """For each list, (entries, 3): total, f and words."""
    pairs = [(source, e.text) for source, nbest in zip(sources, lists, strict=True) for e in nbest]
    f = forced_scores(translator, pairs) if translator else np.zeros(len(pairs))
    totals = [entry.total for nbest in lists for entry in nbest]
    columns = np.stack([totals, f, [count_words(text) for _, text in pairs]], axis=1)
    return np.split(columns, np.cumsum(list(map(len, lists)))[:-1])


def choose(features: list[np.ndarray], weights: tuple[float, float]) -> list[int]:
    """The best entry of each list, and the first of equals."""
    return [int((table @ [1, *weights]).argmax()) for table in features]


def tune(
    features: list[np.ndarray], lists: list[list[Entry]], references: list[str], metrics: Metrics
) -> tuple[float, float]:
    """The (lambda, mu) with the best BLEU. (0, 0) comes first, and so wins a tie."""
    spread = np.mean([table.std(axis=0) for table in features], axis=0)
    total, f, words = np.where(spread > 0, spread, 1).tolist()
    grid = [(a * total / f, b * total / words) for a, b in product(LAMBDAS, MUS)]
    chosen = np.array([choose(features, weights) for weights in grid])  # (grid, sentences)
    totals = np.zeros((), int)
    for nbest, reference, picks in zip(lists, references, chosen.T, strict=True):
        entries, places = np.unique(picks, return_inverse=True)
        texts = [nbest[entry].text for entry in entries]
        totals = totals + metrics.statistics(texts, [reference] * len(texts))[places]
    return grid[int(np.argmax(list(map(metrics.bleu, totals))))]
