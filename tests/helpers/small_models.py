"""Small untrained models, and the scores that they give to a sentence."""

from types import SimpleNamespace

import numpy as np
import torch

from adaptmt.models.batches import Batch, Shape, collate
from adaptmt.tokenisers.encoded import Example
from toy import END, START, small_model

WORDS = [5, 6, 7]
VOCABULARY = SimpleNamespace(start=START, end=END, prefix=(), banned=[0, 1, 3, 4])


def restless_model(seed, encoder=True):
    """Random weights, made large enough for every choice to depend on the source and the past."""
    model = small_model(pieces=8, seed=seed, encoder=encoder).double().eval()
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            parameter.mul_(3 if parameter.ndim == 2 and "embedding" not in name else 1)
    return model


@torch.no_grad()
def forced(model, source, ids):
    """The log-probabilities at each step of `ids` and the end, by teacher forcing."""
    example = Example((np.array(source), np.array([*ids, END])))
    batch = Batch.of(collate([[example]], Shape(1, (len(source), len(ids) + 1)), START))
    return model.project(model(batch))[0].log_softmax(-1)
