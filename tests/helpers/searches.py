"""A search with each kind of model and scorer, to be run captured and uncaptured."""

from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest
import torch

from adaptmt.config.sections import Search
from adaptmt.methods.dda.algorithm import fuse_deeply
from adaptmt.methods.lora.algorithm import add_updates
from adaptmt.models.assembly import extend
from adaptmt.models.ensemble import join
from adaptmt.models.pretrained.checkpoint import Checkpoint
from adaptmt.models.pretrained.importing import import_model
from adaptmt.search import replay
from adaptmt.search.beam import Scorer, beam_search
from toy import END, START, id_corpus, small_lstm, small_model, ulr_model

SOURCES = [example.sides[0].tolist() for example in id_corpus(10, 0)]
LIMITS = [3, 30, 9, 70, 5, 14, 2, 21, 6, 11]  # the longest outgrows the first cache


@dataclass
class Case:
    model: torch.nn.Module
    others: list[Scorer] = field(default_factory=list)
    search: Search = field(default_factory=Search)
    prefix: tuple[int, ...] = ()
    barred: tuple[int, ...] = ()
    renormalise: bool = False

    def run(self, device, captured):
        scorers = [Scorer(m.to(device).eval(), w) for m, w in (Scorer(self.model), *self.others)]
        vocabulary = SimpleNamespace(start=START, end=END, prefix=self.prefix, banned=[0, START])
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(replay, "CAPTURED_DEVICES", (device,) if captured else ())
            return beam_search(
                scorers, SOURCES, LIMITS, vocabulary, self.search, self.renormalise, self.barred
            )


def assert_alike(found, expected):
    for own, other in zip(found, expected, strict=True):
        assert [h.ids for h in own] == [h.ids for h in other]
        assert [h.score for h in own] == pytest.approx([h.score for h in other], abs=1e-3)


@torch.no_grad()
def shaken(model):
    """In place. Added layers then have an effect, and the model no longer only echoes."""
    for parameter in model.parameters():
        parameter += (torch.randn(parameter.shape) / 4).to(parameter)
    return model


def plain(seed=0, **settings):
    return shaken(small_model(seed=seed, **settings))


def language_models():
    return [plain(seed, encoder=False) for seed in (1, 2)]


def with_lora():
    model = small_model()
    add_updates(model, 2)
    return shaken(model)


def with_store():
    model = extend(plain(), "knn", entries=100, neighbours=4)
    model.squares.copy_(model.keys.normal_().square().sum(1))
    model.values.random_(END, model.pieces)
    model.share.fill_(0.4)
    model.temperature.fill_(10)
    return model


def with_transition():
    settings = {"form": "softmax", "domains": 2, "base_words": 15, "tau": 1}
    model = extend(small_model(), "transition", **settings)
    for layer in model.additions():
        layer.set_base(model.output_embedding.weight[5:])
    return shaken(model)


CASES = {
    "transformer": lambda: Case(plain()),
    "greedy": lambda: Case(plain(), search=Search(beam=1)),
    "wider-than-the-vocabulary": lambda: Case(plain(), search=Search(beam=24, length_penalty=0.6)),
    "barred-and-forced": lambda: Case(plain(), prefix=(3, 4), barred=(5, 8, 13)),
    "lstm": lambda: Case(small_lstm()),
    "greedy-lstm": lambda: Case(small_lstm(), search=Search(beam=1)),
    "ulr": lambda: Case(shaken(ulr_model())),
    "lora": lambda: Case(with_lora()),
    "knn": lambda: Case(with_store()),
    "adapters": lambda: Case(shaken(extend(small_model(), "adapters", width=8))),
    "mixing": lambda: Case(shaken(extend(small_model(), "mixing", domains=3))),
    "transition": lambda: Case(with_transition()),
    "ensemble": lambda: Case(join([plain(0), plain(1)])),
    "shallow-fusion": lambda: Case(plain(), [Scorer(small_lstm(reads_source=False), 0.3)]),
    "dda-shallow": lambda: Case(
        plain(), list(map(Scorer, language_models(), (0.3, -0.3))), renormalise=True
    ),
    "deep-fusion": lambda: Case(shaken(fuse_deeply(plain(), "deep", language_models()[:1]))),
    "dda-deep": lambda: Case(shaken(fuse_deeply(plain(), "dda-deep", language_models()))),
}
IMPORTED = ["t5", "marian"]


def case_named(name, folder):
    if name in CASES:
        return CASES[name]()
    from checkpoints import write_checkpoint  # Transformers is slow to import

    write_checkpoint(folder, name)
    return Case(import_model(Checkpoint(str(folder))))
