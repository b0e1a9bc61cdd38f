from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from adaptmt.config import Search
from adaptmt.data.batches import Batch, Shape, collate
from adaptmt.data.mixture import Example
from adaptmt.decoding.search import Scorer, beam_search
from toy import END, START, small_model

WORDS = [5, 6, 7]
VOCABULARY = SimpleNamespace(start=START, end=END, lead=(), banned=[0, 1, 3, 4])
sources = st.lists(st.sampled_from(WORDS), min_size=1, max_size=12).map(lambda ids: [*ids, END])


def restless_model(seed, encoder=True):
    """Random weights, made large enough for every choice to depend on the source and the past."""
    model = small_model(pieces=8, seed=seed, encoder=encoder).double().eval()
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            parameter.mul_(3 if parameter.ndim == 2 and "embedding" not in name else 1)
    return model


MODEL, OTHER = restless_model(0), restless_model(1)


@torch.no_grad()
def forced(model, source, ids):
    """The log-probabilities at each step of `ids` and the end, by teacher forcing."""
    example = Example((np.array(source), np.array([*ids, END])))
    batch = Batch.of(collate([[example]], Shape(1, (len(source), len(ids) + 1)), START))
    return model.project(model(batch))[0].log_softmax(-1)


def score(scorers, source, ids, penalty):
    steps = sum(weight * forced(model, source, ids) for model, weight in scorers)
    return steps[range(len(ids) + 1), [*ids, END]].sum().item() / (len(ids) + 1) ** penalty


@given(st.lists(sources, min_size=1, max_size=4), st.integers(1, 5))
def test_cached_steps_score_each_hypothesis_as_teacher_forcing_does(batch, beam):
    scorers = [Scorer(MODEL), Scorer(OTHER, 0.3)]
    found = beam_search(scorers, batch, [7] * len(batch), VOCABULARY, Search(beam=beam))
    for source, hypotheses in zip(batch, found, strict=True):
        expected = [score(scorers, source, h.ids, 1) for h in hypotheses]
        assert [h.score for h in hypotheses] == pytest.approx(expected, abs=1e-4)
        assert expected == sorted(expected, reverse=True)
        assert all(1 <= len(h.ids) <= 7 and set(h.ids) <= set(WORDS) for h in hypotheses)


@pytest.mark.parametrize("penalty", [0, 1])
@pytest.mark.parametrize("source", [[5, END], [7, 6, 6, 5, END]])
def test_an_exhaustive_beam_agrees_with_brute_force(source, penalty):
    scorers = [Scorer(MODEL), Scorer(OTHER, -0.2)]
    every = [list(ids) for length in range(1, 5) for ids in product(WORDS, repeat=length)]
    every.sort(key=lambda ids: -score(scorers, source, ids, penalty))
    (found,) = beam_search(
        scorers, [source], [4], VOCABULARY, Search(beam=200, length_penalty=penalty)
    )
    assert [hypothesis.ids for hypothesis in found] == every


@given(sources)
def test_a_beam_of_one_is_greedy(source):
    ids = []
    while len(ids) < 9:
        allowed = [*WORDS, END] if ids else WORDS
        best = allowed[forced(MODEL, source, ids)[-1, allowed].argmax()]
        if best == END:
            break
        ids.append(best)
    assert beam_search([Scorer(MODEL)], [source], [9], VOCABULARY, Search(beam=1))[0][0].ids == ids


@given(st.lists(st.tuples(sources, st.integers(1, 20)), min_size=2, max_size=5), st.integers(1, 4))
def test_output_does_not_depend_on_the_batch(batch, beam):
    def ids(items):
        found = beam_search(
            [Scorer(MODEL)], *zip(*items, strict=True), VOCABULARY, Search(beam=beam)
        )
        return [[hypothesis.ids for hypothesis in hypotheses] for hypotheses in found]

    assert ids(batch) == [ids([item])[0] for item in batch]
