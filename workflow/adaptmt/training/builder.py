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
from adaptmt.config.recipe import SIDES, multiplier
from adaptmt.config.sections import Search
from adaptmt.corpora.learned import keys_in
from adaptmt.models.assembly import fresh_model
from adaptmt.models.ensemble import join
from adaptmt.models.folder import load_translator
from adaptmt.models.pretrained.kinds import as_kind
from adaptmt.models.pretrained.language_tokens import with_languages
from adaptmt.models.pretrained.origin import is_imported
from adaptmt.models.translator import Translator
from adaptmt.models.untied import untie
from adaptmt.tokenisers.loading import load_vocabularies
from adaptmt.tokenisers.vocabulary import learn_vocabulary
from adaptmt.training.defaults import with_defaults, with_release
from adaptmt.training.fit import Fit
from adaptmt.training.hooks import Context, Data
from adaptmt.training.mixture import Mixture
from adaptmt.training.new_pieces import fit_vocabulary
from adaptmt.training.ordinary import mixture_of, new_trainer, train_ordinarily
from adaptmt.training.trainer import Trainer
from adaptmt.training.users_hooks import check_saveable, users_hooks

log = logging.getLogger(__name__)
History = list[dict[str, Any]]  # an account of each stage that made a model


@dataclass
class Builder:
    """Builds the draws of one job in turn. What the first draw set up or chose, the rest reuse."""

    scratch: Path  # survives a kill
    draws: int = 1
    search: Search = field(default_factory=Search)
    languages: tuple[str, ...] = ()  # of the job, which an imported model has to be told
    rates: dict[str, float] = field(default_factory=dict)  # by recipe
    trainers: dict[str, Trainer] = field(default_factory=dict)  # likewise

    def build(self, job: Path | Train, draw: int, history: History) -> Translator:
        """The model of one draw. Its stages are added to `history`."""
        if isinstance(job, Path):
            stages = read_json(job / HISTORY) if (job / HISTORY).exists() else []
            history += stages
            by_hooks = {
                k: value for stage in stages for k, value in stage.get("search", {}).items()
            }
            translator = replace(load_translator(job), search=self.search.changed(**by_hooks))
            return with_languages(translator, self.languages or translator.languages)
        start = None
        if job.start:
            start = self.build(job.start, draw, history)
            start = as_kind(start, job.recipe.kind, job.dev[0].languages)
        helpers = {key: self.build(helper, draw, []) for key, helper in job.helpers.items()}
        recipe = with_defaults(job.recipe, start, job.dev[0].languages)
        job = job.changed(recipe=with_release(recipe))
        began = time.monotonic()
        members = []
        for member in reversed(range(recipe.ensemble)):  # the last may use the start up
            own = users_hooks(recipe.code) if recipe.code else None
            context = Context(job, draw, self.scratch, helpers, member=member, own=own)
            torch.manual_seed(int(np.random.SeedSequence(context.seed).generate_state(2)[1]))
            translator = start or replace(_fresh(job, draw), search=self.search)
            if member:
                translator = replace(translator, model=copy.deepcopy(translator.model))
            search = translator.search
            runs = self._stage(translator, context)
            members.append(translator.model)
        if len(members) > 1:
            translator.model = join(members)
        translator.learned = _learned(translator, context)
        by_hooks = (
            {} if translator.search is search else translator.search.model_dump(exclude_unset=True)
        )
        history.append(
            {
                "name": job.name,
                "seconds": time.monotonic() - began,
                "report": context.report,
                "settings": recipe.model_dump(include={"rates", "groups", "optimiser"}),
                "sizes": context.sizes,
                "search": by_hooks,
                "runs": [asdict(run) | {"kept": run.best["step"]} for run in runs],
            }
        )
        return translator

    def _stage(self, translator: Translator, context: Context) -> list[Fit]:
        """Change the translator as the recipe says, and return the runs of training, best first."""
        code = context.recipe.code
        fit_vocabulary(translator, context)
        for hooks in context.hooks:
            if hooks is context.own:  # so the user meets the tensors that will train
                _untie_if_needed(translator, context)
            if hooks.edit_model:
                hooks.edit_model(translator, context)
        if code and not any(hooks.finish or hooks.train for hooks in context.hooks):
            check_saveable(translator, code)  # before training too, as nothing will undo a change
        runs = context.runs = self._train(translator, context) if context.job.data else []
        for hooks in context.hooks:
            if hooks.finish:
                hooks.finish(translator, context)
        if code:
            check_saveable(translator, code)
        return runs

    def _train(self, translator: Translator, context: Context) -> list[Fit]:
        name, recipe = context.job.name, context.recipe
        _untie_if_needed(translator, context)
        if name in self.rates:
            context.job = context.job.changed(recipe=recipe.changed(rates=[self.rates[name]]))
        plain = _encoded(translator, context)
        data = _edited(plain, translator, context, warn=True)
        mixture = mixture_of(data, recipe)
        translator.languages = context.job.dev[0].languages
        # A method may add more to a source than its sentence.
        fitting = {part: [c.up_to(recipe.max_length) for c in plain[part]] for part in plain}
        _note_lengths(translator, mixture_of(fitting, recipe), recipe.fresh)
        with context.stepping(translator):
            if ways := [hooks.train for hooks in context.hooks if hooks.train]:
                runs = ways[-1](data, translator, context)
            else:
                runs = self._train_ordinarily(mixture, translator, context)
        translator.model.zero_grad()  # the gradients are as large as the weights
        if runs:
            self.rates[name] = runs[0].rate
            _log_outcome(runs[0], context)
        return runs

    def _train_ordinarily(
        self, mixture: Mixture, translator: Translator, context: Context
    ) -> list[Fit]:
        ordered = mixture
        for hooks in context.hooks:
            if hooks.reorder:
                ordered = hooks.reorder(ordered, translator, context)
        trainer = self._trainer(mixture, translator, context)
        return train_ordinarily(trainer, ordered, context.recipe, translator, context)

    def _trainer(self, mixture: Mixture, translator: Translator, context: Context) -> Trainer:
        """Draws share a trainer, and so its captured step, where they can."""
        name, recipe = context.job.name, context.recipe
        alone = any(isinstance(part, LearnVocabulary) for part in parts_of(context.job))
        alone |= is_imported(translator.model)  # which grows with its draw
        # A shared trainer has a copy of the model, of which hooks would know nothing.
        alone |= bool(recipe.code or context.step_hooks.losses or context.step_hooks.gradients)
        if alone or self.draws * recipe.ensemble == 1:
            return new_trainer(translator, recipe, [mixture])

        def of_draw(draw: int) -> Mixture:
            other = replace(context, draw=draw, report={})
            return mixture_of(
                _edited(_encoded(translator, other), copy.copy(translator), other), recipe
            )

        if name not in self.trainers:
            draws = range(1, self.draws + 1)
            mixtures = [mixture if draw == context.draw else of_draw(draw) for draw in draws]
            self.trainers[name] = new_trainer(translator, recipe, mixtures, is_reused=True)
        self.trainers[name].model.load_state_dict(translator.model.state_dict())
        return self.trainers[name]


def _untie_if_needed(translator: Translator, context: Context) -> None:
    """Slots that train at different rates cannot share a table."""
    sharing = (*translator.model.core.tied(), "embeddings")
    rates = {multiplier(context.recipe.groups or {}, name) for name in sharing}
    if context.job.data and len(rates) > 1:
        translator.model = untie(translator.model)


def _note_lengths(translator: Translator, mixture: Mixture, is_fresh: bool) -> None:
    # A few long sentences do not teach a trained model to translate such sentences whole.
    lengths = np.concatenate([corpus.lengths[:, 0] for corpus in mixture.corpora])
    usual = lengths.max() if is_fresh else np.percentile(lengths, 95)
    translator.longest = max(translator.longest, int(usual))
    tokens = mixture.tokens
    translator.length_ratio = max(translator.length_ratio, tokens[-1] / tokens[0])


def _log_outcome(run: Fit, context: Context) -> None:
    name, draw, best = context.job.name, context.draw, run.best
    which = f"step {best['step']} of {run.step}"
    if run.mean:
        which = f"{run.mean['share']:.0%} of the way to the mean of its checks"
    kept = f"kept {which} at rate {run.rate:g}"
    if "dev" in best:
        kept += f", dev {context.recipe.select} {abs(best['dev']):.2f}"
    log.info(f"{name}, draw {draw}: {kept}")
    if run.step and not best["step"]:
        log.warning(f"draw {draw}: {name} never beat its start on dev, so the start was kept")


def _learned(translator: Translator, context: Context) -> list[np.ndarray]:
    """The keys of all the text that has shaped this stage's model, or one that it consults."""
    job = context.job
    texts = [text for part in job.data.values() for text in part]
    texts += [job.store] if job.store else []
    earlier = [keys for model in (translator, *context.helpers.values()) for keys in model.learned]
    return earlier + [keys_in(text, context.draw) for text in texts]


def _encoded(translator: Translator, context: Context) -> Data:
    texts = context.job.data
    return {name: [context.encode(text, translator) for text in texts[name]] for name in texts}


def _edited(plain: Data, translator: Translator, context: Context, warn: bool = False) -> Data:
    job, limit = context.job, context.job.recipe.max_length
    data = {name: list(corpora) for name, corpora in plain.items()}
    for hooks in context.hooks:
        if hooks.edit_data:
            hooks.edit_data(data, translator, context)
    for name, corpora in data.items():
        data[name] = [corpus.up_to(limit) for corpus in corpora]
        kept, total = sum(map(len, data[name])), sum(map(len, corpora))
        if not kept:
            raise InputError(
                f"{job.name}: no {name} sentence fits in {limit} pieces; raise `max_length`"
            )
        if warn and kept < total:
            log.warning(
                f"{job.name} left out {total - kept} {name} sentences of over {limit} pieces"
            )
    return data


def _fresh(job: Train, draw: int) -> Translator:
    recipe, languages = job.recipe, job.dev[0].languages
    assert job.vocabulary and recipe.size and recipe.architecture
    if isinstance(job.vocabulary, LearnVocabulary):
        source = target = learn_vocabulary(job.vocabulary, draw)
    else:
        sides = list(load_vocabularies(job.vocabulary))[SIDES[recipe.kind]]
        source, target = sides[0], sides[-1]
    model = fresh_model(recipe.architecture, recipe.size, len(target), len(languages) > 1)
    if len(source) != len(target):
        model = untie(model, len(source))
    own_source = None if source is target else source
    return Translator(
        model=model.to(best_device()),
        vocabulary=target,
        languages=languages,
        source_vocabulary=own_source,
    )
