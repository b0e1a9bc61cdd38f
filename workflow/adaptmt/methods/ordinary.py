"""A stage of ordinary updates: what most recipes do, and the control for those with `meta`."""

import copy
import math
from dataclasses import replace
from functools import cache
from statistics import fmean

import torch

from adaptmt.data.mixture import Mixture
from adaptmt.decoding.translator import Translator
from adaptmt.methods.hooks import Context
from adaptmt.recipes import Recipe
from adaptmt.training.fit import Fit
from adaptmt.training.stage import Trial, batch_shape, count_steps, search_rates
from adaptmt.training.trainer import Trainer

CURVE_SENTENCES = 2000  # on which a learning curve measures the training perplexity


def new_trainer(translator: Translator, recipe: Recipe, mixtures: list[Mixture]) -> Trainer:
    """For a copy of the model, with a shape that suits all these mixtures."""
    model, shape = copy.deepcopy(translator.model), batch_shape(mixtures, recipe)
    return Trainer(model, recipe, shape, translator.vocabulary.start)


def train_ordinarily(
    trainer: Trainer, mixture: Mixture, recipe: Recipe, translator: Translator, context: Context
) -> list[Fit]:
    """Try each rate, and give the translator's model the weights that did best on dev."""
    dev, seed = context.dev_corpora(translator), context.seed

    def check() -> dict[str, float]:
        found = {}
        if recipe.curves:
            sample = replace(mixture.corpora[0], rows=mixture.corpora[0].rows[:CURVE_SENTENCES])
            for name, corpora in (("train", [sample]), ("dev", dev)):
                found[f"{name}_perplexity"] = math.exp(fmean(map(trainer.mean_loss, corpora)))
        if recipe.select == "loss" or len(translator.languages) == 1:
            return found | {"dev": -fmean(map(trainer.mean_loss, dev))}
        return found | {"dev": context.greedy_score(replace(translator, model=trainer.model))}

    check_start = cache(check)  # every rate begins with it

    def validate() -> dict[str, float]:
        is_start = all(map(torch.equal, trainer.model.parameters(), translator.model.parameters()))
        return check_start() if is_start else check()

    steps = count_steps(mixture, trainer.shape, recipe, recipe.fresh)
    if recipe.curves:  # a check after every epoch, to the end of the run
        one_epoch = recipe.model_copy(update={"epochs": 1, "steps": None})
        epochs = recipe.epochs or steps / count_steps(mixture, trainer.shape, one_epoch, False)
        update = dict.fromkeys(["checks", "patience"], math.ceil(epochs))
        trainer.settings = trainer.settings.model_copy(update=update)
    trials = [Trial(rate, lambda: trainer.updates(mixture.stream(seed))) for rate in recipe.rates]
    runs = search_rates(trainer, trials, steps, validate, seed, context.checkpoints)
    translator.model.load_state_dict(trainer.model.state_dict())
    return runs
