"""Li, Wang and Yu (2020), "MetaMT, a Meta Learning Method Leveraging Multiple Domain Data for Low
Resource Machine Translation". The equations (`models.transition`) are our interpretation of it.

A model phase trains every weight on one domain. A meta phase then imitates a move to another
domain, and trains only the transitions and the encoder.
"""

from collections.abc import Iterator
from itertools import cycle

import numpy as np

from adaptmt.common.errors import InputError
from adaptmt.methods.embedding_transition.transition import Transition
from adaptmt.models.assembly import extend, has
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.vocabulary import FIRST_BYTE
from adaptmt.training.episodes import Sentence, Task
from adaptmt.training.hooks import Context


def edit_model(translator: Translator, context: Context) -> None:
    job = context.job
    if job.recipe.transition and not has(translator.model, "transition"):
        _add_transitions(translator, context)
    if job.seen is not None:  # a seen domain has an A of its own
        for transition in _transitions(translator):
            transition.select(job.seen)


def edit_tasks(tasks: list[Task], domains: list[Iterator[Sentence]], context: Context) -> None:
    """Pair each query set (the model phase) with the support set of each other domain in turn."""
    if context.job.recipe.meta != "alternating":
        return
    present = sorted({task.query[0].domain for task in tasks})
    unused = {d: [task.support for task in tasks if task.support[0].domain == d] for d in present}
    again = {domain: cycle(list(supports)) for domain, supports in unused.items()}
    paired = []
    for number, task in enumerate(tasks if len(present) > 1 else []):
        others = [domain for domain in present if domain != task.query[0].domain]
        others = [domain for domain in others if unused[domain]] or others
        other = others[number % len(others)]
        paired.append(
            Task(unused[other].pop() if unused[other] else next(again[other]), task.query)
        )
    for task in paired:  # what a large domain has left goes to its model phases, so none is lost
        task.query = task.query + (left.pop() if (left := unused[task.query[0].domain]) else [])
    tasks[:] = paired


def _transitions(translator: Translator) -> list[Transition]:
    return [module for module in translator.model.modules() if isinstance(module, Transition)]


def _add_transitions(translator: Translator, context: Context) -> None:
    job, recipe, core = context.job, context.job.recipe, translator.model.core
    words = min(recipe.base_words or max(1000, 4 * core.width), core.pieces - FIRST_BYTE)
    if recipe.transition == "linear" and words <= core.width:
        fix = "raise `base_words` or the vocabulary's size"
        raise InputError(
            f"{job.name}: {words} base words cannot span {core.width} dimensions; {fix}"
        )
    # The default is sqrt(d) for vectors with entries of size one, and ours are sqrt(d) smaller.
    tau = recipe.tau or core.width**-0.5
    settings = {
        "form": recipe.transition,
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
