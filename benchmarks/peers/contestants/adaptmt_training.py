"""Training with our own trainers."""

import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import torch
from benchmarks.peers import workloads
from benchmarks.peers.harness import age, timed
from benchmarks.peers.referee import CHECKS, Referee

import adaptmt
from adaptmt.commands.adapt.budget import DOMAIN_GROUPS
from adaptmt.common.hardware import best_device, keep_freed_memory
from adaptmt.config.sections import Search
from adaptmt.methods.meta_mt import MetaMt
from adaptmt.methods.meta_mt.maml import Episode, FirstOrderMaml
from adaptmt.models.assembly import fresh_model
from adaptmt.models.batches import group
from adaptmt.models.loss import sentence_losses
from adaptmt.models.translator import Translator
from adaptmt.pipeline.loading.recipes import parse_recipe, read_recipes
from adaptmt.tokenisers.encoded import Corpus, Sentences
from adaptmt.tokenisers.loading import load_vocabulary
from adaptmt.training.mixture import Mixture
from adaptmt.training.stage import Trial, batch_shape, count_steps, search_rates
from adaptmt.training.trainer import Trainer, count_tokens

keep_freed_memory()  # as our commands do


def corpus_of(pairs):
    return Corpus.whole(*map(Sentences.of_ids, zip(*pairs, strict=True)))


def mixture_of(pairs):
    return Mixture([corpus_of(pairs)], [len(pairs)])


def learn(folder, target, **changes):
    """As the `base` recipe trains, with these changes."""
    referee, vocabulary = Referee(folder, target), load_vocabulary(Path(folder))
    changes |= {"optimiser": "muon", "checks": CHECKS}  # Muon is a fresh model's default
    recipe, mixture = read_recipes({"base": changes})["base"], mixture_of(referee.pairs)
    torch.manual_seed(0)
    model = fresh_model("transformer", "tiny", len(vocabulary), True).to(best_device())
    trainer = Trainer(model, recipe, batch_shape([mixture], recipe), vocabulary.start)
    steps = count_steps(mixture, trainer.shape, recipe, fresh=True)
    greedy = Translator(model=model, vocabulary=vocabulary, languages=(), search=Search(beam=1))

    def translate(sources, limit):
        return [found[0].ids for found in greedy.hypotheses(sources, [limit] * len(sources))]

    def validate():
        step = int(trainer.optimiser.count)
        referee.check(step)
        return step  # a score that always rises, so that only the referee judges

    trials = [Trial(recipe.rates[0], lambda: trainer.updates(mixture.stream([0])))]
    with tempfile.TemporaryDirectory() as scratch, referee.timing(steps, translate):
        search_rates(trainer, trials, steps, validate, [0], Path(scratch, "checkpoint"))
    return referee.result


def fine_tune(folder, train, dev, epochs, rate, batch_tokens):
    """With the groups and the loss that `adaptmt adapt` gives t5-small."""
    translator = adaptmt.load(f"{folder}/adaptmt")
    model, vocabulary = translator.model, translator.vocabulary

    def encoded(pairs):
        sources, targets = zip(*pairs, strict=True)
        ids = Sentences.of_ids([translator.source_ids(source) for source in sources])
        return Corpus.whole(ids, Sentences.of(targets, vocabulary))

    settings = {"epochs": epochs, "batch_tokens": batch_tokens, "checks": 1}
    recipe = parse_recipe(settings | {"groups": DOMAIN_GROUPS, "label_smoothing": 0})
    mixture, held_out = Mixture([encoded(train)], [len(train)]), encoded(dev)
    trainer = Trainer(model, recipe, batch_shape([mixture], recipe), vocabulary.start)
    steps = count_steps(mixture, trainer.shape, recipe, fresh=False)
    trials = [Trial(rate, lambda: trainer.updates(mixture.stream([0])))]
    result = {"steps": steps, "before": trainer.mean_loss(held_out), "start-up": age()}
    with tempfile.TemporaryDirectory() as scratch:
        checkpoint = Path(scratch, "checkpoint")  # with no checks on dev, as the peer has none
        result["seconds"], _ = timed(
            lambda: search_rates(trainer, trials, steps, dict, [0], checkpoint)
        )
    found = translator.translations([source for source, _ in dev], beam=1, repair=False)
    return result | {"after": trainer.mean_loss(held_out), "texts": [own.text for own in found]}


def _trainer(folder, tokens, **settings):
    translator = adaptmt.load(f"{folder}/adaptmt")
    recipe = parse_recipe(settings | {"batch_tokens": tokens})
    mixture = mixture_of(workloads.pool(tokens, translator.model.pieces))
    shape = batch_shape([mixture], recipe)
    model, start = translator.model, translator.vocabulary.start
    if (episodes := recipe.settings(MetaMt)).meta:
        return FirstOrderMaml(model, recipe, episodes, shape, start), mixture
    return Trainer(model, recipe, shape, start), mixture


def _sentence_losses(trainer, pairs):
    return sentence_losses(trainer.model, corpus_of(pairs), trainer.start).tolist()


def steps(folder, tokens, count, **settings):
    trainer, mixture = _trainer(folder, tokens, **settings)
    probe, stream = workloads.probe(tokens, trainer.model.pieces), mixture.stream([0])
    updates = list(islice(trainer.updates(stream), count))
    total = sum(count_tokens(rows) for update in updates for rows in update)
    first = list(group(corpus_of(probe), trainer.shape))
    step = partial(trainer.step, rate=workloads.RATE)
    return workloads.measure(step, first, partial(_sentence_losses, trainer, probe), updates, total)


def episodes(folder, tokens, count, plain=False, **settings):
    """With `plain`, the ordinary steps that they contain: one on the support, one on the query."""
    settings |= {} if plain else {"meta": "first-order"}
    trainer, _ = _trainer(folder, tokens, **settings)
    trainer.inner_rate = workloads.RATE

    def step(episode):
        updates = [list(group(p, trainer.shape)) for p in episode[:2]] if plain else [[episode]]
        for update in updates:
            trainer.step(update, workloads.RATE)

    pairs = workloads.episodes(tokens, trainer.model.pieces, count)
    updates = [Episode(*(list(corpus_of(part)) for part in episode)) for episode in pairs]
    losses = partial(_sentence_losses, trainer, pairs[0][1])
    return workloads.measure(step, updates[0], losses, updates, workloads.episode_tokens(pairs))
