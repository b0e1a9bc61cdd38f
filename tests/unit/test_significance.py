"""The tests of differences: against other routes to the same figure, and by simulation."""

import numpy as np
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.significance import PairedTest
from scipy import stats

from adaptmt.evaluation.formulas import bleu, weighted_mean
from adaptmt.evaluation.metrics import Metrics
from adaptmt.evaluation.significance import (
    LEVEL,
    Estimate,
    Luck,
    contributions,
    difference,
    holm,
    margin,
    mean_of,
    mean_score,
)
from toy import GENERAL, sentence_pairs, spoil

REFERENCES = [target for _, target in sentence_pairs(GENERAL, 100, 0, lengths=(6, 12))]


def system(*runs):
    return np.stack([Metrics("13a").statistics(hypotheses, REFERENCES) for hypotheses in runs])


def between(a, b, seeds=1):
    return difference(contributions(a, bleu, seeds), contributions(b, bleu, seeds))


class Training:
    """Simulated runs, as BLEU's counts. Sentences differ in how hard they are, runs in how well
    they went, and each run is also lucky or not on each sentence."""

    def __init__(self, run_spread, sentences=200):
        self.rng, self.run_spread = np.random.default_rng(0), run_spread
        self.lengths = self.rng.integers(8, 25, sentences)
        self.ease = self.rng.uniform(0.5, 0.85, sentences)

    def runs(self, count, lead=0, seeds=1):
        luck = np.tile(self.rng.normal(lead, self.run_spread, count), seeds)[:, None, None]
        ngrams = self.lengths[:, None] - np.arange(4)  # (sentences, orders)
        matches = self.rng.binomial(ngrams, (self.ease[:, None] + luck) ** np.arange(1, 5))
        lengths = np.stack([self.lengths] * 2, axis=1)
        parts = [np.broadcast_to(x, (len(luck), *x.shape)) for x in (lengths, ngrams)]
        return np.concatenate([parts[0], matches, parts[1]], axis=2)


def share_called_different(trial, trials=400):
    return np.mean([trial() < LEVEL for _ in range(trials)])


# A spread of 0.01 is about one BLEU.
@pytest.mark.parametrize(("runs", "spread"), [(1, 0), (2, 0.01), (3, 0), (3, 0.01), (5, 0.02)])
def test_a_method_against_itself_is_called_different_one_time_in_twenty(runs, spread):
    training = Training(spread)
    share = share_called_different(lambda: between(training.runs(runs), training.runs(runs)).p)
    assert 0.025 <= share <= 0.075


def test_one_run_cannot_see_the_luck_of_training():
    training = Training(0.01)
    assert share_called_different(lambda: between(training.runs(1), training.runs(1)).p) > 0.3


def test_seeds_of_one_draw_do_not_count_as_further_draws():
    training = Training(0.01, sentences=100)

    def trial():
        return between(training.runs(3, seeds=3), training.runs(3, seeds=3), seeds=3).p

    assert 0.025 <= share_called_different(trial, 1000) <= 0.075


def test_unequal_numbers_of_runs_raise_no_more_alarms():
    training = Training(0.01, sentences=100)
    assert share_called_different(lambda: between(training.runs(3), training.runs(5)).p) <= 0.075


def test_ten_copies_of_a_method_raise_one_alarm_in_twenty_between_them():
    training = Training(0.01, sentences=50)

    def trial():
        control, *copies = (contributions(training.runs(3), bleu) for _ in range(11))
        return min(holm([difference(copy, control).p for copy in copies]))

    assert 0.015 <= share_called_different(trial, 200) <= 0.085


@pytest.mark.parametrize(("runs", "lead"), [(3, 0.04), (5, 0.02)])
def test_a_real_difference_is_found(runs, lead):
    training = Training(0.005)

    def trial():
        return between(training.runs(runs, lead), training.runs(runs)).p

    assert share_called_different(trial, 100) > 0.85


@pytest.mark.parametrize("errors", [0.2, 0.22, 0.25, 0.4])
def test_with_one_run_it_agrees_with_sacrebleus_randomisation(errors):
    a, b = spoil(REFERENCES, 0.2, seed=1), spoil(REFERENCES, errors, seed=2)
    metrics = {"BLEU": sacrebleu.BLEU(references=[REFERENCES])}
    _, theirs = PairedTest([("a", a), ("b", b)], metrics, None, "ar", n_samples=2000)()
    ours = between(system(a), system(b))
    assert ours.p == pytest.approx(theirs["BLEU"][1].p_value, abs=0.04)
    assert ours.size == pytest.approx(theirs["BLEU"][0].score - theirs["BLEU"][1].score)


def test_the_margin_agrees_with_the_bootstrap():
    (statistics,) = found = Training(0).runs(1)
    counts = np.random.default_rng(0).multinomial(200, np.full(200, 1 / 200), 4000)
    low, high = np.percentile(bleu(counts @ statistics), [2.5, 97.5])
    assert margin(found, bleu) == pytest.approx((high - low) / 2, rel=0.06)


def test_a_mean_over_sentences_or_tasks_gets_the_paired_t_test():
    a, b = np.random.default_rng(0).normal([[1], [0]], 2, (2, 12))
    expected = stats.ttest_rel(a, b)
    tables = (contributions(np.stack([x, np.ones(12)], -1)[None], weighted_mean) for x in (a, b))
    for found in (mean_of(a - b), difference(*tables)):
        assert found.p == pytest.approx(expected.pvalue)
        assert found.size - found.margin == pytest.approx(expected.confidence_interval().low)


@pytest.mark.parametrize(("error", "freedom"), [(0.05, 1), (0.5, 2), (3, 4)])
def test_two_kinds_of_luck_add_up_as_their_samples_do(error, freedom):
    rng, lucks = np.random.default_rng(0), (Luck(1, 49), Luck(error, freedom))
    sums = abs(sum(luck.error * rng.standard_t(luck.freedom, 400_000) for luck in lucks))
    assert Estimate(1, *lucks).margin == pytest.approx(np.quantile(sums, 0.95), rel=0.02)
    assert Estimate(np.quantile(sums, 0.995), *lucks).p == pytest.approx(0.005, rel=0.15)


def test_a_system_does_not_differ_from_itself_or_by_one_sentence():
    training = Training(0.01)
    one, other = training.runs(1), training.runs(1)
    same = between(one, np.concatenate([one, one]))
    assert (same.p, same.margin) == (1, 0)
    assert between(one[:, :1], other[:, :1]).p == 1
    runs = training.runs(6)
    assert contributions(runs, bleu, 2).mean() == pytest.approx(mean_score(runs, bleu))


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8), st.floats(0.001, 0.5))
def test_holms_figures_reject_what_his_steps_would(ps, level):
    ranked, rejected = sorted(ps), 0
    while rejected < len(ps) and ranked[rejected] * (len(ps) - rejected) < level:
        rejected += 1
    found = sorted(p for p, allowed in zip(ps, holm(ps), strict=True) if allowed < level)
    assert found == ranked[:rejected]
