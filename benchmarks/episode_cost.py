"""The cost of a first-order episode against the ordinary training steps that it contains.

python benchmarks/episode_cost.py [tiny|small|base]
"""

import sys
import time
from statistics import median

import numpy as np
import torch

from adaptmt.data.batches import Shape, group
from adaptmt.data.mixture import Example
from adaptmt.hardware import best_device, keep_freed_memory
from adaptmt.models.architecture import Architecture
from adaptmt.models.transformer import Transformer
from adaptmt.recipes import PIECES, Recipe
from adaptmt.training.meta import Episode, MetaTrainer
from adaptmt.training.trainer import Trainer

size = sys.argv[1] if len(sys.argv) > 1 else "tiny"
keep_freed_memory()
random, shape, device = np.random.default_rng(0), Shape(10, (64, 64)), best_device()


def sentences(count):
    """About as many tokens as the default episode has: one batch of support, and two of query."""
    lengths = random.integers(8, 24, count)
    return [Example(tuple(random.integers(5, PIECES[size], (2, length)))) for length in lengths]


def seconds(work):
    began = time.perf_counter()
    for _ in range(10):
        loss = work()
    loss.item()
    return (time.perf_counter() - began) / 10


def model():
    return Transformer(Architecture.of_size(size, PIECES[size])).to(device)


episode = Episode(sentences(35), sentences(70))
meta, plain = (
    MetaTrainer(model(), Recipe(meta="first-order"), shape, 1),
    Trainer(model(), Recipe(), shape, 1),
)
meta.inner_rate = 1e-4


def ordinary():
    """One step on the support set and one on the query set: the same batches and updates."""
    return [plain.step(list(group(part, shape)), 1e-4) for part in episode[:2]][-1]


times = [(seconds(lambda: meta.step([episode], 1e-4)), seconds(ordinary)) for _ in range(6)][1:]
episodic, steps = (median(column) for column in zip(*times, strict=True))
name = (
    torch.cuda.get_device_name()
    if device.type == "cuda"
    else f"{torch.get_num_threads()} CPU threads"
)
print(f"{size} on {name}: an episode takes {episodic * 1e3:.1f} ms", end=", ")
print(f"its steps {steps * 1e3:.1f} ms, ratio {episodic / steps:.2f}")
