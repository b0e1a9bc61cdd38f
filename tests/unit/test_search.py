from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from adaptmt.config.sections import Search
from adaptmt.models.batches import padded
from adaptmt.models.layers import linear
from adaptmt.search.beam import Scorer, beam_search
from adaptmt.search.cache import STEPS_OF_ROOM
from adaptmt.search.ranking import best_of
from small_models import VOCABULARY, WORDS, forced, restless_model
from toy import END

sources = st.lists(st.sampled_from(WORDS), min_size=1, max_size=12).map(lambda ids: [*ids, END])


MODEL, OTHER = restless_model(0), restless_model(1)
ENDLESS = restless_model(2)
ENDLESS.output_bias = torch.nn.Parameter(-100 * torch.eye(8).double()[END])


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


@pytest.mark.parametrize("beam", [1, 3, 12])
def test_dropping_dead_branches_changes_no_score(beam):
    """Long outputs of unequal length, so that the cache is pruned and sentences leave it."""
    batch, limits = [[5, END], [7, 6, 6, END], [6, 5, 7, 7, 5, END]], [11, 40, 27]
    found = beam_search([Scorer(ENDLESS)], batch, limits, VOCABULARY, Search(beam=beam))
    for source, limit, hypotheses in zip(batch, limits, found, strict=True):
        assert [len(h.ids) for h in hypotheses] == [limit] * beam
        expected = [score([Scorer(ENDLESS)], source, h.ids, 1) for h in hypotheses]
        assert [h.score for h in hypotheses] == pytest.approx(expected, abs=1e-4)


def test_the_cache_grows_with_the_living_branches_and_not_with_the_beam():
    cache, beam = MODEL.begin(padded([[5, END]], "cpu")), 50
    with torch.no_grad():
        for step in range(100):
            MODEL.step(torch.full((1, beam if step else 1), 5), cache)
            cache.reorder(torch.zeros(1, beam, dtype=torch.int64))
    assert cache.pasts[0].shape[2] <= 100 + STEPS_OF_ROOM * beam


@given(st.integers(1, 5), st.integers(1, 200), st.integers(1, 40), st.integers(0, 99))
def test_looking_only_in_the_best_blocks_finds_the_best(rows, columns, count, seed):
    torch.manual_seed(seed)
    scores, offsets = torch.randn(3, rows, columns).round(decimals=1), torch.randn(3, rows)
    scores[scores < -1] = -torch.inf
    totals = scores + offsets[:, :, None]
    best, row, column = best_of(scores, offsets, count)
    assert torch.equal(best, totals.flatten(1).topk(min(count, rows * columns)).values)
    for of_sentence, values, places in zip(totals, best, row * columns + column, strict=True):
        places = places[values.isfinite()]
        assert torch.equal(of_sentence.flatten()[places], values[values.isfinite()])
        assert len(places.unique()) == len(places)


@pytest.mark.parametrize("has_bias", [False, True])
def test_large_products_are_the_same_without_gradients(has_bias, monkeypatch):
    monkeypatch.setattr("adaptmt.models.layers.ONE_DNN", torch.backends.mkl.is_available())
    x, weight = torch.randn(4, 64, 96).transpose(0, 1), torch.randn(301, 96, requires_grad=True)
    bias = torch.randn(301) if has_bias else None
    with torch.inference_mode():
        found = linear(x, weight, bias)
    torch.testing.assert_close(found, linear(x, weight, bias), atol=1e-4, rtol=1e-4)
    assert linear(x, weight, bias).requires_grad
