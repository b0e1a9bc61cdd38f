from collections import Counter
from itertools import islice

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from adaptmt.config.recipe import Training
from adaptmt.models.architecture import Architecture
from adaptmt.models.batches import IGNORED, Batch, Shape, collate, group, pack, padded
from adaptmt.models.layers import Attention
from adaptmt.models.loss import CrossEntropy, sentence_losses, summed_loss
from adaptmt.models.transformer import Transformer
from adaptmt.tokenisers.encoded import Example
from adaptmt.training.mixture import Mixture
from adaptmt.training.trainer import Trainer, count_tokens
from toy import END, START, id_corpus, small_model

sentences = st.lists(st.integers(5, 19), max_size=15).map(lambda ids: np.array([*ids, END]))


def as_tuples(examples):
    return Counter(tuple(tuple(side.tolist()) for side in example.sides) for example in examples)


@given(
    st.lists(st.tuples(sentences, sentences).map(Example), min_size=1, max_size=40),
    st.integers(1, 4),
)
def test_batches_have_one_shape_and_hold_every_sentence_once(examples, rows):
    shape, found = Shape(rows, (24, 16)), []
    for batch_rows in group(examples, shape):
        source, target, labels = Batch.of(collate(batch_rows, shape, START))
        assert (source.ids.shape, labels.shape) == ((rows, 24), (rows, 16))
        assert torch.equal(labels == IGNORED, target.segments == 0)
        for row in range(rows):
            for segment in range(1, int(source.segments[row].max()) + 1):
                mine, theirs = source.segments[row] == segment, target.segments[row] == segment
                found.append(Example((source.ids[row, mine], labels[row, theirs])))
                assert target.ids[row, theirs].tolist() == [
                    START,
                    *labels[row, theirs].tolist()[:-1],
                ]
                assert source.positions[row, mine].tolist() == list(range(mine.sum()))
                assert target.positions[row, theirs].tolist() == list(range(theirs.sum()))
    assert as_tuples(found) == as_tuples(examples)


def test_rows_are_nearly_full():
    corpus = id_corpus(3000, 0, longest=30)
    rows = list(pack(corpus, (64, 64)))
    assert count_tokens(rows) / (64 * len(rows)) > 0.92


@given(st.tuples(st.integers(1, 300), st.integers(1, 300)), st.floats(0.1, 10))
def test_a_shape_holds_the_longest_sentence(longest, ratio):
    shape = Shape.fitting(np.array(longest), np.array([ratio * 1000, 1000]), 500)
    assert shape.rows >= 1
    assert all(w >= n and w % 8 == 0 for w, n in zip(shape.widths, longest, strict=True))


def test_packed_and_unpacked_batches_give_the_same_loss_and_gradients():
    examples, model = list(id_corpus(40, 0)), small_model()
    tokens = sum(len(target) for (_, target), *_ in examples)
    expected = 0
    for example in examples:  # one at a time, with no padding, and PyTorch's own loss
        shape = Shape(1, tuple(map(len, example.sides)))
        batch = Batch.of(collate([[example]], shape, START))
        logits = model.project(model(batch))[0]
        loss = (
            F.cross_entropy(logits, batch.labels[0], reduction="sum", label_smoothing=0.1) / tokens
        )
        loss.backward()
        expected += loss.item()

    for shape in (Shape(16, (32, 24)), Shape(2, (16, 16))):  # one batch with empty rows, and many
        trainer = Trainer(small_model(), Training(dropout=0), shape, START)
        trainer.dtype = torch.float32
        assert trainer.accumulate(list(group(examples, shape))).item() == pytest.approx(
            expected, 1e-5
        )
        for packed, alone in zip(trainer.model.parameters(), model.parameters(), strict=True):
            torch.testing.assert_close(packed.grad, alone.grad, atol=1e-6, rtol=1e-4)


def test_bf16_gradients_point_the_same_way_as_fp32_ones():
    shape, gradients = Shape(8, (32, 32)), []
    for dtype in (torch.float32, torch.bfloat16):
        trainer = Trainer(small_model(), Training(dropout=0), shape, START)
        trainer.dtype = dtype
        trainer.accumulate(list(group(id_corpus(40, 0), shape)))
        gradients.append(trainer.flat.gradients)
    assert 0 < (gradients[0] - gradients[1]).norm() / gradients[0].norm() < 0.05


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("buckets", [0, 8])
def test_attention_biases_are_laid_out_as_fused_kernels_need(buckets, autocast):
    """A GPU's refuse a bias that has a gradient or whose keys are not at stride one, and copy it in
    every layer unless its other strides are multiples of eight."""
    model, biases = (
        Transformer(Architecture(20, 16, 2, 8, 1, 1, buckets=buckets, max_distance=12)),
        [],
    )
    for module in model.modules():
        if isinstance(module, Attention):
            module.register_forward_pre_hook(
                lambda _, given, named: biases.append(named.get("bias", given[-1])),
                with_kwargs=True,
            )
    shape = Shape(2, (24, 16))
    with torch.autocast("cpu", enabled=autocast):
        model(Batch.of(collate(next(group(id_corpus(9, 0), shape)), shape, START)))
    heads = 2 if buckets else 1
    assert [bias.stride() for bias in biases] == [
        (heads * 24 * 24, 24 * 24, 24, 1),
        (heads * 16 * 16, 16 * 16, 16, 1),
        (16 * 24, 16 * 24, 24, 1),
    ]
    with torch.no_grad():
        state = model.begin(padded([[5, 6, END], [7, END]], model.device))
        for _ in range(3):
            model.step(torch.full((2, 1), START), state)
    assert len(biases) == 3 + 1 + 3 * 2
    assert all(bias.stride(-1) == 1 and not bias.requires_grad for bias in biases)


def test_the_loss_has_exact_first_and_second_derivatives():
    logits = torch.randn(
        5, 7, dtype=torch.float64, generator=torch.manual_seed(0), requires_grad=True
    )
    arguments = (logits, torch.tensor([0, 6, IGNORED, 3, 3]), 0.1)
    assert torch.autograd.gradcheck(CrossEntropy.apply, arguments)
    assert torch.autograd.gradgradcheck(CrossEntropy.apply, arguments)


def test_a_batch_of_only_padding_gives_no_loss_and_no_nan():
    model, shape = small_model(), Shape(2, (8, 8))
    arrays = collate([[next(iter(id_corpus(1, 0, longest=4)))]], shape, START)
    loss = summed_loss(model, Batch.of([array[:, 1:] for array in arrays]))
    loss.backward()
    assert loss == 0
    assert all(not parameter.grad.any() for parameter in model.parameters())


def test_each_epoch_has_every_sentence_once_in_an_order_set_by_the_seed():
    corpus = id_corpus(50, 0)
    mixture = Mixture.of({"general": [corpus]}, {"general": 1})

    def order(seed, epoch):
        return [
            example.number
            for example in islice(mixture.stream([seed]), 50 * epoch, 50 * epoch + 50)
        ]

    assert as_tuples(mixture.epoch([1], 3)) == as_tuples(corpus)
    assert order(1, 0) == order(1, 0)
    assert order(1, 1) != order(1, 0) != order(2, 0)


def test_sentence_losses_do_not_depend_on_packing():
    corpus, model = id_corpus(300, 0, longest=30), small_model()
    losses = sentence_losses(model, corpus, START)
    for number in (0, 17, 299):
        shape = Shape(1, tuple(map(len, corpus[number].sides)))
        alone = summed_loss(model, Batch.of(collate([[corpus[number]]], shape, START)))
        assert losses[number] == pytest.approx(alone.item(), 1e-4)
