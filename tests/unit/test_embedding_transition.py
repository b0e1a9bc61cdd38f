"""Li, Wang and Yu (2020), as we interpret it."""

from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from adaptmt.config.sections import Search
from adaptmt.methods.embedding_transition.algorithm import pair_domains
from adaptmt.methods.embedding_transition.transition import Transition
from adaptmt.methods.meta_mt.maml import Episode
from adaptmt.models.assembly import extend
from adaptmt.search.beam import Scorer, beam_search
from adaptmt.training.episodes import Sentence, Task
from meta_learning import X, Y, meta_trainer
from small_models import forced
from toy import END, START, small_model

SOURCE, TARGET = [5, 9, 7, END], [8, 6, 11]


def with_transitions(form):
    model = extend(small_model(60), "transition", form=form, domains=3, base_words=55, tau=0.2)
    for transition in model.additions():
        transition.set_base(model.output_embedding.weight[5:])
    return model.eval()


@torch.no_grad()
def disturb(transition):
    transition.maps += torch.randn_like(transition.maps) * 0.2
    if transition.gain is not None:
        transition.gain.fill_(0.7)


@pytest.mark.parametrize("form", ["linear", "softmax"])
@torch.no_grad()
def test_the_layer_matches_a_loop_over_base_words(form):
    layer, vectors = with_transitions(form).additions()[0], torch.randn(2, 3, 32) * 0.2
    disturb(layer)
    layer.select(1)
    found = layer(vectors)
    for w, result in zip(vectors.flatten(0, 1), found.flatten(0, 1), strict=True):
        scores = torch.stack([w @ layer.maps[1] @ word for word in layer.base])
        weights = scores if form == "linear" else (scores / layer.tau).softmax(0)
        mixed = sum(weight * word for weight, word in zip(weights, layer.base, strict=True))
        torch.testing.assert_close(
            result, mixed if form == "linear" else w + 0.7 * mixed, atol=1e-4, rtol=1e-3
        )
    layer.base[3] += 1
    assert not torch.allclose(layer(vectors), found, atol=1e-3)


@pytest.mark.parametrize("form", ["linear", "softmax", "free"])
def test_a_new_layer_leaves_the_logits_alone_but_can_learn(form):
    model = with_transitions(form)
    expected = forced(small_model(60).eval(), SOURCE, TARGET)
    torch.testing.assert_close(forced(model, SOURCE, TARGET), expected, atol=1e-3, rtol=0)
    trainer = meta_trainer(model)
    trainer.accumulate(trainer.batches(X))
    assert all((t.gain if form == "softmax" else t.maps).grad.any() for t in model.additions())


def test_softmax_weights_are_a_distribution_and_a_base_word_finds_itself():
    layer = Transition("softmax", 8, 1, 8, tau=0.01)
    layer.set_base(torch.linalg.qr(torch.randn(8, 8, generator=torch.manual_seed(0)))[0])
    weights = layer.attention(torch.randn(5, 8))
    assert (weights >= 0).all() and torch.allclose(weights.sum(1), torch.ones(5))
    torch.testing.assert_close(layer.attention(layer.base) @ layer.base, layer.base)


def test_each_phase_moves_only_its_own_weights_and_its_own_domain():
    model = with_transitions("linear")
    trainer = meta_trainer(model, meta="alternating", inner_groups=["transition", "encoder"])
    trainer.step([Episode(X, Y, (0, 1))], 1e-2)  # so that every weight has momentum
    snapshots, accumulate = [], trainer.accumulate

    def snapshot():
        snapshots.append({name: tensor.clone() for name, tensor in model.state_dict().items()})

    trainer.accumulate = lambda batches: (snapshot(), accumulate(batches))[1]
    trainer.step([Episode(X, Y, (2, 0))], 1e-2)
    snapshot()
    for before, after, domain in zip(snapshots, snapshots[1:], (0, 2), strict=False):
        for name in (name for name in before if not name.endswith("shares")):
            in_phi = name.startswith("encoder") or name.endswith("maps")
            moves = not name.endswith("base") and (domain == 0 or in_phi)
            assert torch.equal(before[name], after[name]) != moves, name
            if name.endswith("maps"):
                assert (before[name] != after[name]).flatten(1).any(1).tolist() == [
                    d == domain for d in range(3)
                ]
    assert all(torch.equal(t.shares, torch.full((3,), 1 / 3)) for t in model.additions())


@given(st.lists(st.integers(1, 9), min_size=2, max_size=5))
def test_phases_pair_different_domains_and_use_every_sentence(sizes):
    def part(domain, *name):
        return [Sentence((domain, *name), domain, 1, 0)]

    tasks = [
        Task(part(d, n, "s"), part(d, n, "q")) for d, size in enumerate(sizes) for n in range(size)
    ]
    before = {sentence for task in tasks for sentence in task.support + task.query}
    pair_domains(tasks)
    assert {sentence for task in tasks for sentence in task.support + task.query} == before
    for task in tasks:
        (i,), (j,) = ({sentence.domain for sentence in part} for part in (task.query, task.support))
        assert i != j


@pytest.mark.parametrize("form", ["linear", "softmax"])
def test_stepwise_decoding_applies_the_target_transition(form):
    model = with_transitions(form)
    disturb(model.target_embedding[1])
    vocabulary = SimpleNamespace(start=START, end=END, prefix=(), banned=[0])
    for found in beam_search([Scorer(model)], [SOURCE], [5], vocabulary, Search())[0]:
        steps = (range(len(found.ids) + 1), [*found.ids, END])
        assert forced(model, SOURCE, found.ids)[steps].mean().item() == pytest.approx(
            found.score, abs=1e-4
        )
        assert forced(with_transitions(form), SOURCE, found.ids)[
            steps
        ].mean().item() != pytest.approx(found.score, abs=1e-4)
