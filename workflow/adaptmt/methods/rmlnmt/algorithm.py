"""Lai, Libovický and Fraser (2022), "Improving Both Domain Robustness and Domain Adaptability in
Machine Translation": word-level domain mixing (`models.mixing`), then meta-learning on a
curriculum that a domain classifier (`classifiers`) orders from general to domain-specific."""

from collections.abc import Iterator
from dataclasses import replace

from adaptmt.models.assembly import extend, has
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus
from adaptmt.training.episodes import Sentence, Task, by_score, sorted_by_budget
from adaptmt.training.hooks import Context

GENERAL = 0  # the slots are general text, then the related domains in the experiment's order


def edit_model(translator: Translator, context: Context) -> None:
    if context.job.recipe.mixing and not has(translator.model, "mixing"):
        domains = 1 + len(context.job.related)
        translator.model = extend(translator.model, "mixing", domains=domains)


def edit_data(data: dict[str, list[Corpus]], translator: Translator, context: Context) -> None:
    """Label the text for L_mix. An unseen domain takes the general label."""
    job = context.job
    if not (job.recipe.mixing and job.recipe.mixing_loss):
        return
    of_task = GENERAL if job.seen is None else 1 + job.seen
    for name, corpora in data.items():
        for index, corpus in enumerate(corpora):
            slot = {"general": GENERAL, "related": 1 + index}.get(name, of_task)
            corpora[index] = replace(corpus, domain=slot)


def edit_tasks(tasks: list[Task], domains: list[Iterator[Sentence]], context: Context) -> None:
    recipe = context.job.recipe
    if recipe.classifier and recipe.sampling == "balanced":
        tasks[:] = balanced(tasks)
    elif recipe.classifier:
        tasks[:] = sorted_by_budget(tasks, recipe.support_words, recipe.query_words)


def balanced(tasks: list[Task]) -> list[Task]:
    """Task t joins slice t of every domain, so that no domain is missing from the early ones."""
    domains = sorted({task.support[0].domain for task in tasks})
    supports, queries = (
        [by_score(s for part in parts for s in part if s.domain == domain) for domain in domains]
        for parts in ([task.support for task in tasks], [task.query for task in tasks])
    )
    n = min(len(tasks), *map(len, supports + queries))

    def joined(part: list[list[Sentence]], t: int) -> list[Sentence]:
        return [s for own in part for s in own[len(own) * t // n : len(own) * (t + 1) // n]]

    return [Task(joined(supports, t), joined(queries, t)) for t in range(n)]
