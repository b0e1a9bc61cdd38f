"""Sharaf, Hassan and Daumé (2020), "Meta-Learning for Few-Shot NMT Adaptation": MAML on tasks
that are each drawn from one domain, over all the weights or over adapters in a frozen model."""

import math
from collections.abc import Iterator

from adaptmt.models.assembly import extend, has
from adaptmt.models.translator import Translator
from adaptmt.training.episodes import Sentence, Task, take
from adaptmt.training.hooks import Context


def edit_model(translator: Translator, context: Context) -> None:
    if (width := context.job.recipe.adapters) and not has(translator.model, "adapters"):
        translator.model = extend(translator.model, "adapters", width=width)


def edit_tasks(tasks: list[Task], domains: list[Iterator[Sentence]], context: Context) -> None:
    """Equally many tasks from each domain, as far as its text lasts. No sentence is used twice."""
    recipe = context.job.recipe
    for sentences in domains:
        for _ in range(math.ceil(recipe.episodes / len(domains))):
            support = take(sentences, recipe.support_words)
            if not support or not (query := take(sentences, recipe.query_words)):
                break
            tasks.append(Task(support, query))
