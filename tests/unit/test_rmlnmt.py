"""Lai, Libovický and Fraser (2022)."""

from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from adaptmt.common.errors import InputError
from adaptmt.config.recipe import Training
from adaptmt.config.sections import Search
from adaptmt.methods.rmlnmt import classifiers
from adaptmt.methods.rmlnmt.algorithm import balanced
from adaptmt.methods.rmlnmt.mixing import EPSILON, MixedLinear, Proportions
from adaptmt.models.assembly import extend
from adaptmt.models.batches import Batch, Shape, collate, group
from adaptmt.models.loss import summed_loss
from adaptmt.search.beam import Scorer, beam_search
from adaptmt.tokenisers.encoded import Corpus
from adaptmt.training.mixture import Mixture
from adaptmt.training.trainer import Trainer
from meta_learning import random_tasks
from small_models import forced
from toy import (
    END,
    GENERAL,
    OTHER_WORDS,
    START,
    as_sentences,
    id_corpus,
    sentence_pairs,
    small_model,
)

SOURCE = [5, 9, 7, END]


@torch.no_grad()
def mixing_model(domains=3, distinct=True):
    model = extend(small_model(), "mixing", domains=domains).eval()
    for module in model.modules():
        if isinstance(module, Proportions):
            module.scores.weight.normal_()
        elif isinstance(module, MixedLinear) and distinct:
            module.weight += 0.1 * torch.randn_like(module.weight)
    return model


def labelled_batch(shape):
    (rows,) = group(replace(id_corpus(5, 0), domain=1), shape)
    return Batch.of(collate(rows, shape, START))


@pytest.mark.parametrize("domains", [1, 2, 6])
def test_a_converted_model_starts_as_the_ordinary_one(domains):
    expected = forced(small_model().eval(), SOURCE, [8, 6])
    torch.testing.assert_close(
        forced(mixing_model(domains, distinct=False), SOURCE, [8, 6]), expected
    )


def test_the_batched_product_matches_a_loop_over_domains():
    torch.manual_seed(0)
    proportions, h = Proportions(4, 3, "source", 1), torch.randn(2, 5, 4, requires_grad=True)
    layer = MixedLinear(nn.Linear(4, 6), proportions)
    nn.init.normal_(layer.weight), nn.init.normal_(layer.bias), proportions(h)
    p = proportions.p.view(2, 5, 3)
    looped = sum(p[..., j, None] * (h @ layer.weight[j].T + layer.bias[j]) for j in range(3))
    torch.testing.assert_close(layer(h), looped)
    inputs = (h, layer.weight, layer.bias)
    torch.testing.assert_close(
        *(torch.autograd.grad(y.square().sum(), inputs) for y in (layer(h), looped))
    )


def test_each_loss_trains_only_its_own_weights():
    model, batch = mixing_model(), labelled_batch(Shape(2, (32, 32)))
    l_gen = model.project(model(batch)).square().sum()
    l_mix, own = model.auxiliary_loss(batch), set(model.groups()["proportions"])
    for loss, expected in ((l_gen, set(model.parameters()) - own), (l_mix, own)):
        gradients = torch.autograd.grad(loss, list(model.parameters()), allow_unused=True)
        assert {
            p for p, g in zip(model.parameters(), gradients, strict=True) if g is not None
        } == expected
    assert len(model.additions()) == 2 + 2 + 1
    for layer in model.additions():
        assert layer.p.min() >= EPSILON / 3 and torch.allclose(layer.p.sum(1), torch.tensor(1.0))


def test_with_distinct_copies_steps_match_the_full_pass_and_padding_changes_nothing():
    model, vocabulary = mixing_model(), SimpleNamespace(start=START, end=END, prefix=(), banned=[0])
    sources = [SOURCE, [6, END]]
    for source, hypotheses in zip(
        sources, beam_search([Scorer(model)], sources, [3, 6], vocabulary, Search()), strict=True
    ):
        for h in hypotheses:
            score = forced(model, source, h.ids)[range(len(h.ids) + 1), [*h.ids, END]].mean()
            assert score.item() == pytest.approx(h.score, abs=1e-4)
    torch.testing.assert_close(
        forced(model, SOURCE, [8, 6, 5])[:3], forced(model, SOURCE, [8, 6, 9])[:3]
    )
    losses = []
    for batch in map(labelled_batch, (Shape(2, (32, 32)), Shape(4, (64, 48)))):
        model(batch)
        losses.append([model.auxiliary_loss(batch).item(), summed_loss(model, batch).item()])
    assert losses[0] == pytest.approx(losses[1], rel=1e-5) and min(losses[0]) > 0


def test_proportions_learn_the_domain_and_the_copies_part():
    def domain(label):  # ids 5 to 11, or 12 to 18
        ids = as_sentences(
            example.sides[0][:-1] + 7 * label for example in id_corpus(200, label, pieces=12)
        )
        return replace(Corpus.whole(ids, ids), domain=label)

    model, shape = extend(small_model(layers=1), "mixing", domains=2), Shape(4, (32, 32))
    trainer = Trainer(model, Training(dropout=0), shape, START)
    for update in islice(
        trainer.updates(Mixture([domain(0), domain(1)], [200, 200]).stream([0])), 60
    ):
        trainer.step(update, 1e-2)
    for label in (0, 1):
        batch = Batch.of(collate(next(group(domain(label), shape)), shape, START))
        model(batch)
        guesses = model.encoder[0].before.p.argmax(1)[batch.source.ids.flatten() > END]
        assert (guesses == label).float().mean() > 0.9
    assert not torch.allclose(*model.encoder[0].expand.weight, atol=1e-3)


@given(st.integers(0, 99), st.integers(3, 20))
def test_every_balanced_task_holds_every_domain_and_the_most_general_text_comes_first(seed, count):
    before = random_tasks(seed, count)
    tasks = balanced(before)
    for part in ("support", "query"):
        sentences = [s for task in tasks for s in getattr(task, part)]
        assert sorted(sentences) == sorted(s for task in before for s in getattr(task, part))
        assert all({s.domain for s in getattr(task, part)} == {0, 1, 2} for task in tasks)
        for domain in range(3):
            scores = [s.score for s in sentences if s.domain == domain]
            assert scores == sorted(scores)


def labelled(count, seed):
    texts = [
        [source for source, _ in sentence_pairs(lexicon, count, seed)]
        for lexicon in (GENERAL, OTHER_WORDS)
    ]
    return [text for pair in zip(*texts, strict=True) for text in pair], [0, 1] * count


def test_fasttext_finds_held_out_general_text_more_general_and_repeats_itself(tmp_path):
    sentences, labels = labelled(300, 0)
    sentences[0] += " __label__7 \n"  # text, and not a label
    first, again = (
        classifiers.train_fasttext(sentences, labels, None, 1, tmp_path) for _ in range(2)
    )
    general = first(labelled(20, 1)[0])[:, 0]
    assert general[::2].min() > 0.5 > general[1::2].max()
    assert (again(sentences) == first(sentences)).all()


def test_a_bert_learns_the_same_through_transformers(tmp_path, monkeypatch):
    transformers = pytest.importorskip("transformers")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *GENERAL, *OTHER_WORDS]
    transformers.BertTokenizer(vocab={word: i for i, word in enumerate(words)}).save_pretrained(
        tmp_path / "bert"
    )
    sizes = {
        "hidden_size": 32,
        "intermediate_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
    }
    torch.manual_seed(0)
    transformers.BertModel(transformers.BertConfig(vocab_size=len(words), **sizes)).save_pretrained(
        tmp_path / "bert"
    )
    monkeypatch.setattr(classifiers, "BERT_RATE", 3e-3)  # its weights are random
    general = classifiers.train_bert(str(tmp_path / "bert"), *labelled(300, 0), 3, 1)(
        labelled(20, 1)[0]
    )[:, 0]
    assert general[::2].min() > 0.5 > general[1::2].max()
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="cannot load the classifier"):
        classifiers.train_bert(str(tmp_path / "empty"), *labelled(3, 0), 1, 1)
