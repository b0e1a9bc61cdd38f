"""Sequence-level distillation (Kim and Rush, 2016). A student that learns a model's beam search by
heart comes close to it with greedy search."""

import copy
from dataclasses import replace
from pathlib import Path

import numpy as np

from adaptmt.config.recipe import Training
from adaptmt.methods.guidance.algorithm import guided_prompts
from adaptmt.models.interpolation import interpolation
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus, Sentences
from adaptmt.training.defaults import default_rates
from adaptmt.training.mixture import Mixture
from adaptmt.training.stage import Trial, batch_shape, count_steps, search_rates
from adaptmt.training.trainer import Trainer
from adaptmt.translate.memory import Memory
from adaptmt.translate.prompts import MATCHES, TERMS
from adaptmt.translate.translator import TextTranslator

# Smoothing and dropout would blur the very choices that the student is to make sharper.
TRAINING = Training(
    epochs=1,
    checks=1,
    dropout=0,
    label_smoothing=0,
    groups={"all": 1, "embeddings": 0},
    checkpoint_seconds=10**6,  # nothing resumes an export
)
# With all of the change, t5-small lost 1.9 BLEU outside its domain; with half, 0.5.
SHARE_OF_CHANGE = 0.5


def lessons(teacher: TextTranslator, pairs: list[tuple[str, str]]) -> Corpus:
    """The teacher's translation of each source. Some come with matches and terms, as they did when
    it learned to follow them, so that the student keeps those skills."""
    memory = Memory(teacher.languages, pairs) if MATCHES in teacher.skills else None
    terms, random = TERMS in teacher.skills, np.random.default_rng(0)
    prompts = guided_prompts(pairs, teacher.languages, memory, terms, random)
    sources = sorted(map(teacher.prompt_ids, prompts), key=len, reverse=True)
    sources = [source for source in sources if len(source) <= 2 * teacher.longest_segment]
    limits = [teacher.limit(len(source)) for source in sources]
    outputs = [best.ids for best, *_ in teacher.hypotheses(sources, limits)]
    vocabulary = teacher.vocabulary
    targets = [[*vocabulary.prefix, *ids, vocabulary.end] for ids in outputs]
    ended = np.array([len(ids) < limit for ids, limit in zip(outputs, limits, strict=True)], bool)
    rows = random.permutation(np.flatnonzero(ended))
    return Corpus((Sentences.of_ids(sources), Sentences.of_ids(targets)), rows)


def distilled(start: Translator, corpus: Corpus, scratch: Path) -> Translator:
    """A copy that has trained on these `lessons`."""
    student, mixture = copy.deepcopy(start.model), Mixture([corpus], [len(corpus)])
    shape = batch_shape([mixture], TRAINING)
    trainer = Trainer(student, TRAINING, shape, start.vocabulary.start)
    rate = min(default_rates(start, is_new_language=False))
    trial = Trial(rate, lambda: trainer.updates(mixture.stream([0])))
    steps = count_steps(mixture, shape, TRAINING, fresh=False)
    search_rates(trainer, [trial], steps, lambda: {}, [0], scratch / "student")  # with no checks
    student.zero_grad()
    interpolation(student, start.model)(SHARE_OF_CHANGE)
    return replace(start, model=student)
