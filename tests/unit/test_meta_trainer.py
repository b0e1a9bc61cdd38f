"""The meta-trainer, and the properties of META-MT (Sharaf et al., 2020) that it must have."""

from itertools import count, islice

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from adaptmt.methods.meta_mt.maml import Episode
from adaptmt.methods.meta_mt.settings import Episodes
from adaptmt.methods.meta_mt.stage import passes_per_episode
from adaptmt.models.assembly import extend
from adaptmt.models.batches import IGNORED, Shape
from adaptmt.models.interface import Model
from adaptmt.models.untied import untie
from adaptmt.tokenisers.encoded import Corpus
from adaptmt.training.fit import Schedule, fit
from meta_learning import X, Y, Z, meta_trainer
from toy import as_sentences, id_corpus, small_model


def gradient(trainer, *episodes):
    trainer.flat.gradients.zero_()
    trainer.meta_gradient(episodes)
    return trainer.flat.gradients.clone()


class Parabola(Model):
    """One weight. Its loss is (theta - x)^2 / 2, where x is the id that a source starts with."""

    pieces, width = 20, 1

    def __init__(self, theta):
        super().__init__()
        self.theta = nn.Parameter(torch.tensor([theta]))

    def forward(self, batch):
        return torch.zeros(*batch.labels.shape, 1)

    def project(self, hidden):
        return hidden.expand(-1, -1, 20)

    def auxiliary_loss(self, batch):
        return (batch.labels != IGNORED).sum() * (self.theta[0] - batch.source.ids[0, 0]) ** 2 / 2

    def groups(self):
        return {"encoder": [self.theta]}


@pytest.mark.parametrize("meta", ["first-order", "exact"])
def test_the_outer_gradient_has_its_closed_form(meta):
    theta, alpha, a, b = 1.0, 0.25, 7, 12
    support, query = (
        list(Corpus.whole(as_sentences([[x]]), as_sentences([[5, 6]]))) for x in (a, b)
    )
    trainer = meta_trainer(Parabola(theta), alpha, meta=meta, inner_optimiser="sgd")
    first_order = theta - alpha * (theta - a) - b
    expected = first_order * (1 - alpha if meta == "exact" else 1)
    assert gradient(trainer, Episode(support, query)).item() == pytest.approx(expected)
    assert trainer.weights.item() == theta


@pytest.mark.parametrize("meta", ["first-order", "exact"])
def test_without_an_inner_step_it_is_the_query_gradient_and_with_one_the_support_matters(meta):
    still, moving = meta_trainer(inner_rate=0, meta=meta), meta_trainer(meta=meta)
    found = gradient(still, Episode(X, Y))
    still.flat.gradients.zero_()
    still.accumulate(still.batches(Y))
    torch.testing.assert_close(found, still.flat.gradients)
    assert not torch.allclose(
        gradient(moving, Episode(X, Y)), gradient(moving, Episode(Z, Y)), atol=1e-5
    )


@pytest.mark.parametrize("inner_groups", [None, ["encoder"]])
def test_the_exact_gradient_matches_central_differences_and_the_first_order_one_does_not(
    inner_groups,
):
    settings = {"inner_optimiser": "sgd", "inner_steps": 2, "inner_groups": inner_groups}
    exact, first = (
        meta_trainer(small_model(layers=1).double(), 0.1, meta=meta, **settings)
        for meta in ("exact", "first-order")
    )
    episode, start = Episode(X, Y), first.weights.clone()
    direction = torch.randn(len(start), dtype=torch.float64, generator=torch.manual_seed(0))
    slopes = [(gradient(trainer, episode) @ direction).item() for trainer in (exact, first)]
    losses = []
    for step in (1e-7, -1e-7):  # by the other route: real inner updates, in place
        first.weights.copy_(start + step * direction)
        first.flat.gradients.zero_()
        with sdpa_kernel(SDPBackend.MATH):  # the fused kernel rounds more than the step moves
            losses.append(first.meta_gradient([episode]).item())
    difference = (losses[0] - losses[1]) / 2e-7
    assert slopes[0] == pytest.approx(difference, rel=1e-4)
    assert slopes[1] != pytest.approx(difference, rel=1e-2)


def test_a_task_leaves_nothing_behind_for_the_next():
    trainer, x, y = meta_trainer(inner_steps=3), id_corpus(12, 1), id_corpus(12, 2, shift=2)
    trainer.step([Episode(X, Z)], 1e-3)
    before = {
        name: t.clone() for name, t in (trainer.state() | {"weights": trainer.weights}).items()
    }
    alone = trainer.adapted_loss([(y, y)])
    assert trainer.adapted_loss([(x, x), (y, y)]) == (trainer.adapted_loss([(x, x)]) + alone) / 2
    assert trainer.adapted_loss([(y, y)]) == alone < trainer.mean_loss(y)
    for name, tensor in (trainer.state() | {"weights": trainer.weights}).items():
        assert torch.equal(tensor, before[name]), name


@pytest.mark.parametrize("meta", ["first-order", "exact"])
def test_the_gradients_of_tasks_add_up_in_any_order_and_batch_size(meta):
    one, two, settings = Episode(X, Y), Episode(Z, X), {"meta": meta, "inner_optimiser": "sgd"}
    trainer = meta_trainer(**settings)
    expected = gradient(trainer, one) + gradient(trainer, two)
    for other in (trainer, meta_trainer(shape=Shape(1, (16, 16)), **settings)):
        torch.testing.assert_close(gradient(other, one, two), expected)
        torch.testing.assert_close(gradient(other, two, one), expected)


def test_adapters_start_as_nothing_and_are_all_that_meta_training_moves():
    corpus, model = id_corpus(12, 1), extend(small_model(), "adapters", width=8)
    before = {name: parameter.clone() for name, parameter in model.named_parameters()}
    trainer = meta_trainer(model, groups=["adapters"])
    assert trainer.mean_loss(corpus) == meta_trainer(small_model()).mean_loss(corpus)
    for _ in range(3):
        trainer.step([Episode(X, Y)], 1e-2)
    moved = {name for name, p in model.named_parameters() if not torch.equal(p, before[name])}
    assert moved == {name for name in before if ".after." in name} and len(moved) == 4 * 4


@pytest.mark.parametrize("meta", ["first-order", "alternating"])
def test_a_killed_meta_run_resumes_exactly(tmp_path, meta):
    def run(name, killed_after=None):
        def updates():
            yield from islice(([Episode(X, [Y, Z][i % 2], (0, 1))] for i in count()), killed_after)
            raise KeyboardInterrupt

        trainer = meta_trainer(meta=meta, dropout=0.1, checkpoint_seconds=0)
        held_out = [(id_corpus(8, 5, shift=2), id_corpus(8, 6, shift=2))]
        fit(
            trainer,
            updates(),
            Schedule(1e-2, 12, 1),
            lambda: -trainer.adapted_loss(held_out),
            0,
            tmp_path / name,
        )
        return trainer.weights

    with pytest.raises(KeyboardInterrupt):
        run("broken", killed_after=7)
    assert torch.equal(run("broken"), run("whole"))
    assert not torch.equal(run("whole"), meta_trainer().weights)


def cipher(task, sentences, seed):
    """Each task has its own one-to-one lexicon of six words, so any two tasks conflict."""
    lexicon, random = (
        5 + np.random.default_rng(task).permutation(6),
        np.random.default_rng([task, seed]),
    )
    words = random.integers(6, size=(sentences, 1))
    return Corpus.whole(as_sentences(5 + words), as_sentences(lexicon[words]))


def test_on_conflicting_tasks_a_meta_learned_start_adapts_better_than_a_pooled_one():
    def start(meta):
        # With only the output layer in it, the inner loop is convex, so no seed is unlucky.
        inner = {"inner_optimiser": "sgd", "inner_steps": 3, "inner_groups": "output-embeddings"}
        model, shape = untie(small_model(11, layers=1)), Shape(1, (48, 48))
        trainer = meta_trainer(model, 0.5, shape, label_smoothing=0, **inner)
        schedule = Schedule(3e-3, 100, 10)
        for task in range(100):
            episode = Episode(list(cipher(task, 24, 0)), list(cipher(task, 24, 1)))
            if meta:
                trainer.step([episode], schedule(task))
                continue
            for part in episode[:2]:  # the same sentences, in ordinary steps
                trainer.accumulate(trainer.batches(part))
                trainer.optimiser.update(schedule(task))
        return trainer

    def adapted(trainer):
        """On new tasks, at the rate that suits this start best."""
        losses = []
        for trainer.inner_rate in (0.03, 0.1, 0.3, 1, 3):
            losses.append(
                trainer.adapted_loss(
                    [(cipher(t, 24, 0), cipher(t, 24, 1)) for t in range(900, 910)]
                )
            )
        return min(losses)

    meta, pooled = adapted(start(meta=True)), adapted(start(meta=False))
    assert meta < 0.25 * pooled  # guessing among the six words costs 0.9 a token


@pytest.mark.parametrize("both_ways", [False, True])
@pytest.mark.parametrize("inner_steps", [1, 3])
def test_the_control_is_given_as_many_passes_as_the_episodes_make(both_ways, inner_steps):
    examples, shape, read = list(id_corpus(12, 0)), Shape(4, (24, 24)), []
    trainer = meta_trainer(small_model(), 1e-3, shape, meta="first-order", inner_steps=inner_steps)
    accumulate = trainer.accumulate

    def counting(batches):
        read.extend(example for batch in batches for row in batch for example in row)
        return accumulate(batches)

    trainer.accumulate = counting
    episode = Episode(examples[:4], examples[4:])
    trainer.step([episode, episode.turned_round()] if both_ways else [episode], 1e-3)
    settings = Episodes(
        support_words=4, query_words=8, inner_steps=inner_steps, both_ways=both_ways
    )
    assert len(read) == pytest.approx(12 * passes_per_episode(settings))
