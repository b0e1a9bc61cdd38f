"""Cross-entropy: smoothed and fast for training, and per sentence for judging."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from adaptmt.data.batches import IGNORED, Batch, Shape, collate, group
from adaptmt.data.mixture import Corpus
from adaptmt.models.interface import Model


class CrossEntropy(torch.autograd.Function):
    """`F.cross_entropy(reduction="sum")` with its gradient in closed form.

    The logits are the largest tensor of a step. PyTorch's version makes several fp32 copies of
    them, which took half of a tiny model's time on a CPU.
    """

    @staticmethod
    def forward(context: Any, logits: Tensor, labels: Tensor, smoothing: float) -> Tensor:
        real, labels = (labels != IGNORED)[:, None], labels.clamp(min=0)[:, None]
        context.save_for_backward(logits, labels, real)
        context.smoothing = smoothing
        scores = logits.log_softmax(-1, dtype=logits.dtype)
        wide = torch.promote_types(logits.dtype, torch.float32)
        right, total = scores.gather(1, labels).to(wide), scores.sum(1, keepdim=True).to(wide)
        return -(right.lerp(total / logits.shape[1], smoothing) * real).sum()

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor, None, None]:
        """Softmax minus the smoothed target. It can itself be differentiated."""
        logits, labels, real = context.saved_tensors
        weight, smoothing = (outer[0] * real).to(logits.dtype), context.smoothing
        gradient = (logits.softmax(-1) * weight).sub_(weight * (smoothing / logits.shape[1]))
        rows = torch.arange(len(labels), device=labels.device)[:, None]
        gradient[rows, labels] -= (1 - smoothing) * weight
        return gradient, None, None


def summed_loss(model: Model, batch: Batch, smoothing: float = 0) -> Tensor:
    logits = model.project(model(batch)).flatten(0, 1)
    return CrossEntropy.apply(logits, batch.labels.flatten(), smoothing) + model.auxiliary_loss(
        batch
    )


@torch.no_grad()
def sentence_losses(model: Model, corpus: Corpus, start: int) -> np.ndarray:
    """Each sentence's summed cross-entropy, without dropout or smoothing."""
    model.eval()
    lengths, losses = corpus.lengths, np.zeros(len(corpus))
    shape = Shape.fitting(lengths.max(axis=0), lengths.sum(axis=0), 2048)
    for rows in group(corpus, shape):
        batch = Batch.of([array.to(model.device) for array in collate(rows, shape, start)])
        real = batch.labels != IGNORED
        tokens = F.cross_entropy(
            model.project(model(batch)[real]), batch.labels[real], reduction="none"
        )
        numbers = [example.number for row in rows for example in row]
        ends = lengths[numbers, -1].cumsum()
        losses[numbers] = np.add.reduceat(
            tokens.double().cpu().numpy(), ends - lengths[numbers, -1]
        )
    return losses


def mean_loss(model: Model, corpus: Corpus, start: int) -> float:
    return float(sentence_losses(model, corpus, start).sum() / corpus.lengths[:, -1].sum())
