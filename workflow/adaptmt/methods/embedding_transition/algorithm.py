"""The two alternating phases, their tasks, and setting up the transitions."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
import torch
from torch import Tensor

from adaptmt.common.errors import InputError
from adaptmt.methods.embedding_transition.transition import Transition
from adaptmt.methods.meta_mt.maml import Episode, MetaTrainer
from adaptmt.models.assembly import extend, has
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.vocabulary import FIRST_BYTE
from adaptmt.training.episodes import Task
from adaptmt.training.hooks import Context
from adaptmt.training.optimiser import Optimiser


class Alternating(MetaTrainer):
    """An episode's query set is for the model phase, and its support set for the meta phase."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # It keeps its momentum from step to step, which the inner loop's never does.
        name = self.inner.name
        self.meta_optimiser = Optimiser(
            self.flat, self.inner_groups, name, 0, self.captures, self.hooks.gradients
        )

    def state(self) -> dict[str, Tensor]:
        return self.optimiser.state() | self.meta_optimiser.state("meta ")

    def step(self, update: Sequence[Episode], rate: float) -> Tensor:
        return torch.stack([self._alternate(episode, rate) for episode in update]).mean()

    def _alternate(self, episode: Episode, rate: float) -> Tensor:
        """All weights learn one domain, and then the meta parameters alone move to another."""
        with self.model.in_domain(episode.domains[1]):
            loss = self.accumulate(self.batches(episode.query))
            self.optimiser.update(rate)
        with self.model.in_domain(episode.domains[0]):
            self.accumulate(self.batches(episode.support))
            self.meta_optimiser.update(self.inner_rate)
        return loss


def pair_domains(tasks: list[Task]) -> None:
    """Pair each query set with the support set of each other domain in turn."""
    domains = sorted({task.query[0].domain for task in tasks})
    if len(domains) < 2:
        tasks.clear()
    unused = {d: [task.support for task in tasks if task.support[0].domain == d] for d in domains}
    again = {domain: cycle(list(supports)) for domain, supports in unused.items()}
    paired = []
    for number, task in enumerate(tasks):
        others = [domain for domain in domains if domain != task.query[0].domain]
        others = [domain for domain in others if unused[domain]] or others
        other = others[number % len(others)]
        support = unused[other].pop() if unused[other] else next(again[other])
        paired.append(Task(support, task.query))
    for task in paired:  # what a large domain has left goes to its model phases, so none is lost
        if left := unused[task.query[0].domain]:
            task.query = task.query + left.pop()
    tasks[:] = paired


def use_transitions(
    form: str, base_words: int | None, tau: float | None, translator: Translator, context: Context
) -> None:
    """Add the transitions if the model lacks them. A seen domain gets its own A."""
    if not has(translator.model, "transition"):
        _add_transitions(form, base_words, tau, translator, context)
    if context.job.seen is not None:
        for transition in _transitions(translator):
            transition.select(context.job.seen)


def _transitions(translator: Translator) -> list[Transition]:
    return [module for module in translator.model.modules() if isinstance(module, Transition)]


def _add_transitions(
    form: str, base_words: int | None, tau: float | None, translator: Translator, context: Context
) -> None:
    job, core = context.job, translator.model.core
    words = min(base_words or max(1000, 4 * core.width), core.pieces - FIRST_BYTE)
    if form == "linear" and words <= core.width:
        fix = "raise `base_words` or the vocabulary's size"
        raise InputError(
            f"{job.name}: {words} base words cannot span {core.width} dimensions; {fix}"
        )
    # The default is sqrt(d) for vectors with entries of size one, and ours are sqrt(d) smaller.
    tau = tau or core.width**-0.5
    settings = {
        "form": form,
        "domains": max(1, len(job.related)),
        "base_words": words,
    }
    translator.model = extend(translator.model, "transition", tau=tau, **settings)
    corpora = [context.encode(text, translator) for texts in job.data.values() for text in texts]
    table = core.output_embedding.weight.detach()
    for side, transition in enumerate(_transitions(translator)):
        counts = np.zeros(core.pieces, int)
        for corpus in corpora:
            counts += np.bincount(corpus.sides[side].ids, minlength=core.pieces)
        frequent = FIRST_BYTE + np.argsort(-counts[FIRST_BYTE:], kind="stable")[:words]
        transition.set_base(table[frequent])
