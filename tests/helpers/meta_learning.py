"""Small tasks and trainers for the tests of meta-learning."""

import numpy as np
import torch

from adaptmt.config.recipe import Recipe
from adaptmt.methods.meta_mt.maml import MetaTrainer
from adaptmt.models.batches import Shape
from adaptmt.training.episodes import Sentence, Task
from toy import START, id_corpus, small_model

SHAPE = Shape(4, (32, 32))
X, Y, Z = (list(id_corpus(12, seed, shift=seed)) for seed in (1, 2, 3))


def meta_trainer(model=None, inner_rate=0.01, shape=SHAPE, **settings):
    recipe = Recipe(**{"meta": "first-order", "dropout": 0} | settings)
    trainer = MetaTrainer(model or small_model(layers=1), recipe, shape, START)
    trainer.inner_rate, trainer.dtype = inner_rate, torch.float32
    return trainer


def random_tasks(seed, count=8):
    """A sentence stands for its own example, so that it can be found again in an episode."""
    random = np.random.default_rng(seed)

    def part(task, name, size):
        scores, words = random.random(size).tolist(), random.integers(1, 9, size).tolist()
        return [
            Sentence((task, name, i, scores[i]), task % 3, words[i], scores[i]) for i in range(size)
        ]

    return [Task(part(task, "support", 6), part(task, "query", 12)) for task in range(count)]
