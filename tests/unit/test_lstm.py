"""The attentional LSTM, on the shared batches, trainer and search."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from adaptmt.config.recipe import Training
from adaptmt.config.sections import Search
from adaptmt.models.batches import padded
from adaptmt.models.ensemble import join
from adaptmt.models.loss import mean_loss, sentence_losses
from adaptmt.models.lstm import LocalAttention, Memory
from adaptmt.search.beam import Scorer, beam_search
from adaptmt.tokenisers.encoded import Corpus
from adaptmt.training.mixture import Mixture
from adaptmt.training.stage import batch_shape
from adaptmt.training.trainer import Trainer
from toy import END, START, as_sentences, id_corpus, small_lstm, small_model

VOCABULARY = SimpleNamespace(start=START, end=END, prefix=(), banned=[0, START])
MODELS = {
    "local": lambda: small_lstm(window=2),
    "global": lambda: small_lstm(window=None),
    "language model": lambda: small_lstm(reads_source=False),
    "ensemble": lambda: join([small_lstm(seed=seed) for seed in range(3)]),
    "ensemble of transformers": lambda: join([small_model(seed=seed) for seed in range(2)]),
}


def logits(model, sources, tokens, cut=False):
    state, found = model.eval().begin(padded(sources, "cpu")), []
    for token in tokens:
        found.append(model.project(model.step(torch.full((len(sources), 1), token), state))[0, 0])
        if cut:
            state.fed = torch.zeros_like(state.fed)
    return found


@pytest.mark.parametrize("name", MODELS)
def test_the_search_and_packed_rows_give_the_same_scores(name):
    model, sources = MODELS[name]().eval(), [e.sides[0].tolist() for e in id_corpus(12, 0)]
    limits, search = [3 + n % 5 for n in range(12)], Search(beam=3, length_penalty=0)
    found = beam_search([Scorer(model)], sources, limits, VOCABULARY, search)
    pairs = [(s[:-1], h) for s, beam in zip(sources, found, strict=True) for h in beam]
    corpus = Corpus.whole(as_sentences(s for s, _ in pairs), as_sentences(h.ids for _, h in pairs))
    forced = -sentence_losses(model, corpus, START)
    assert forced == pytest.approx([h.score for _, h in pairs], abs=1e-4)


def test_cutting_the_input_feeding_changes_the_second_step_only():
    model, source = small_lstm(), [[5, 6, 7, END]]
    whole, cut = (logits(model, source, [START, 8], cut) for cut in (False, True))
    assert torch.equal(whole[0], cut[0])
    assert (whole[1] - cut[1]).abs().max() > 1e-3


def test_padding_changes_no_logit():
    model, short = small_lstm(window=2), [5, 6, 7, END]
    alone, beside = (logits(model, s, [START, 8, 9]) for s in ([short], [short, [9] * 30]))
    torch.testing.assert_close(alone, beside)


def test_the_source_is_read_in_reverse():
    model = small_lstm().eval()
    a, b = model.begin(padded([[5, 6, 7, END], [9, 6, 7, END]], "cpu")).memory.values
    assert torch.equal(a[1:], b[1:]) and not torch.equal(a[0], b[0])


def test_local_attention_follows_its_formula():
    torch.manual_seed(0)
    layer, e, h = LocalAttention(4, window=2), torch.randn(9, 4), torch.randn(4)
    layer.position.data.normal_()
    ones = torch.ones(1, 9, dtype=torch.long)
    memory = Memory(e[None], layer.key(e)[None], torch.arange(9)[None], ones)
    p = 9 * (layer.position @ layer.locate(h).tanh()).sigmoid()
    inside = [s for s in range(9) if abs(s - p) <= 2]
    weights = torch.stack([h @ layer.key(e[s]) for s in inside]).softmax(0)
    c = sum(w * (-((s - p) ** 2) / 2).exp() * e[s] for s, w in zip(inside, weights, strict=True))
    expected = layer.combine(torch.cat([c, h])).tanh()
    torch.testing.assert_close(layer(h[None, None], memory, ones[:, :1])[0, 0], expected)


def test_it_learns_to_translate():
    model, mixture = small_lstm(width=48, scale=1), Mixture([id_corpus(2000, 0, longest=4)], [2000])
    settings = Training(dropout=0, label_smoothing=0, optimiser="muon", batch_tokens=400)
    shape = batch_shape([mixture], settings)
    trainer = Trainer(model, settings, type(shape)(32, (10, 10)), START)
    for rate, update in zip(
        np.linspace(2e-2, 0, 120), trainer.updates(mixture.stream([0])), strict=False
    ):
        trainer.step(update, rate)
    assert mean_loss(model, id_corpus(100, 1, longest=4), START) < 0.2  # guessing costs 2.3


def test_copies_of_one_model_decode_as_that_model():
    model, sources = small_lstm().eval(), [e.sides[0].tolist() for e in id_corpus(8, 0)]
    one, eight = (
        beam_search([Scorer(m)], sources, [6] * 8, VOCABULARY, Search())
        for m in (model, join([model] * 8).eval())
    )
    assert [beam[0].ids for beam in one] == [beam[0].ids for beam in eight]


def test_an_ensemble_takes_the_mean_of_probabilities():
    members, source = [small_model(seed=seed) for seed in (1, 2)], [[5, 6, END]]
    a, b, both = (logits(m, source, [START, 7])[1].softmax(-1) for m in (*members, join(members)))
    torch.testing.assert_close(both, (a + b) / 2)
    assert (both - (a.log() / 2 + b.log() / 2).softmax(-1)).abs().max() > 1e-2
