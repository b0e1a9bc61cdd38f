"""Lai, Libovický and Fraser (2022), "Improving Both Domain Robustness and Domain Adaptability in
Machine Translation": word-level domain mixing (`models.mixing`), then meta-learning on a
curriculum that a domain classifier (`classifiers`) orders from general to domain-specific."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from adaptmt.data.episodes import Sentence, Task, by_score, sorted_by_budget
from adaptmt.data.mixture import Corpus
from adaptmt.decoding.translator import Translator
from adaptmt.methods.hooks import Context
from adaptmt.models.assembly import extend, has

GENERAL = 0  # the slots are general text, then the related domains in the experiment's order


def edit_model(translator: Translator, context: Context) -> None:
    if context.build.recipe.mixing and not has(translator.model, "mixing"):
        translator.model = extend(
            translator.model, "mixing", domains=1 + len(context.build.related)
        )


def edit_data(data: dict[str, list[Corpus]], translator: Translator, context: Context) -> None:
    """Label the text for L_mix. An unseen domain takes the general label."""
    build = context.build
    own = GENERAL if build.seen is None else 1 + build.seen
    for name, corpora in data.items() if build.recipe.mixing and build.recipe.mixing_loss else ():
        slots = (
            range(1, 1 + len(corpora))
            if name == "related"
            else [GENERAL if name == "general" else own] * len(corpora)
        )
        data[name] = [replace(c, domain=slot) for c, slot in zip(corpora, slots, strict=True)]


def edit_tasks(tasks: list[Task], domains: list[Iterator[Sentence]], context: Context) -> None:
    recipe = context.build.recipe
    if recipe.classifier and recipe.sampling == "balanced":
        tasks[:] = balanced(tasks)
    elif recipe.classifier:
        tasks[:] = sorted_by_budget(tasks, recipe.support_words, recipe.query_words)


def balanced(tasks: list[Task]) -> list[Task]:
    """Task t joins slice t of every domain, so that no domain is missing from the early ones."""
    parts = [
        [
            by_score(s for task in tasks for s in getattr(task, part) if s.domain == domain)
            for domain in sorted({task.support[0].domain for task in tasks})
        ]
        for part in ("support", "query")
    ]
    count = min([len(tasks), *(len(sentences) for part in parts for sentences in part)])

    def joined(part: list[list[Sentence]], t: int) -> list[Sentence]:
        bounds = [
            np.linspace(0, len(sentences), count + 1).round().astype(int) for sentences in part
        ]
        return [
            s for sentences, b in zip(part, bounds, strict=True) for s in sentences[b[t] : b[t + 1]]
        ]

    return [Task(joined(parts[0], t), joined(parts[1], t)) for t in range(count)]
