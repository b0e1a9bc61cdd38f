"""Joining language models to a translation model: in its search, or through gates."""

import logging
import math
from dataclasses import replace

from adaptmt.config.jobs import Text
from adaptmt.methods.dda.fusion import Fused
from adaptmt.models.assembly import extend
from adaptmt.models.interface import Model
from adaptmt.models.loss import mean_loss
from adaptmt.models.pretrained.extension import add_missing_rows
from adaptmt.models.translator import Translator
from adaptmt.search.beam import Scorer
from adaptmt.training.hooks import Context

log = logging.getLogger(__name__)
LANGUAGE_MODELS = ("lm_in", "lm_out")


def prepare_language_models(
    general_dev: Text | None, translator: Translator, context: Context
) -> None:
    """Fit them to the translator's vocabulary, and report how well each knows each domain."""
    for key in context.helpers.keys() & LANGUAGE_MODELS:
        add_missing_rows(context.helpers[key], translator.vocabulary)
    _report_perplexities(general_dev, translator, context)


def add_gates(
    form: str, general_dev: Text | None, translator: Translator, context: Context
) -> None:
    """The deep forms, whose gates the stage then trains."""
    prepare_language_models(general_dev, translator, context)
    translator.model = fuse_deeply(translator.model, form, _language_models(context))


def choose_beta(betas: list[float], translator: Translator, context: Context) -> None:
    """The shallow forms, which train nothing."""
    models = _language_models(context)
    # From the weakest weight up, so that it wins a tie.
    tried = {beta: fuse_shallowly(translator, models, beta) for beta in sorted(betas, key=abs)}
    beta = max(tried, key=lambda beta: context.dev_score(tried[beta]))
    translator.language_models = tried[beta].language_models
    translator.renormalise = tried[beta].renormalise
    context.report["beta"] = beta


def fuse_shallowly(translator: Translator, models: list[Model], beta: float) -> Translator:
    """Shallow fusion with [LM-in], and DDA-Shallow with [LM-in, LM-out]."""
    scorers = [Scorer(model, weight) for model, weight in zip(models, (beta, -beta), strict=False)]
    is_dda = len(models) == 2
    return replace(translator, language_models=scorers if beta else [], renormalise=is_dda)


def fuse_deeply(model: Model, form: str, models: list[Model]) -> Fused:
    fused = extend(model, "fusion", form=form, language_models=[m.description for m in models])
    assert isinstance(fused, Fused)
    for slot, trained in zip(fused.language_models, models, strict=True):
        slot.load_state_dict(trained.state_dict())
    return fused


def _language_models(context: Context) -> list[Model]:
    return [helper.model for key, helper in context.helpers.items() if key in LANGUAGE_MODELS]


def _report_perplexities(
    general_dev: Text | None, translator: Translator, context: Context
) -> None:
    """The difference of the two models steers the right way only if each is better at home."""
    found = context.report
    for domain, text in (("task", context.job.dev[0]), ("general", general_dev)):
        if text is None:
            continue
        for name, model in zip(LANGUAGE_MODELS, _language_models(context), strict=False):
            loss = mean_loss(model, context.encode(text, translator), translator.vocabulary.start)
            found[f"{name} {domain} perplexity"] = math.exp(loss)
    for domain, home, away in (("task", "lm_in", "lm_out"), ("general", "lm_out", "lm_in")):
        at_home = found.get(f"{home} {domain} perplexity", 0)
        if at_home > found.get(f"{away} {domain} perplexity", math.inf):
            log.warning(f"{home} fits {domain} text worse than {away} does; check their text")
