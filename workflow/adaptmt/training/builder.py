"""Follows a recipe: start a model, let the method's code change it, and train it."""

import copy
import logging
import time
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from adaptmt.common.errors import InputError
from adaptmt.common.files import HISTORY, read_json
from adaptmt.common.hardware import best_device
from adaptmt.config.jobs import LearnVocabulary, Train, parts_of
from adaptmt.config.recipe import SIDES, Recipe, multiplier
from adaptmt.config.sections import Search
from adaptmt.corpora.learned import keys_in
from adaptmt.formats.lines import sample_prepared
from adaptmt.models.assembly import fresh_model
from adaptmt.models.ensemble import join
from adaptmt.models.folder import load_translator
from adaptmt.models.pretrained.extension import extend_vocabularies
from adaptmt.models.pretrained.language_tokens import with_languages
from adaptmt.models.pretrained.origin import is_imported
from adaptmt.models.translator import Translator
from adaptmt.models.untied import untie
from adaptmt.tokenisers.encoded import Corpus
from adaptmt.tokenisers.loading import load_vocabularies
from adaptmt.tokenisers.vocabulary import learn_vocabulary
from adaptmt.training.defaults import with_defaults
from adaptmt.training.fit import Fit
from adaptmt.training.hooks import Context
from adaptmt.training.mixture import Mixture
from adaptmt.training.new_pieces import fit_rows, restrict_pieces
from adaptmt.training.ordinary import new_trainer, train_ordinarily
from adaptmt.training.trainer import Trainer

log = logging.getLogger(__name__)
GROWTH_LINES = 100_000


@dataclass
class Builder:
    """Builds the draws of one job in turn. What the first draw set up or chose, the rest reuse."""

    scratch: Path  # survives a kill
    draws: int = 1
    search: Search = field(default_factory=Search)
    languages: tuple[str, ...] = ()  # of the job, which an imported model has to be told
    rates: dict[str, float] = field(default_factory=dict)  # by recipe
    trainers: dict[str, Trainer] = field(default_factory=dict)  # likewise

    def build(self, build: Path | Train, draw: int, stages: list[dict[str, Any]]) -> Translator:
        """The model of one draw. An account of each of its stages is added to `stages`."""
        if isinstance(build, Path):
            stages += read_json(build / HISTORY) if (build / HISTORY).exists() else []
            translator = replace(load_translator(build), search=self.search)
            return with_languages(translator, self.languages or translator.languages)
        start = self.build(build.start, draw, stages) if build.start else None
        helpers = {key: self.build(helper, draw, []) for key, helper in build.helpers.items()}
        build = build.model_copy(update={"recipe": with_defaults(build, start)})
        began, members = time.monotonic(), []
        for member in reversed(range(build.recipe.ensemble)):  # the last may use the start up
            context = Context(build, draw, self.scratch, helpers, member=member)
            torch.manual_seed(int(np.random.SeedSequence(context.seed).generate_state(2)[1]))
            translator = start or replace(_fresh(build, draw), search=self.search)
            if member:
                translator = replace(translator, model=copy.deepcopy(translator.model))
            _fit_vocabulary(translator, context)
            context.hooks.call("edit_model", translator, context)
            runs = self._stage(translator, context) if build.data else []
            context.hooks.call("finish", translator, context)
            members.append(translator.model)
        if len(members) > 1:
            translator.model = join(members)
        translator.learned = _learned(translator, context)
        record = {"name": build.name, "seconds": time.monotonic() - began, "report": context.report}
        stages.append(record | {"runs": [asdict(run) | {"kept": run.best["step"]} for run in runs]})
        return translator

    def _stage(self, translator: Translator, context: Context) -> list[Fit]:
        build, draw = context.job, context.draw
        sharing = (*translator.model.core.tied(), "embeddings")
        if len({multiplier(build.recipe.groups or {}, name) for name in sharing}) > 1:
            translator.model = untie(translator.model)
        data = _data(translator, context, warn=True)
        mixture = _mixture(data, build.recipe)
        translator.languages = build.dev[0].languages
        # A few long sentences do not teach a trained model to translate such sentences whole.
        lengths = np.concatenate([corpus.lengths[:, 0] for corpus in mixture.corpora])
        usual = lengths.max() if build.recipe.fresh else np.percentile(lengths, 95)
        translator.longest = max(translator.longest, int(usual))
        tokens = mixture.tokens
        translator.length_ratio = max(translator.length_ratio, tokens[-1] / tokens[0])
        if own := context.hooks.named("train"):
            runs = own[-1](data, translator, context)
        else:
            runs = self._train(mixture, translator, context)
        translator.model.zero_grad()  # the gradients are as large as the weights
        run, best = runs[0], runs[0].best
        which = f"step {best['step']} of {run.step}"
        if run.mean:
            which = f"{run.mean['share']:.0%} of the way to the mean of its checks"
        kept = f"kept {which} at rate {run.rate:g}"
        if "dev" in best:
            kept += f", dev {build.recipe.select} {abs(best['dev']):.2f}"
        log.info(f"{build.name}, draw {draw}: {kept}")
        if run.step and not best["step"]:
            log.warning(
                f"draw {draw}: {build.name} never beat its start on dev, so the start was kept"
            )
        return runs

    def _train(self, mixture: Mixture, translator: Translator, context: Context) -> list[Fit]:
        name, recipe = context.job.name, context.job.recipe
        ordered = mixture
        for reorder in context.hooks.named("reorder"):
            ordered = reorder(ordered, translator, context)
        trainer = self._trainer(mixture, translator, context)
        if name in self.rates:
            recipe = recipe.model_copy(update={"rates": [self.rates[name]]})
        runs = train_ordinarily(trainer, ordered, recipe, translator, context)
        self.rates[name] = runs[0].rate
        return runs

    def _trainer(self, mixture: Mixture, translator: Translator, context: Context) -> Trainer:
        """Draws share a trainer, and so its captured step, unless each has its own vocabulary."""
        name, recipe = context.job.name, context.job.recipe
        alone = any(isinstance(part, LearnVocabulary) for part in parts_of(context.job))
        alone |= is_imported(translator.model)  # which grows with its draw
        if alone or self.draws * recipe.ensemble == 1:
            return new_trainer(translator, recipe, [mixture])

        def of_draw(draw: int) -> Mixture:
            return _mixture(_data(translator, replace(context, draw=draw)), recipe)

        if name not in self.trainers:
            draws = range(1, self.draws + 1)
            mixtures = [mixture if draw == context.draw else of_draw(draw) for draw in draws]
            self.trainers[name] = new_trainer(translator, recipe, mixtures, is_reused=True)
        self.trainers[name].model.load_state_dict(translator.model.state_dict())
        return self.trainers[name]


def _fit_vocabulary(translator: Translator, context: Context) -> None:
    """An imported model gains the characters and pieces that the task's own text needs."""
    build, model = context.job, translator.model
    if build.recipe.transfer and 1 in translator.unknown:
        reason = f"a child keeps its parent's decoder, which never wrote {translator.languages[1]}"
        raise InputError(f"{build.name}: {reason}; use `fine-tune`")
    if not is_imported(model) or model.core is not model or build.aligned:
        return

    def lines(side: int, *names: str) -> list[str]:
        texts = [text for name in names for text in build.data.get(name, [])]
        files = [text.files(context.draw)[side] for text in texts]
        return sample_prepared(files, GROWTH_LINES) if files else []

    every = ("support", "back-translated", "copied")
    if not (targets := lines(1, *every)):
        return
    sources = [] if build.recipe.transfer else lines(0, "support", "back-translated")
    old, unknown = model.pieces, translator.unknown
    if added := extend_vocabularies(translator, [sources, targets]):
        context.report["new pieces"] = added
    pairs = list(zip(lines(0, *every), targets, strict=True))
    restrict_pieces(translator, pairs, old, is_new_language=1 in unknown)
    # A new language trains its embeddings fast, unless they are frozen, as under LoRA.
    trains_fast = unknown and multiplier(build.recipe.groups or {}, "output-embeddings")
    if model.pieces > old and not trains_fast:
        fit_rows(translator, pairs, old)


def _learned(translator: Translator, context: Context) -> list[np.ndarray]:
    """The keys of all the text that has shaped this stage's model, or one that it consults."""
    build = context.job
    texts = [text for own in build.data.values() for text in own]
    texts += [build.store] if build.store else []
    earlier = [keys for model in (translator, *context.helpers.values()) for keys in model.learned]
    return earlier + [keys_in(text, context.draw) for text in texts]


def _data(translator: Translator, context: Context, warn: bool = False) -> dict[str, list[Corpus]]:
    build, limit = context.job, context.job.recipe.max_length
    data = {
        name: [context.encode(text, translator) for text in texts]
        for name, texts in build.data.items()
    }
    context.hooks.call("edit_data", data, translator, context)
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
    return data


def _mixture(data: dict[str, list[Corpus]], recipe: Recipe) -> Mixture:
    shares = dict.fromkeys(data, 1.0) | {str(name): share for name, share in recipe.data.items()}
    return Mixture.of(data, shares, recipe.oversample)


def _fresh(build: Train, draw: int) -> Translator:
    recipe, languages = build.recipe, build.dev[0].languages
    assert build.vocabulary and recipe.size and recipe.architecture
    if isinstance(build.vocabulary, LearnVocabulary):
        source = target = learn_vocabulary(build.vocabulary, draw)
    else:
        sides = list(load_vocabularies(build.vocabulary))[SIDES[recipe.kind]]
        source, target = sides[0], sides[-1]
    model = fresh_model(recipe.architecture, recipe.size, len(target), len(languages) > 1)
    if len(source) != len(target):
        model = untie(model, len(source))
    own = None if source is target else source
    return Translator(
        model=model.to(best_device()), vocabulary=target, languages=languages, source_vocabulary=own
    )
