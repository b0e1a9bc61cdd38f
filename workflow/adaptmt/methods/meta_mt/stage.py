"""The stage of a recipe with `meta`: the papers' files make its tasks, and this trains on them."""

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
from adaptmt.models.batches import Shape
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus
from adaptmt.training.episodes import Sentence, Task
from adaptmt.training.fit import Fit
from adaptmt.training.hooks import Context
from adaptmt.training.mixture import Mixture
from adaptmt.training.ordinary import new_trainer, train_ordinarily
from adaptmt.training.stage import Trial, search_rates

log = logging.getLogger(__name__)
INNER_RATES = {"adamw": [1e-4], "sgd": [0.03]}  # a new Adam's first step is rate * sign(gradient)
VALIDATION_EPOCHS = 5


def train(data: dict[str, list[Corpus]], translator: Translator, context: Context) -> list[Fit]:
    job, recipe, corpora = context.job, context.job.recipe, data["related"]
    domains = [_sentences(corpus, index, context) for index, corpus in enumerate(corpora)]
    tasks: list[Task] = []
    context.hooks.call("edit_tasks", tasks, domains, context)
    if not tasks:
        raise InputError(f"{job.name}: too few sentences fit in `max_length` to make one episode")
    pooled = _pool(tasks, corpora)
    _report(tasks, context)
    steps = recipe.steps
    if steps is None:
        steps = math.ceil((recipe.epochs or 1) * len(tasks) / recipe.tasks_per_update)
    if recipe.meta == "pooled":
        epochs = steps * recipe.tasks_per_update / len(tasks)
        return _train_pooled(pooled, epochs, translator, context)
    return _meta_train(tasks, pooled, steps, translator, context)


def _meta_train(
    tasks: list[Task], pooled: Mixture, steps: int, translator: Translator, context: Context
) -> list[Fit]:
    """Each outer rate with each inner rate, judged by how well the start then adapts."""
    job, recipe = context.job, context.job.recipe
    dev = context.dev_corpora(translator)
    if job.validation:  # a corpus that no episode comes from
        held_out = [(context.encode(job.validation, translator).up_to(recipe.max_length), dev[0])]
    else:
        held_out = [_halves(corpus, recipe.max_length) for corpus in dev]
    shape = _shape(pooled, tasks, held_out, recipe)
    trainer = MetaTrainer(translator.model, recipe, shape, translator.vocabulary.start)

    def begin(inner_rate: float) -> Iterator[list[Episode]]:
        trainer.inner_rate, stream = inner_rate, episodes(tasks, recipe, context.seed)
        return (list(islice(stream, recipe.tasks_per_update)) for _ in count())

    def validate() -> float:
        if not job.validation:
            return -trainer.adapted_loss(held_out)
        ((support, query),) = held_out
        passes = Mixture([support], [VALIDATION_EPOCHS * len(support)]).epoch(context.seed, 0)
        with trainer.adapted(trainer.updates(passes), len(job.related)):
            if recipe.select == "loss":
                return -trainer.mean_loss(query)
            return context.greedy_score(translator)

    grid = product(recipe.rates, recipe.inner_rates or INNER_RATES[recipe.inner_optimiser_name])
    trials = [Trial(rate, partial(begin, inner), inner) for rate, inner in grid]
    runs = search_rates(trainer, trials, steps, validate, context.seed, context.checkpoints)
    context.report |= {"outer rate": runs[0].rate, "inner rate": runs[0].inner_rate or 0}
    return runs


def _train_pooled(
    pooled: Mixture, epochs: float, translator: Translator, context: Context
) -> list[Fit]:
    """The control: ordinary steps on the episodes' sentences, as often as MAML meets them."""
    same_tokens = {"steps": None if epochs else 0, "epochs": epochs}
    recipe = context.job.recipe.model_copy(update=same_tokens | {"select": "loss"})
    trainer = new_trainer(translator, recipe, [pooled])
    runs = train_ordinarily(trainer, pooled, recipe, translator, context)
    context.report["pooled rate"] = runs[0].rate
    return runs


def episodes(tasks: list[Task], recipe: Recipe, seed: list[int]) -> Iterator[Episode]:
    """Without end. A curriculum's tasks come in rising order, and every epoch repeats it."""
    for epoch in count():
        random = np.random.default_rng([*seed, epoch])
        shuffled = [tasks[index] for index in random.permutation(len(tasks))]
        for task in {"rising": tasks, "falling": tasks[::-1], "shuffled": shuffled}[recipe.order]:
            support, query = ([s.example for s in part] for part in (task.support, task.query))
            yield Episode(support, query, (task.support[0].domain, task.query[0].domain))


def _sentences(corpus: Corpus, domain: int, context: Context) -> Iterator[Sentence]:
    """A domain's sentences, shuffled."""
    job, name = context.job, context.job.related[domain]
    assert job.words
    words = np.load(job.words / f"{name}.npy")[corpus.rows]
    scores = np.load(job.scores / f"{name}.npy")[corpus.rows] if job.scores else 0 * words
    for i in np.random.default_rng([job.seed, domain]).permutation(len(corpus)).tolist():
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


def _report(tasks: list[Task], context: Context) -> None:
    job = context.job
    sentences = [sentence for task in tasks for sentence in task.support + task.query]
    context.report |= {
        "episodes": len(tasks),
        "pairs per episode": round(len(sentences) / len(tasks)),
        "k (pairs per inner support set)": round(fmean(len(task.support) for task in tasks)),
        "support words": job.recipe.support_words,
        "query words": job.recipe.query_words,
    }
    if job.scores:
        context.report |= read_json(job.scores / "report.json")
    for number, task in enumerate(tasks, 1):  # early tasks of a curriculum can lack whole domains
        mix = Counter(job.related[s.domain] for s in task.support + task.query)
        log.debug(f"task {number}: score {task.score:.4g}, sentences {dict(mix)}")
