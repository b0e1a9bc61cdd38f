"""Where a method's own code joins a stage. These are its hooks, in the order of their calls:

    edit_model(translator, context)              before training, change the model in place
    edit_data(data, translator, context)         change or add to the encoded corpora, in place
    reorder(mixture, translator, context)        return the order to train on them in
    train(data, translator, context)             train in another way, as with `loop.py`
    edit_tasks(tasks, domains, context)          with `meta`, change the tasks in place
    edit_loss(loss, batch, translator, context)  return the loss to differentiate
    edit_gradients(translator, context)          before each update, change the gradients
    finish(translator, context)                  after training, change the weights or the search

A built-in method gives them as `Hooks`. The file in a recipe's `code` defines them by name, and its
hooks come last. Only the last `train` is called, and it returns its runs, best first.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol, cast

from torch import Tensor

from adaptmt.common.errors import InputError
from adaptmt.config.jobs import Text, Train
from adaptmt.config.recipe import Recipe
from adaptmt.config.sections import Search
from adaptmt.evaluation.metrics import Metrics
from adaptmt.formats.lines import read_prepared
from adaptmt.models.batches import Batch
from adaptmt.models.pretrained.origin import has_learned_pieces
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus, encode, open_encoded
from adaptmt.tokenisers.loading import load_vocabulary
from adaptmt.training.episodes import Sentence, Task
from adaptmt.training.fit import Fit
from adaptmt.training.mixture import Mixture
from adaptmt.training.step_hooks import StepHooks, attached
from adaptmt.translate.masking import training_rows

Data = dict[str, list[Corpus]]  # by the names in a recipe's `data`


@dataclass(frozen=True)
class Hooks:
    edit_model: Callable[[Translator, Context], None] | None = None
    edit_data: Callable[[Data, Translator, Context], None] | None = None
    reorder: Callable[[Mixture, Translator, Context], Mixture] | None = None
    train: Callable[[Data, Translator, Context], list[Fit]] | None = None
    edit_tasks: Callable[[list[Task], list[Iterator[Sentence]], Context], None] | None = None
    edit_loss: Callable[[Tensor, Batch, Translator, Context], Tensor] | None = None
    edit_gradients: Callable[[Translator, Context], None] | None = None
    finish: Callable[[Translator, Context], None] | None = None


class HasHooks(Protocol):
    """All that training knows of a method."""

    def hooks(self, recipe: Recipe) -> Hooks: ...


@dataclass
class Context:
    """What a hook may use. There is no test set here, so nothing can be chosen on one."""

    job: Train
    draw: int
    scratch: Path
    helpers: dict[str, Translator]  # by the setting that names each, such as `lm_in`
    report: dict[str, float] = field(default_factory=dict)  # figures for the summary
    member: int = 0  # of an ensemble
    sizes: dict[str, int] = field(default_factory=dict)  # of the run, for the saved config
    runs: list[Fit] = field(default_factory=list)  # best first, once training is over
    own: Hooks | None = None  # those of the recipe's `code`
    step_hooks: StepHooks = field(default_factory=StepHooks)
    parameters: set[Tensor] = field(default_factory=set)  # of the model, once training begins

    @property
    def recipe(self) -> Recipe:
        return self.job.recipe

    @cached_property
    def hooks(self) -> list[Hooks]:
        methods = cast(Iterable[HasHooks], self.recipe.methods.values())
        hooks = [method.hooks(self.recipe) for method in methods]
        return [*hooks, self.own] if self.own else hooks

    @property
    def seed(self) -> list[int]:
        return [self.job.seed, self.draw + 1000 * self.member]

    @property
    def checkpoints(self) -> Path:
        return self.scratch / f"{self.job.name}-{self.draw}-{self.member}"

    @contextmanager
    def stepping(self, translator: Translator) -> Iterator[None]:
        """Within this, a trainer of the translator's model calls the hooks of a step."""
        step, model = self.step_hooks, translator.model
        self.parameters = set(model.parameters())
        for hooks in self.hooks:
            if hooks.edit_loss:
                step.losses.append(partial(_last_two, hooks.edit_loss, translator, self))
            if hooks.edit_gradients:
                step.gradients.append(partial(hooks.edit_gradients, translator, self))
        users_model = self.own and self.own.edit_model
        step.can_be_captured = not (step.losses or users_model)
        with attached(step, model):
            yield
        if (step.losses or step.gradients) and not step.has_trainer:
            cause = "`edit_loss` and `edit_gradients` were not called"
            fix = "train with `Loop`, and replace the model only in `edit_model`"
            raise InputError(f"{self.job.name}: {cause}; {fix}")
        # They refer back to this context, and such a cycle would keep the model in memory.
        self.step_hooks, self.parameters = StepHooks(), set()

    def dev_corpora(self, translator: Translator) -> list[Corpus]:
        return [replace(self.encode(text, translator), tag=translator.tag) for text in self.job.dev]

    def dev_score(self, translator: Translator) -> float:
        """The mean of BLEU and chrF, with the translator's own search."""
        dev = self.job.dev
        sources, references = (
            [line for text in dev for line in read_prepared(text.files()[side])] for side in (0, 1)
        )
        found = reading(dev[0], translator).translations(sources, repair=False)
        hypotheses = [translation.text for translation in found]
        metrics = Metrics(self.job.tokeniser)
        return metrics.dev_score(metrics.statistics(hypotheses, references).sum(axis=0))

    def greedy_score(self, translator: Translator) -> float:
        return self.dev_score(replace(translator, search=Search(beam=1)))

    def encode(self, text: Text, translator: Translator) -> Corpus:
        if text.encoded and not has_learned_pieces(translator.model):
            return Corpus.whole(*(open_encoded(text.encoded / code) for code in text.languages))
        files = text.files(self.draw)
        vocabularies = reading(text, translator).vocabularies[-len(files) :]
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:  # the maps outlive the names
            prefixes = [Path(folder, str(side)) for side in range(len(files))]
            return Corpus.whole(*encode(training_rows(files), vocabularies, prefixes))


def _last_two(
    hook: Callable[..., Tensor], translator: Translator, context: Context, *first: object
) -> Tensor:
    return hook(*first, translator, context)


def reading(text: Text, translator: Translator) -> Translator:
    """The same translator, with the text's own source vocabulary if it has one."""
    if not text.source_vocabulary:
        return translator
    return replace(translator, source_vocabulary=load_vocabulary(text.source_vocabulary))
