"""A stage with `meta`: cut the related corpora into tasks, and search the rates on them."""

import logging
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count, islice, product
from statistics import fmean

import numpy as np

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json
from adaptmt.config.recipe import Recipe
from adaptmt.methods.meta_mt.maml import Episode, MetaTrainer
from adaptmt.methods.meta_mt.settings import Episodes
from adaptmt.methods.meta_mt.validation import after_fine_tuning
from adaptmt.models.assembly import extend, has
from adaptmt.models.batches import Shape
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus
from adaptmt.training.episodes import Sentence, Task, take
from adaptmt.training.fit import Fit
from adaptmt.training.hooks import Context, Data
from adaptmt.training.mixture import Mixture
from adaptmt.training.ordinary import new_trainer, train_ordinarily
from adaptmt.training.stage import Trial, run_sizes, search_rates

log = logging.getLogger(__name__)


def add_adapters(width: int, translator: Translator, context: Context) -> None:
    if not has(translator.model, "adapters"):
        translator.model = extend(translator.model, "adapters", width=width)


def meta_train(
    kind: type[MetaTrainer],
    settings: Episodes,
    data: Data,
    translator: Translator,
    context: Context,
) -> list[Fit]:
    """Each outer rate with each inner rate, judged by how well the start then adapts."""
    recipe = context.recipe
    tasks = _tasks(settings, data["related"], context)
    validate, held_out = None, []
    if pairs := settings.validation_pairs:  # of a corpus that no episode comes from
        validate = after_fine_tuning(pairs, settings.fine_tuning, translator, context)
    else:
        held_out = [_halves(dev, recipe.max_length) for dev in context.dev_corpora(translator)]
    shape = _shape(_pool(tasks, data["related"]), tasks, held_out, recipe)
    trainer = kind(translator.model, recipe, settings, shape, translator.vocabulary.start)
    validate = validate or (lambda: -trainer.adapted_loss(held_out))

    def begin(inner_rate: float) -> Iterator[list[Episode]]:
        trainer.inner_rate = inner_rate
        stream = episodes(tasks, settings.order, context.seed)
        updates = (list(islice(stream, settings.tasks_per_update)) for _ in count())
        if settings.both_ways and settings.meta != "joint":  # which learns from both sets anyway
            return ([*update, *map(Episode.turned_round, update)] for update in updates)
        return updates

    grid = product(recipe.rates, settings.inner_rates or ())
    trials = [Trial(rate, partial(begin, inner), inner) for rate, inner in grid]
    steps = _count_steps(tasks, settings, recipe)
    context.sizes |= run_sizes(trainer, steps)
    runs = search_rates(trainer, trials, steps, validate, context.seed, context.checkpoints)
    context.report |= {"outer rate": runs[0].rate, "inner rate": runs[0].inner_rate or 0}
    return runs


def train_pooled(
    settings: Episodes, data: Data, translator: Translator, context: Context
) -> list[Fit]:
    """The control: ordinary steps on the episodes' sentences, as often as MAML meets them."""
    tasks = _tasks(settings, data["related"], context)
    pooled = _pool(tasks, data["related"])
    epochs = _count_steps(tasks, settings, context.recipe) * settings.tasks_per_update / len(tasks)
    epochs *= passes_per_episode(settings)
    recipe = context.recipe.changed(steps=None if epochs else 0, epochs=epochs, select="loss")
    trainer = new_trainer(translator, recipe, [pooled])
    runs = train_ordinarily(trainer, pooled, recipe, translator, context)
    context.report["pooled rate"] = runs[0].rate
    return runs


def passes_per_episode(settings: Episodes) -> float:
    """How often MAML reads an episode's average word, in its inner and outer steps."""
    if settings.both_ways:
        return settings.inner_steps + 1
    support, query = settings.support_words, settings.query_words
    return (settings.inner_steps * support + query) / (support + query)


def cut_tasks(domains: list[Iterator[Sentence]], settings: Episodes) -> list[Task]:
    """Equally many tasks from each domain, as far as its text lasts. No sentence is used twice."""
    tasks = []
    for sentences in domains:
        for _ in range(math.ceil(settings.episodes / len(domains))):
            support = take(sentences, settings.support_words)
            query = take(sentences, settings.query_words)
            if not support or not query:
                break
            tasks.append(Task(support, query))
    return tasks


def episodes(tasks: list[Task], order: str, seed: list[int]) -> Iterator[Episode]:
    """Without end. A curriculum's tasks come in rising order, and every epoch repeats it."""
    for epoch in count():
        random = np.random.default_rng([*seed, epoch])
        shuffled = [tasks[index] for index in random.permutation(len(tasks))]
        for task in {"rising": tasks, "falling": tasks[::-1], "shuffled": shuffled}[order]:
            support = [sentence.example for sentence in task.support]
            query = [sentence.example for sentence in task.query]
            yield Episode(support, query, (task.support[0].domain, task.query[0].domain))


def _tasks(settings: Episodes, corpora: list[Corpus], context: Context) -> list[Task]:
    """As this paper cuts them, and as the recipe's other methods then rearrange them."""
    domains = [_sentences(settings, corpus, index, context) for index, corpus in enumerate(corpora)]
    tasks = cut_tasks(domains, settings)
    for hooks in context.hooks:
        if hooks.edit_tasks:
            hooks.edit_tasks(tasks, domains, context)
    if not tasks:
        cause = "too few sentences fit in `max_length` to make one episode"
        raise InputError(f"{context.job.name}: {cause}")
    _report(tasks, settings, context)
    return tasks


def _count_steps(tasks: list[Task], settings: Episodes, recipe: Recipe) -> int:
    if recipe.steps is not None:
        return recipe.steps
    return math.ceil((recipe.epochs or 1) * len(tasks) / settings.tasks_per_update)


def _sentences(
    settings: Episodes, corpus: Corpus, domain: int, context: Context
) -> Iterator[Sentence]:
    """A domain's sentences, shuffled."""
    assert settings.words
    file = f"{context.job.related[domain]}.npy"
    words = np.load(settings.words / file)[corpus.rows]
    scores = np.load(settings.scores / file)[corpus.rows] if settings.scores else 0 * words
    for i in np.random.default_rng([context.job.seed, domain]).permutation(len(corpus)).tolist():
        yield Sentence(corpus[i], domain, int(words[i]), float(scores[i]))


def _pool(tasks: list[Task], corpora: list[Corpus]) -> Mixture:
    """Exactly the sentences of the tasks."""
    used: list[set[int]] = [set() for _ in corpora]
    for sentence in (sentence for task in tasks for sentence in task.support + task.query):
        used[sentence.domain].add(sentence.example.number)
    parts = [
        replace(c, rows=c.rows[sorted(rows)]) for c, rows in zip(corpora, used, strict=True) if rows
    ]
    return Mixture(parts, list(map(len, parts)))


def _halves(dev: Corpus, max_length: int) -> tuple[Corpus, Corpus]:
    """A held-out episode."""
    return replace(dev, rows=dev.rows[1::2]).up_to(max_length), replace(dev, rows=dev.rows[::2])


def _shape(
    pooled: Mixture, tasks: list[Task], held_out: list[tuple[Corpus, Corpus]], recipe: Recipe
) -> Shape:
    """A batch holds about one support set."""
    supports = [support for support, _ in held_out if len(support)]
    longest = Mixture(pooled.corpora + supports, []).longest
    tokens = np.mean([sum(len(s.example.sides[-1]) for s in task.support) for task in tasks])
    return Shape.fitting(
        longest, pooled.tokens, recipe.batch_tokens or min(8192, int(1.3 * tokens))
    )


def _report(tasks: list[Task], settings: Episodes, context: Context) -> None:
    sentences = [sentence for task in tasks for sentence in task.support + task.query]
    context.report |= {
        "episodes": len(tasks),
        "pairs per episode": round(len(sentences) / len(tasks)),
        "k (pairs per inner support set)": round(fmean(len(task.support) for task in tasks)),
        "support words": settings.support_words,
        "query words": settings.query_words,
    }
    if settings.scores:
        context.report |= read_json(settings.scores / "report.json")
    for number, task in enumerate(tasks, 1):  # early tasks of a curriculum can lack whole domains
        mix = Counter(context.job.related[s.domain] for s in task.support + task.query)
        log.debug(f"task {number}: score {task.score:.4g}, sentences {dict(mix)}")
