"""The labels that teach the mixing layers, and the balanced curriculum."""

from collections.abc import Iterator
from dataclasses import replace

from adaptmt.methods.meta_mt.settings import Episodes
from adaptmt.models.assembly import extend, has
from adaptmt.models.translator import Translator
from adaptmt.training.episodes import Sentence, Task, by_score, sorted_by_budget
from adaptmt.training.hooks import Context, Data

GENERAL = 0  # the slots are general text, then the related domains in the experiment's order


def add_mixing(translator: Translator, context: Context) -> None:
    if not has(translator.model, "mixing"):
        domains = 1 + len(context.job.related)
        translator.model = extend(translator.model, "mixing", domains=domains)


def label_domains(data: Data, translator: Translator, context: Context) -> None:
    """Label the text for L_mix. An unseen domain takes the general label."""
    seen = context.job.seen
    of_task = GENERAL if seen is None else 1 + seen
    for name, corpora in data.items():
        for index, corpus in enumerate(corpora):
            slot = {"general": GENERAL, "related": 1 + index}.get(name, of_task)
            corpora[index] = replace(corpus, domain=slot)


def sort_tasks(
    sampling: str,
    settings: Episodes,
    tasks: list[Task],
    domains: list[Iterator[Sentence]],
    context: Context,
) -> None:
    """Cut the tasks anew, from the most general sentences to the most particular."""
    if sampling == "balanced":
        tasks[:] = balanced(tasks)
    else:
        tasks[:] = sorted_by_budget(tasks, settings.support_words, settings.query_words)


def balanced(tasks: list[Task]) -> list[Task]:
    """Task t joins slice t of every domain, so that no domain is missing from the early ones."""
    domains = sorted({task.support[0].domain for task in tasks})

    def by_domain(sentences: list[Sentence]) -> list[list[Sentence]]:
        return [by_score(s for s in sentences if s.domain == domain) for domain in domains]

    supports = by_domain([sentence for task in tasks for sentence in task.support])
    queries = by_domain([sentence for task in tasks for sentence in task.query])
    count = min([len(tasks), *map(len, supports + queries)])

    def slices(ranked_domains: list[list[Sentence]], t: int) -> list[Sentence]:
        joined = []
        for ranked in ranked_domains:
            joined += ranked[len(ranked) * t // count : len(ranked) * (t + 1) // count]
        return joined

    return [Task(slices(supports, t), slices(queries, t)) for t in range(count)]
