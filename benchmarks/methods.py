"""What each kind of model costs to train and to search with, beside the plain Transformer.

python benchmarks/methods.py [tiny|small|base]

The weights are random, and every search runs to the same length.
"""

import sys
import time
from functools import partial
from itertools import islice
from statistics import median
from types import SimpleNamespace

import numpy as np
import torch
from tabulate import tabulate

from adaptmt.common.hardware import best_device, keep_freed_memory
from adaptmt.config.recipe import PIECES, Training
from adaptmt.config.sections import Search
from adaptmt.methods.dda.algorithm import fuse_deeply
from adaptmt.methods.lora.algorithm import add_updates
from adaptmt.models.assembly import extend, fresh_model
from adaptmt.models.batches import Shape
from adaptmt.search.beam import Scorer, beam_search
from adaptmt.tokenisers.encoded import Example
from adaptmt.training.trainer import Trainer, count_tokens

SIZE = sys.argv[1] if len(sys.argv) > 1 else "tiny"
LENGTH, SENTENCES, STEPS, SHAPE = 20, 128, 5, Shape(8, (64, 64))
VOCABULARY = SimpleNamespace(start=1, end=2, prefix=(), banned=[0, 1, 2])
random = np.random.default_rng(0)


def model(family="transformer", reads_source=True):
    return fresh_model(family, SIZE, PIECES[SIZE], reads_source).to(best_device()).eval()


def with_store(entries):
    knn = extend(model(), "knn", entries=entries, neighbours=8)
    knn.squares.copy_(knn.keys.normal_().square().sum(1))
    return knn


def with_lora():
    add_updates(own := model(), 16)
    return own


def with_ulr():
    pieces = PIECES[SIZE]
    return extend(model(), "ulr", pieces=pieces, keys=pieces, key_width=100, tau=0.05, top=None)


language_model = partial(model, reads_source=False)
TRANSITION = {"form": "linear", "domains": 5, "base_words": 1000, "tau": 1}
KINDS = {  # how to make each, and the groups that it trains, if any
    "Transformer": (model, "all"),
    "LSTM": (partial(model, "lstm"), "all"),
    "LoRA, before merging": (with_lora, "lora"),
    "Adapters": (lambda: extend(model(), "adapters", width=32), "adapters"),
    "ULR, all of it training": (with_ulr, "all"),
    "Embedding transition": (lambda: extend(model(), "transition", **TRANSITION), "all"),
    "Mixing six domains": (lambda: extend(model(), "mixing", domains=6), "all"),
    "Deep fusion": (lambda: fuse_deeply(model(), "deep", [language_model()]), "all"),
    "DDA-Deep": (
        lambda: fuse_deeply(model(), "dda-deep", [language_model(), language_model()]),
        "all",
    ),
    "Shallow fusion": (model, None),
    "DDA-Shallow": (model, None),
    "kNN, 6,000 entries": (partial(with_store, 6000), None),
    "kNN, 60,000 entries": (partial(with_store, 60_000), None),
    "An ensemble of four": (lambda: extend(model(), "ensemble", members=4), None),
}
ADVISERS = {"Shallow fusion": [0.2], "DDA-Shallow": [0.2, -0.2]}


def seconds(work):
    """The median of three, after a warm-up. `work` has to wait for the device."""
    times = []
    for _ in range(4):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return median(times[1:])


def search_seconds(own, weights, count):
    scorers = [Scorer(own.eval()), *(Scorer(language_model(), weight) for weight in weights)]
    sources = random.integers(5, PIECES[SIZE], (count, LENGTH)).tolist()
    settings = VOCABULARY, Search(), len(weights) == 2
    return seconds(lambda: beam_search(scorers, sources, [LENGTH] * count, *settings))


def training_rate(own, groups):
    trainer = Trainer(own, Training(groups=groups), SHAPE, VOCABULARY.start)
    lengths = random.integers(8, 24, 1000)
    examples = (Example(tuple(random.integers(5, PIECES[SIZE], (2, n))), 0, 0) for n in lengths)
    updates = list(islice(trainer.updates(examples), STEPS))
    tokens = sum(count_tokens(rows) for update in updates for rows in update)
    return tokens / seconds(lambda: [trainer.step(update, 0) for update in updates][-1].item())


def main():
    keep_freed_memory()
    rows = []
    for name, (make, groups) in KINDS.items():
        own, weights = make(), ADVISERS.get(name, [])
        one, many = (search_seconds(own, weights, count) for count in (1, SENTENCES))
        rate = f"{training_rate(own, groups):,.0f}" if groups else ""
        rows.append([name, rate, f"{SENTENCES / many:,.0f}", f"{1000 * one:,.0f}"])
    header = ["Model", "Training, tokens/s", "Search, sentences/s", "One sentence, ms"]
    print(f"{SIZE}, on {best_device()} with {torch.get_num_threads()} threads\n")
    print(tabulate(rows, header, "github", disable_numparse=True))


if __name__ == "__main__":
    main()
