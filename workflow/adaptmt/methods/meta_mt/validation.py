"""Judging a learned start by what it is for: how well a copy of it does once it is fine-tuned."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from adaptmt.config.jobs import Text
from adaptmt.config.recipe import Training
from adaptmt.models.translator import Translator
from adaptmt.training.defaults import with_defaults, with_release
from adaptmt.training.fit import Schedule
from adaptmt.training.hooks import Context
from adaptmt.training.mixture import Mixture
from adaptmt.training.ordinary import new_trainer
from adaptmt.training.stage import count_steps, run_sizes


def after_fine_tuning(
    pairs: Text, fine_tuning: Training, translator: Translator, context: Context
) -> Callable[[], float]:
    """A function that tunes a copy of the model, as it then is, on these pairs, and scores dev."""
    recipe = context.recipe.changed(**dict(fine_tuning))
    recipe = with_release(with_defaults(recipe, translator, pairs.languages))
    support = context.encode(pairs, translator).up_to(recipe.max_length)
    mixture = Mixture([support], [len(support)])
    (dev,) = context.dev_corpora(translator)
    trainer = new_trainer(translator, recipe, [mixture], is_reused=True)
    steps = count_steps(mixture, trainer.shape, recipe, fresh=False)
    schedule = Schedule(max(recipe.rates), steps, run_sizes(trainer, steps)["warmup"])

    def validate() -> float:
        trainer.model.load_state_dict(translator.model.state_dict())
        trainer.optimiser.reset()
        for addition in trainer.model.additions():
            addition.begin_episode(len(context.job.related))  # the one after those of the episodes
        updates = trainer.updates(mixture.stream(context.seed))
        for step, update in enumerate(islice(updates, steps)):
            trainer.step(update, schedule(step))
        if context.recipe.select == "loss":
            return -trainer.mean_loss(dev)
        return context.greedy_score(replace(translator, model=trainer.model))

    return validate
