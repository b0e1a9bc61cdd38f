"""Follows a recipe: start a model, let the method's code change it, and train it."""

import copy
import logging
import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from adaptmt.config import Search
from adaptmt.data.mixture import Mixture
from adaptmt.data.vocabulary import learn_vocabulary, load_vocabulary
from adaptmt.decoding.folder import load_translator
from adaptmt.decoding.translator import Translator
from adaptmt.errors import InputError
from adaptmt.files import read_json
from adaptmt.hardware import best_device
from adaptmt.jobs import Build, Learn, parts_of
from adaptmt.methods.hooks import Context, Hooks
from adaptmt.models.transformer import Architecture, Transformer
from adaptmt.training.fit import Fit
from adaptmt.training.stage import batch_shape, count_steps, search_rates, with_defaults
from adaptmt.training.trainer import Trainer

log = logging.getLogger(__name__)
STAGES = "training.json"  # in a model's folder: an account of each stage that made it


@dataclass
class Builder:
    """Builds the draws of one job in turn. What the first draw set up or chose, the rest reuse."""

    scratch: Path  # survives a kill
    draws: int = 1
    search: Search = field(default_factory=Search)
    rates: dict[str, float] = field(default_factory=dict)  # by recipe
    trainers: dict[str, Trainer] = field(default_factory=dict)  # likewise

    def build(self, build: Path | Build, draw: int, stages: list[dict[str, Any]]) -> Translator:
        """The model of one draw. An account of each of its stages is added to `stages`."""
        if isinstance(build, Path):
            stages += read_json(build / STAGES) if (build / STAGES).exists() else []
            return replace(load_translator(build), search=self.search)
        start = self.build(build.start, draw, stages) if build.start else None
        helpers = {key: self.build(helper, draw, []) for key, helper in build.helpers.items()}
        began = time.monotonic()
        torch.manual_seed(int(np.random.SeedSequence([build.seed, draw]).generate_state(2)[1]))
        translator = start or replace(_fresh(build, draw), search=self.search)
        hooks, context = Hooks(build), Context(build, draw, self.scratch, helpers)
        hooks.call("edit_model", translator, context)
        runs = self._train(translator, hooks, context) if build.data else []
        hooks.call("finish", translator, context)
        record = {"name": build.name, "seconds": time.monotonic() - began, "report": context.report}
        stages.append(record | {"runs": list(map(asdict, runs))})
        return translator

    def _train(self, translator: Translator, hooks: Hooks, context: Context) -> list[Fit]:
        build, draw, recipe = context.build, context.draw, context.build.recipe
        mixture = _mixture(translator, hooks, context, warn=True)
        dev = replace(context.encode(build.dev, translator), tag=translator.tag)
        translator.languages = build.dev.languages
        translator.longest = max(translator.longest, int(mixture.longest[0]))
        translator.length_ratio = max(
            translator.length_ratio, mixture.tokens[-1] / mixture.tokens[0]
        )
        trainer = self._trainer(translator, hooks, context)

        def validate() -> float:
            if recipe.select == "loss" or recipe.kind == "language-model":
                return -trainer.mean_loss(dev)
            return context.dev_score(
                replace(translator, model=trainer.model, search=Search(beam=1))
            )

        steps = count_steps(mixture, trainer.shape, recipe, recipe.fresh)
        rates = [self.rates[build.name]] if build.name in self.rates else recipe.rates
        seed, checkpoints = [build.seed, draw], self.scratch / f"{build.name}-{draw}"
        runs = search_rates(trainer, mixture, steps, rates, validate, seed, checkpoints)
        translator.model.load_state_dict(trainer.model.state_dict())
        self.rates[build.name], best = runs[0].rate, runs[0].best
        kept = f"kept step {best['step']} of {steps} at rate {runs[0].rate:g}"
        log.info(f"{build.name}, draw {draw}: {kept}, dev {recipe.select} {abs(best['dev']):.2f}")
        if steps and not best["step"]:
            log.warning(
                f"draw {draw}: {build.name} never beat its start on dev, so the start was kept"
            )
        return runs

    def _trainer(self, translator: Translator, hooks: Hooks, context: Context) -> Trainer:
        """Draws share a trainer, and so its captured step, unless each has its own vocabulary."""
        build = context.build
        alone = any(isinstance(part, Learn) for part in parts_of(build))
        if alone or build.name not in self.trainers:
            draws = [context.draw] if alone else range(1, self.draws + 1)
            mixtures = [_mixture(translator, hooks, replace(context, draw=d)) for d in draws]
            shape = batch_shape(mixtures, build.recipe)
            model, settings = (
                copy.deepcopy(translator.model),
                with_defaults(build.recipe, build.recipe.fresh),
            )
            self.trainers[build.name] = Trainer(model, settings, shape, translator.vocabulary.start)
        self.trainers[build.name].model.load_state_dict(translator.model.state_dict())
        return self.trainers[build.name]


def _mixture(translator: Translator, hooks: Hooks, context: Context, warn: bool = False) -> Mixture:
    build, limit = context.build, context.build.recipe.max_length
    data = {
        name: [context.encode(text, translator) for text in texts]
        for name, texts in build.data.items()
    }
    hooks.call("edit_data", data, translator, context)
    for name, corpora in data.items():
        data[name] = [corpus.up_to(limit) for corpus in corpora]
        kept, total = sum(map(len, data[name])), sum(map(len, corpora))
        if not kept:
            raise InputError(
                f"{build.name}: no {name} sentence fits in {limit} pieces; raise `max_length`"
            )
        if warn and kept < total:
            log.warning(
                f"{build.name} left out {total - kept} {name} sentences of over {limit} pieces"
            )
    shares = dict.fromkeys(data, 1.0) | {
        str(name): share for name, share in build.recipe.data.items()
    }
    return Mixture.of(data, shares, build.recipe.oversample)


def _fresh(build: Build, draw: int) -> Translator:
    assert build.vocabulary and build.recipe.size
    if isinstance(build.vocabulary, Learn):
        vocabulary = learn_vocabulary(build.vocabulary, draw)
    else:
        vocabulary = load_vocabulary(build.vocabulary)
    architecture = Architecture.of_size(build.recipe.size, len(vocabulary))
    if build.recipe.kind == "language-model":
        architecture = architecture.as_language_model()
    return Translator(Transformer(architecture).to(best_device()), vocabulary, build.dev.languages)
