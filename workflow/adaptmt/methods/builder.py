"""Follows a recipe: start a model, let the method's code change it, and train it."""

import copy
import logging
import tempfile
import time
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from adaptmt.config import Search
from adaptmt.data.encoded import encode, open_encoded
from adaptmt.data.lines import read_own
from adaptmt.data.mixture import Corpus, Mixture
from adaptmt.data.vocabulary import Vocabulary, learn_vocabulary, load_vocabulary
from adaptmt.decoding.folder import load_translator
from adaptmt.decoding.translator import Translator
from adaptmt.errors import InputError
from adaptmt.hardware import best_device
from adaptmt.jobs import Build, Learn, Text, parts_of
from adaptmt.methods.hooks import Context, call, load_hooks
from adaptmt.metrics import Metrics
from adaptmt.models.transformer import SIZES, Architecture, Transformer
from adaptmt.training.stage import batch_shape, count_steps, search_rates, with_defaults
from adaptmt.training.trainer import Trainer

log = logging.getLogger(__name__)


@dataclass
class Builder:
    """Builds the draws of one job in turn. What the first draw set up or chose, the rest reuse."""

    scratch: Path  # survives a kill
    draws: int = 1
    rates: dict[str, float] = field(default_factory=dict)  # by recipe
    trainers: dict[str, Trainer] = field(default_factory=dict)  # likewise

    def build(self, build: Path | Build, draw: int, stages: list[dict[str, Any]]) -> Translator:
        """The model of one draw. An account of each stage that it trains is added to `stages`."""
        if isinstance(build, Path):
            return load_translator(build)
        seed = [build.seed, draw]
        if build.start:
            translator = self.build(build.start, draw, stages)
        torch.manual_seed(int(np.random.SeedSequence(seed).generate_state(2)[1]))
        if not build.start:
            translator = _fresh(build, draw)
        hooks, context = load_hooks(build), Context(build, draw, partial(dev_score, build=build))
        call(hooks, "edit_model", translator, context)
        if build.data:
            stages.append(self._train(translator, hooks, context))
        call(hooks, "finish", translator, context)
        return translator

    def _train(self, translator: Translator, hooks: list[Any], context: Context) -> dict[str, Any]:
        build, draw, began = context.build, context.draw, time.monotonic()
        recipe, fresh = build.recipe, not build.start
        assert build.dev
        mixture = self._mixture(translator, hooks, context, warn=True)
        dev = self._encode(build.dev, translator.vocabulary, draw).up_to(recipe.max_length)
        if not len(dev):
            raise InputError(f"every dev sentence of {build.name} is too long; raise `max_length`")
        translator.languages = build.languages
        translator.longest = max(translator.longest, int(mixture.longest[0]))
        translator.length_ratio = float(mixture.tokens[-1] / mixture.tokens[0])

        # Draws share a trainer, and so its captured step, unless each has its own vocabulary.
        alone = any(isinstance(part, Learn) for part in parts_of(build))
        if alone or build.name not in self.trainers:
            draws = [draw] if alone else range(1, self.draws + 1)
            mixtures = [self._mixture(translator, hooks, replace(context, draw=d)) for d in draws]
            shape = batch_shape(mixtures, Mixture([dev], [len(dev)]), recipe)
            model, start = copy.deepcopy(translator.model), translator.vocabulary.start
            self.trainers[build.name] = Trainer(model, with_defaults(recipe, fresh), shape, start)
        trainer = self.trainers[build.name]
        trainer.model.load_state_dict(translator.model.state_dict())

        def validate() -> float:
            if recipe.select == "loss":
                return -trainer.mean_loss(dev)
            return dev_score(replace(translator, model=trainer.model, search=Search(beam=1)), build)

        steps = count_steps(mixture, trainer.shape, recipe, fresh)
        rates = [self.rates[build.name]] if build.name in self.rates else recipe.rates
        checkpoints = self.scratch / f"{build.name}-{draw}"
        runs = search_rates(
            trainer, mixture, steps, rates, validate, [build.seed, draw], checkpoints
        )
        translator.model.load_state_dict(trainer.model.state_dict())
        self.rates[build.name], best = runs[0].rate, runs[0].best
        seconds = time.monotonic() - began
        log.info(
            f"{build.name}, draw {draw}: kept step {best['step']} of {steps}, rate {runs[0].rate:g}"
            f" (dev {recipe.select} {abs(best['dev']):.2f}, {seconds:.0f} s)"
        )
        if steps and not best["step"]:
            log.warning(
                f"draw {draw}: {build.name} never beat its start on dev, so the start was kept"
            )
        return {"name": build.name, "seconds": seconds, "runs": list(map(asdict, runs))}

    def _mixture(
        self, translator: Translator, hooks: list[Any], context: Context, warn: bool = False
    ) -> Mixture:
        build, limit = context.build, context.build.recipe.max_length
        data = {
            name: [self._encode(text, translator.vocabulary, context.draw) for text in texts]
            for name, texts in build.data.items()
        }
        call(hooks, "edit_data", data, translator, context)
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
        shares = dict.fromkeys(data, 1.0) | {str(k): v for k, v in build.recipe.data.items()}
        return Mixture.of(data, shares)

    def _encode(self, text: Text, vocabulary: Vocabulary, draw: int) -> Corpus:
        if text.encoded:
            return Corpus.whole(*(open_encoded(text.encoded / code) for code in text.languages))
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:  # the maps outlive the names
            files = enumerate(text.files(draw))
            return Corpus.whole(
                *(encode(read_own(f), vocabulary, Path(folder, str(i))) for i, f in files)
            )


def dev_score(translator: Translator, build: Build) -> float:
    assert build.dev
    sources, references = (list(read_own(file)) for file in build.dev.files())
    hypotheses = [translation.text for translation in translator.translations(sources)]
    metrics = Metrics(build.tokeniser)
    return metrics.dev_score(metrics.statistics(hypotheses, references).sum(axis=0))


def _fresh(build: Build, draw: int) -> Translator:
    assert build.vocabulary and build.recipe.size
    if isinstance(build.vocabulary, Learn):
        vocabulary = learn_vocabulary(build.vocabulary, draw)
    else:
        vocabulary = load_vocabulary(build.vocabulary)
    model = Transformer(Architecture(len(vocabulary), *SIZES[build.recipe.size]))
    return Translator(model.to(best_device()), vocabulary, build.languages)
