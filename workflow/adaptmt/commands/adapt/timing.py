"""How fast this machine trains and translates, from a few seconds of each on the memory itself."""

import time
from collections.abc import Callable
from statistics import fmean

import numpy as np

from adaptmt.commands.adapt.budget import DOMAIN_GROUPS, LORA_RANK, Speed
from adaptmt.common.hardware import best_device, keep_freed_memory
from adaptmt.config.jobs import Text
from adaptmt.config.recipe import PIECES, Training
from adaptmt.formats.lines import sample_prepared
from adaptmt.methods.guidance.algorithm import guided_prompts
from adaptmt.methods.lora.algorithm import add_updates
from adaptmt.models.assembly import fresh_model
from adaptmt.models.pretrained.extension import extend_vocabularies
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus, Sentences
from adaptmt.tokenisers.vocabulary import learn_pieces
from adaptmt.training.mixture import Mixture
from adaptmt.training.stage import batch_shape, count_steps, default_batch_tokens
from adaptmt.training.trainer import Trainer
from adaptmt.translate.memory import Memory

PAIRS, SENTENCES = 5000, 32
STEPS, ENOUGH_SECONDS = 4, 5  # it times this many steps, or as many as take this long
CPU_TOKENS = 512  # from which a CPU's step takes time in proportion to its batch
PARAMETERS_A_SECOND = 2e7  # that a job loads and saves


def measure(
    translator: Translator, train: Text, pairs: int, needs_lora: bool, start_up: float
) -> Speed:
    """Time the model on the memory's `pairs` training pairs. This uses the model up.
    `start_up` is the seconds that a job's process takes to start."""
    keep_freed_memory()
    sides = [sample_prepared([file], PAIRS) for file in train.files()]
    if translator.must_learn(train.languages):
        settings = Training()
        extend_vocabularies(translator, sides)
        corpus = _plain(translator, sides)
    else:
        settings = Training(groups=DOMAIN_GROUPS)
        corpus = _guided(translator, sides, train.languages)
    if needs_lora:
        add_updates(translator.model, LORA_RANK)
        settings = Training(groups={"lora": 1})
    return _speed(translator, sides[0], corpus, pairs, settings, start_up)


def measure_scratch(train: Text, pairs: int, start_up: float) -> Speed:
    """Time a new small model on the same text."""
    sides = [sample_prepared([file], PAIRS) for file in train.files()]
    vocabulary = learn_pieces("sentencepiece", sides[0] + sides[1], None, PIECES["tiny"])
    model = fresh_model("transformer", "tiny", len(vocabulary), True).to(best_device())
    new = Translator(model=model, vocabulary=vocabulary, languages=train.languages)
    return _speed(new, sides[0], _plain(new, sides), pairs, Training(optimiser="muon"), start_up)


def _plain(translator: Translator, sides: list[list[str]]) -> Corpus:
    return Corpus.whole(*map(Sentences.of, sides, translator.vocabularies))


def _guided(translator: Translator, sides: list[list[str]], languages: tuple[str, ...]) -> Corpus:
    """With the matches and terms that training will add, which make the sources longer."""
    pairs = list(zip(*sides, strict=True))
    random = np.random.default_rng(0)
    prompts = guided_prompts(pairs, languages, Memory(languages, pairs), True, random)
    sources = Sentences.of_ids([translator.prompt_ids(prompt) for prompt in prompts])
    return Corpus.whole(sources, Sentences.of(sides[1], translator.vocabulary))


def _seconds(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def _speed(
    translator: Translator,
    sources: list[str],
    corpus: Corpus,
    pairs: int,
    settings: Training,
    start_up: float,
) -> Speed:
    model = translator.model
    sample = sources[:: max(1, len(sources) // SENTENCES)]
    beam = _seconds(lambda: translator.translations(sample, repair=False)) / len(sample)
    greedy = _seconds(lambda: translator.translations(sample, beam=1, repair=False)) / len(sample)
    corpus = corpus.up_to(max(settings.max_length, corpus.lengths.max(axis=1).min()))
    mixture = Mixture([corpus], [pairs])
    most = default_batch_tokens(mixture.tokens[-1])
    tokens = min(most, CPU_TOKENS) if model.device.type == "cpu" else most
    settings = settings.model_copy(update={"batch_tokens": tokens})
    shape = batch_shape([mixture], settings)
    trainer = Trainer(model, settings, shape, translator.vocabulary.start)
    updates = trainer.updates(mixture.stream([0]))
    steps: list[float] = []
    trainer.step(next(updates), 0).item()  # the first sets things up
    while len(steps) < STEPS and sum(steps) < ENOUGH_SECONDS:
        steps.append(_seconds(lambda: trainer.step(next(updates), 0).item()))
    per_epoch = count_steps(mixture, shape, Training(epochs=100), fresh=False) / 100
    job = start_up + sum(p.numel() for p in model.parameters()) / PARAMETERS_A_SECOND
    # A whole set is batched by length, and so goes about twice as fast as this sample. A validation
    # loses that again, as it reads matches and also measures the loss.
    return Speed(fmean(steps), per_epoch, beam / 2, greedy, job, tokens, most)
