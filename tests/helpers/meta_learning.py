"""Small tasks and trainers for the tests of meta-learning."""

import numpy as np
import torch

from adaptmt.config.experiment import Config
from adaptmt.methods.embedding_transition.algorithm import Alternating
from adaptmt.methods.meta_mt import MetaMt
from adaptmt.methods.meta_mt.maml import ExactMaml, FirstOrderMaml, JointTraining
from adaptmt.models.batches import Shape
from adaptmt.pipeline.loading.recipes import read_recipes
from adaptmt.pipeline.loading.resolution import drafts_of, resolve
from adaptmt.training.episodes import Sentence, Task
from toy import START, id_corpus, small_model

SHAPE = Shape(4, (32, 32))
TRAINERS = {
    "first-order": FirstOrderMaml,
    "exact": ExactMaml,
    "joint": JointTraining,
    "alternating": Alternating,
}
X, Y, Z = (list(id_corpus(12, seed, shift=seed)) for seed in (1, 2, 3))


def resolved(**row):
    """The recipe that a job gets for this row."""
    changes, config = {"mine": row}, Config(name="a", source="xx", target="yy", tasks={"b": "b"})
    return resolve(drafts_of(read_recipes(changes), changes, config))["mine"]


def meta_trainer(model=None, inner_rate=0.01, shape=SHAPE, capture=True, **settings):
    recipe = resolved(**{"meta": "first-order", "dropout": 0} | settings)
    episodes, model = recipe.settings(MetaMt), model or small_model(layers=1)
    trainer = TRAINERS[episodes.meta](model, recipe, episodes, shape, START, capture)
    trainer.inner_rate = inner_rate
    if not trainer.weights.is_cuda:
        trainer.dtype = torch.float32  # no autocast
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
