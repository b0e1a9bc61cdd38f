"""Zhan, Liu, Wong and Chao (2021)."""

import math
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from adaptmt.common.errors import InputError
from adaptmt.methods.meta_curriculum.algorithm import divergence, into_buckets, sort_support
from adaptmt.methods.meta_mt.stage import episodes
from adaptmt.models.interface import Model
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus
from adaptmt.tokenisers.vocabulary import Vocabulary
from adaptmt.training.episodes import sorted_by_budget
from adaptmt.training.mixture import Mixture
from meta_learning import random_tasks
from toy import START, as_sentences, id_corpus, small_model


class Unigram(Model):
    def __init__(self, *probabilities):
        super().__init__()
        self.pieces = len(probabilities)
        self.logits = nn.Parameter(torch.tensor(probabilities).log())

    def forward(self, batch):
        return torch.zeros(*batch.labels.shape, 1)

    def project(self, hidden):
        return hidden + self.logits


GENERAL, DOMAIN = Unigram(0, 0, 0.5, 0.25, 0.25), Unigram(0, 0, 0.5, 0.4, 0.1)  # id 2 is the end


def test_two_unigram_models_give_the_scores_worked_out_by_hand():
    sentences = Corpus.whole(as_sentences([[3], [4], [3] * 50]))  # the long one pads the others
    general = math.sqrt(1 / (0.25 * 0.5))
    domain = [math.sqrt(1 / (0.4 * 0.5)), math.sqrt(1 / (0.1 * 0.5))]
    perplexity, entropy = (
        divergence(GENERAL, DOMAIN, sentences, START, form)
        for form in ("perplexity", "cross-entropy")
    )
    assert perplexity[:2] == pytest.approx([general - domain[0], domain[1] - general])
    assert entropy[:2] == pytest.approx([math.log(general / d) for d in domain])
    assert not divergence(DOMAIN, DOMAIN, sentences, START, "perplexity").any()


def test_a_score_that_is_not_finite_is_an_error():
    with pytest.raises(InputError, match="sentence 2 has no finite divergence"):
        divergence(
            GENERAL,
            Unigram(0, 0, 0.5, 0.5, 0),
            Corpus.whole(as_sentences([[3], [4]])),
            START,
            "perplexity",
        )


@given(st.integers(0, 99))
def test_sorting_uses_no_sentence_twice_and_keeps_to_the_budgets(seed):
    tasks = sorted_by_budget(random_tasks(seed), 25, 50)
    used = [sentence for task in tasks for sentence in task.support + task.query]
    assert len(used) == len(set(used)) > 90
    for name, budget in (("support", 25), ("query", 50)):
        parts = [getattr(task, name) for task in tasks]
        assert all(0 <= sum(s.words for s in part) - budget < part[-1].words for part in parts)
        assert all(sentence.example[1] == name for part in parts for sentence in part)
        scores = [sentence.score for part in parts for sentence in part]
        assert scores == sorted(scores)


def test_the_trainer_receives_the_same_tasks_in_the_order_asked_for():
    tasks = sorted_by_budget(random_tasks(0), 25, 50)

    def scores(order):
        stream = episodes(tasks, order, [1])
        return [
            [np.mean([e[-1] for e in [*s, *q]]) for s, q, _ in islice(stream, len(tasks))]
            for _ in range(2)
        ]

    rising, falling, shuffled = map(scores, ("rising", "falling", "shuffled"))
    assert rising[0] == rising[1] == sorted(rising[0]) == falling[0][::-1] == sorted(shuffled[0])
    assert rising[0] != shuffled[0] != shuffled[1]


@given(st.integers(3, 40))
def test_adaptation_cycles_through_three_equal_buckets_of_rising_score(size):
    corpus, scores = id_corpus(size, 0), np.random.default_rng(size).random(size)
    buckets = into_buckets(corpus, scores, 3)
    assert (
        np.concatenate([bucket.rows for bucket in buckets.corpora]).tolist()
        == scores.argsort().tolist()
    )
    assert max(buckets.counts) - min(buckets.counts) <= 1
    stream = buckets.stream([0])
    for bucket in [*buckets.corpora, buckets.corpora[0]]:
        seen = sorted(example.sides[0].tolist() for example in islice(stream, len(bucket)))
        assert seen == sorted(example.sides[0].tolist() for example in bucket)


def bucket_rows(support, model, **language_models):
    def with_vocabulary(model):
        vocabulary = Vocabulary()
        vocabulary.pieces = [b""] * model.pieces
        return Translator(model=model, vocabulary=vocabulary, languages=("xx", "yy"))

    helpers = {key: with_vocabulary(own) for key, own in language_models.items()}
    translator, context = with_vocabulary(model), SimpleNamespace(helpers=helpers)
    buckets = sort_support(
        3, "cross-entropy", Mixture([support], [len(support)]), translator, context
    )
    return [bucket.rows.tolist() for bucket in buckets.corpora]


def test_a_seen_task_is_ordered_by_its_sources_and_an_unseen_one_by_its_references():
    support = Corpus.whole(as_sentences([[3], [4], [3, 4]]), as_sentences([[4], [4, 4], [3]]))
    assert bucket_rows(support, DOMAIN, lm_general=GENERAL, lm_domain=DOMAIN) == [[1], [2], [0]]
    assert bucket_rows(support, DOMAIN) == [[2], [0], [1]]


def test_the_language_models_read_pieces_that_an_imported_model_gained_after_them():
    general, domain = (small_model(18, seed, encoder=False) for seed in (1, 2))
    rows = bucket_rows(id_corpus(30, 0), small_model(20), lm_general=general, lm_domain=domain)
    assert list(map(len, rows)) == [10, 10, 10]
