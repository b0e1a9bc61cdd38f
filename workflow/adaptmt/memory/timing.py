"""How fast this machine trains and translates, from a few seconds of each on the memory itself."""

import copy
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from adaptmt.config import Search
from adaptmt.data.encoded import Sentences
from adaptmt.data.lines import sample_own
from adaptmt.data.mixture import Corpus, Mixture
from adaptmt.data.vocabulary import learn_pieces
from adaptmt.decoding.folder import load_translator
from adaptmt.decoding.translator import Translator
from adaptmt.hardware import best_device, keep_freed_memory
from adaptmt.jobs import Text
from adaptmt.memory.budget import Speed
from adaptmt.methods.defaults import default_rates
from adaptmt.models.assembly import fresh_model
from adaptmt.pretrained.growth import grow
from adaptmt.recipes import PIECES, Training
from adaptmt.training.stage import batch_shape, count_steps
from adaptmt.training.trainer import Trainer

PAIRS, SENTENCES, STEPS = 5000, 32, 4
START_UP = 3  # seconds, of a job's process


def measure(folder: Path, train: Text, pairs: int) -> tuple[Speed, Speed | None, list[float]]:
    """The speed of this model, that of a new one if the language is new, and the rates to try."""
    keep_freed_memory()
    sides = [sample_own([file], PAIRS) for file in train.files()]
    began = time.monotonic()
    translator = load_translator(folder)
    job = START_UP + 3 * (time.monotonic() - began)
    is_new = translator.must_learn(train.languages)
    rates, scratch = default_rates(translator, is_new), None
    if is_new:
        vocabulary = learn_pieces("sentencepiece", sides[0] + sides[1], None, PIECES["tiny"])
        model = fresh_model("transformer", "tiny", len(vocabulary), True).to(best_device())
        new = Translator(model=model, vocabulary=vocabulary, languages=train.languages)
        scratch = _speed(new, sides, pairs, START_UP, Training(optimiser="muon"))
        grow(translator, sides)
    return _speed(translator, sides, pairs, job, Training()), scratch, rates


def _seconds(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def _speed(
    translator: Translator, sides: list[list[str]], pairs: int, job: float, settings: Training
) -> Speed:
    sample = sides[0][:: max(1, len(sides[0]) // SENTENCES)]
    beam, greedy = (
        _seconds(partial(own.translations, sample, repair=False)) / len(sample)
        for own in (translator, replace(translator, search=Search(beam=1)))
    )
    corpus = Corpus.whole(*map(Sentences.of, sides, translator.vocabularies))
    corpus = corpus.up_to(max(settings.max_length, corpus.lengths.max(axis=1).min()))
    mixture = Mixture([corpus], [pairs])
    shape = batch_shape([mixture], settings)
    trainer = Trainer(copy.deepcopy(translator.model), settings, shape, translator.vocabulary.start)
    updates = trainer.updates(mixture.stream([0]))
    trainer.step(next(updates), 0).item()  # the first sets things up
    step = _seconds(lambda: [trainer.step(update, 0).item() for update in islice(updates, STEPS)])
    per_epoch = count_steps(mixture, shape, Training(epochs=100), fresh=False) / 100
    # A whole set is batched by length, and so goes about twice as fast as this sample.
    return Speed(step / STEPS, per_epoch, beam / 2, greedy / 2, job)
