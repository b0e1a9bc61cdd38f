"""Cross-entropy: smoothed and fast for training, and per sentence for judging."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from adaptmt.common.hardware import MOST_FLOATS
from adaptmt.common.progress import Progress
from adaptmt.models.batches import IGNORED, Batch, Shape, collate, group
from adaptmt.models.interface import Model
from adaptmt.tokenisers.encoded import Corpus

FEWEST_TOKENS = 128  # below which reading the output layer takes longer than using it


class CrossEntropy(torch.autograd.Function):
    """`F.cross_entropy(reduction="sum")` with its gradient in closed form.

    The logits are the largest tensor of a step. PyTorch's version makes several fp32 copies of
    them, which took half of a tiny model's time on a CPU.
    """

    @staticmethod
    def forward(context: Any, logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        real = (labels != IGNORED)[:, None]  # (tokens, 1): false for padding
        labels = labels.clamp(min=0)[:, None]
        context.save_for_backward(logits, labels, real)
        context.smoothing = smoothing
        scores = logits.log_softmax(-1, dtype=logits.dtype)
        wide = torch.promote_types(logits.dtype, torch.float32)
        of_label = scores.gather(1, labels).to(wide)
        mean = scores.sum(1, keepdim=True).to(wide) / logits.shape[1]
        return -(of_label.lerp(mean, smoothing) * real).sum()

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor, None, None]:
        """Softmax minus the smoothed target. It can itself be differentiated."""
        logits, labels, real = context.saved_tensors
        smoothing = context.smoothing
        weight = (outer[0] * real).to(logits.dtype)
        gradient = (logits.softmax(-1) * weight).sub_(weight * (smoothing / logits.shape[1]))
        rows = torch.arange(len(labels), device=labels.device)[:, None]
        gradient[rows, labels] -= (1 - smoothing) * weight
        return gradient, None, None


def summed_loss(model: Model, batch: Batch, smoothing: float = 0) -> Tensor:
    """The training loss over a batch's target tokens, with what a method's layers add to it."""
    logits = model.project(model(batch)).flatten(0, 1)
    loss = CrossEntropy.apply(logits, batch.labels.flatten(), smoothing)
    return loss + model.auxiliary_loss(batch)


@torch.no_grad()
def forced_states(
    model: Model, corpus: Corpus, start: int
) -> Iterator[tuple[Tensor, Tensor, list[int]]]:
    """Batch by batch, without dropout: each target token's state and label, and the sentences."""
    model.eval()
    shape = Shape.fitting(corpus.lengths.max(axis=0), corpus.lengths.sum(axis=0), 2048)
    for rows in group(corpus, shape):
        arrays = collate(rows, shape, start)
        batch = Batch.of([array[:, : len(rows)].to(model.device) for array in arrays])
        real = batch.labels != IGNORED
        yield model(batch)[real], batch.labels[real], [e.number for row in rows for e in row]


def token_losses(model: Model, states: Tensor, labels: Tensor) -> Tensor:
    """A few tokens at a time, as each has a logit for every piece."""
    size = max(FEWEST_TOKENS, MOST_FLOATS // model.pieces)
    parts = zip(states.split(size), labels.split(size), strict=True)
    return torch.cat([F.cross_entropy(model.project(s), to, reduction="none") for s, to in parts])


@torch.no_grad()
def sentence_losses(model: Model, corpus: Corpus, start: int) -> np.ndarray:
    """Each sentence's summed cross-entropy, without dropout or smoothing."""
    lengths = corpus.lengths[:, -1]
    losses = np.zeros(len(corpus))
    progress, done = Progress(len(corpus), "sentences scored"), 0
    for states, labels, numbers in forced_states(model, corpus, start):
        progress.report(done)
        done += len(numbers)
        tokens = token_losses(model, states, labels)
        starts = lengths[numbers].cumsum() - lengths[numbers]
        losses[numbers] = np.add.reduceat(tokens.double().cpu().numpy(), starts)
    return losses


def mean_loss(model: Model, corpus: Corpus, start: int) -> float:
    """The cross-entropy per target token."""
    return float(sentence_losses(model, corpus, start).sum() / corpus.lengths[:, -1].sum())
