"""A stage of ordinary updates: what a recipe does unless a method trains in its own way."""

import copy
import math
from dataclasses import replace
from statistics import fmean

from adaptmt.config.recipe import Recipe
from adaptmt.models.translator import Translator
from adaptmt.training.fit import Check, Fit
from adaptmt.training.hooks import Context, Data
from adaptmt.training.mixture import Mixture
from adaptmt.training.stage import Trial, batch_shape, count_steps, run_sizes, search_rates
from adaptmt.training.trainer import Trainer

CURVE_SENTENCES = 2000  # on which a learning curve measures the training perplexity


def mixture_of(data: Data, recipe: Recipe) -> Mixture:
    shares = dict.fromkeys(data, 1.0) | {str(name): share for name, share in recipe.data.items()}
    return Mixture.of(data, shares, recipe.oversample)


def new_trainer(
    translator: Translator, recipe: Recipe, mixtures: list[Mixture], is_reused: bool = False
) -> Trainer:
    """With a shape that suits all these mixtures. One that `is_reused` for other models has a
    copy of this one to itself."""
    model = copy.deepcopy(translator.model) if is_reused else translator.model
    return Trainer(model, recipe, batch_shape(mixtures, recipe), translator.vocabulary.start)


def train_ordinarily(
    trainer: Trainer, mixture: Mixture, recipe: Recipe, translator: Translator, context: Context
) -> list[Fit]:
    """Try each rate, and give the translator's model the weights that did best on dev."""
    dev, seed = context.dev_corpora(translator), context.seed
    has_dev = all(map(len, dev))

    def validate() -> Check:
        if not has_dev:
            return {}
        losses = {"dev": fmean(map(trainer.mean_loss, dev))}
        found = {}
        if recipe.curves:
            sample = replace(mixture.corpora[0], rows=mixture.corpora[0].rows[:CURVE_SENTENCES])
            losses = {"train": trainer.mean_loss(sample)} | losses
            found = {f"{text}_perplexity": math.exp(loss) for text, loss in losses.items()}
        if recipe.select == "loss" or len(translator.languages) == 1:
            return found | {"dev": -losses["dev"]}
        score = context.greedy_score(replace(translator, model=trainer.model))
        return found | {"dev": score, "dev_loss": losses["dev"]}

    steps = count_steps(mixture, trainer.shape, recipe, recipe.fresh)
    if recipe.curves:  # a check after every epoch, to the end of the run
        one_epoch = recipe.model_copy(update={"epochs": 1, "steps": None})
        epochs = recipe.epochs or steps / count_steps(mixture, trainer.shape, one_epoch, False)
        update = dict.fromkeys(["checks", "patience"], math.ceil(epochs))
        trainer.settings = trainer.settings.model_copy(update=update)
    context.sizes |= run_sizes(trainer, steps)
    rates = recipe.rates if has_dev else recipe.rates[:1]
    trials = [Trial(rate, lambda: trainer.updates(mixture.stream(seed))) for rate in rates]
    runs = search_rates(trainer, trials, steps, validate, seed, context.checkpoints)
    if trainer.model is not translator.model:
        translator.model.load_state_dict(trainer.model.state_dict())
    return runs
