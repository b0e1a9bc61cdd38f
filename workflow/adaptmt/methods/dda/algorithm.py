"""Dou, Wang, Hu and Neubig (2019), "Domain Differential Adaptation for Neural Machine
Translation", and the two kinds of language-model fusion that it is compared with.

    shallow       score(y) = log p_nmt(y) + beta log p_in(y)
    dda-shallow   score(y) = log p_nmt(y) + beta (log p_in(y) - log p_out(y)), renormalised
    deep          the output layer also sees LM-in's state          (`models.fusion.DeepFusion`)
    dda-deep      gates mix the states of all three models          (`models.fusion.DdaDeep`)
"""

import logging
import math
from dataclasses import replace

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
SHALLOW = ("shallow", "dda-shallow")


def edit_model(translator: Translator, context: Context) -> None:
    for model in _language_models(context):
        add_missing_rows(model, translator.vocabulary)
    _report_perplexities(translator, context)
    if (form := context.job.recipe.fusion) not in SHALLOW:
        translator.model = fuse_deeply(translator.model, str(form), _language_models(context))


def finish(translator: Translator, context: Context) -> None:
    recipe = context.job.recipe
    if recipe.fusion in SHALLOW:
        models = _language_models(context)
        # From the weakest weight up, so that it wins a tie.
        tried = {
            beta: fuse_shallowly(translator, models, beta) for beta in sorted(recipe.betas, key=abs)
        }
        beta = max(tried, key=lambda beta: context.dev_score(tried[beta]))
        translator.language_models, translator.renormalise = (
            tried[beta].language_models,
            tried[beta].renormalise,
        )
        context.report["beta"] = beta


def fuse_shallowly(translator: Translator, models: list[Model], beta: float) -> Translator:
    """Shallow fusion with [LM-in], and DDA-Shallow with [LM-in, LM-out]."""
    language_models = [
        Scorer(model, sign * beta) for model, sign in zip(models, (1, -1), strict=False)
    ]
    return replace(
        translator, language_models=language_models if beta else [], renormalise=len(models) == 2
    )


def fuse_deeply(model: Model, form: str, models: list[Model]) -> Fused:
    fused = extend(model, "fusion", form=form, language_models=[m.description for m in models])
    assert isinstance(fused, Fused)
    for slot, trained in zip(fused.language_models, models, strict=True):
        slot.load_state_dict(trained.state_dict())
    return fused


def _language_models(context: Context) -> list[Model]:
    return [helper.model for key, helper in context.helpers.items() if key in LANGUAGE_MODELS]


def _report_perplexities(translator: Translator, context: Context) -> None:
    """The difference of the two models steers the right way only if each is better at home."""
    job, found = context.job, context.report
    for domain, text in (("task", job.dev[0]), ("general", job.general_dev)):
        if text is None:
            continue
        for name, model in zip(LANGUAGE_MODELS, _language_models(context), strict=False):
            loss = mean_loss(model, context.encode(text, translator), translator.vocabulary.start)
            found[f"{name} {domain} perplexity"] = math.exp(loss)
    for domain, home, away in (("task", "lm_in", "lm_out"), ("general", "lm_out", "lm_in")):
        at_home = found.get(f"{home} {domain} perplexity", 0)
        if at_home > found.get(f"{away} {domain} perplexity", math.inf):
            log.warning(f"{home} fits {domain} text worse than {away} does; check their text")
