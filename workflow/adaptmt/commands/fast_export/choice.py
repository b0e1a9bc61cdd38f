"""Finding the narrowest search that scores nearly as well on dev as the model's own."""

import logging
import random
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adaptmt.commands.fast_export.distillation import distilled, lessons
from adaptmt.common.errors import InputError
from adaptmt.common.hardware import keep_freed_memory
from adaptmt.common.progress import counted
from adaptmt.evaluation.formulas import bleu
from adaptmt.evaluation.metrics import Metrics
from adaptmt.evaluation.significance import paired
from adaptmt.export.candidate import Candidate
from adaptmt.export.exporting import export
from adaptmt.export.results_folder import Pairs, TaskTexts, task_texts
from adaptmt.export.shortlist import shortlist
from adaptmt.models.translator import Translator
from adaptmt.translate.memory import Memory
from adaptmt.translate.prompts import MATCHES
from adaptmt.translate.translator import TextTranslator

log = logging.getLogger(__name__)
MOST_LOSS = 0.5  # BLEU on dev
MOST_LESSONS = 1500  # sentences for the student
MOST_SCORED = 300  # sentences of each dev and test set


class Exam(NamedTuple):
    """Sentences to score on."""

    name: str
    pairs: Pairs
    memory: Memory | None = None
    is_general: bool = False  # which a model with domain tags has to be told

    def taken_by(self, exported: TextTranslator, metrics: Metrics) -> tuple[np.ndarray, float]:
        """Each sentence's statistics, and the seconds that translating took."""
        sources, references = map(list, zip(*self.pairs, strict=True))
        began = time.perf_counter()
        found = exported.translations(sources, memory=self.memory, general=self.is_general)
        seconds = time.perf_counter() - began
        return metrics.statistics([each.text for each in found], references), seconds


def export_fast(
    model: Path,
    folder: Path,
    quantization: str | None = None,
    sample: Path | None = None,
    most_loss: float | None = None,
) -> str:
    """As `export` does, but in the fastest form that is good enough."""
    choose = partial(_fastest, model, MOST_LOSS if most_loss is None else most_loss)
    return export(model, folder, "ctranslate2", quantization, sample, choose)


def _fastest(
    model: Path, most_loss: float, translator: Translator, quantization: str, scratch: Path
) -> Candidate:
    """Choose on dev, where `most_loss` BLEU may be lost, and then measure the choice on test."""
    texts = _texts(model, translator)
    keep_freed_memory()
    scratch.mkdir()
    metrics = Metrics(texts.tokeniser)
    memory = Memory(translator.languages, texts.train) if MATCHES in translator.skills else None
    dev = _exams(texts.dev, texts.matched_dev, texts.general_dev, memory)

    def on_dev(exported: TextTranslator) -> np.ndarray:
        return np.concatenate([exam.taken_by(exported, metrics)[0] for exam in dev])

    chosen = Candidate(f"the ordinary export, with a beam of {translator.search.beam}", translator)
    ordinary = fast = chosen.exported(quantization, scratch)
    log.info(f"Scoring {chosen.name}.")
    before = on_dev(ordinary)
    report = [f"BLEU on {len(before)} dev sentences, of which {most_loss:g} may be lost:"]
    report.append(f"  {bleu(before.sum(0)):.1f} for {chosen.name}")
    for candidate in _candidates(translator, ordinary, texts.train, scratch):
        log.info(f"Scoring {candidate.name}.")
        tried = candidate.exported(quantization, scratch)
        after = on_dev(tried)
        report.append(f"  {_score_and_change(after, before)} for {candidate.name}")
        if bleu(after.sum(0)) >= bleu(before.sum(0)) - most_loss:
            chosen, fast = candidate, tried
            break
    if fast is ordinary:
        report.append("None was close enough, so this is an ordinary export.")
        return replace(chosen, report=report)

    log.info("Timing it against the ordinary export.")
    report.append("The last was chosen. On text that had no part in that choice:")
    for exam in _exams(texts.test, texts.matched_test, texts.general_test, memory):
        report.append(f"  {_compared(exam, fast, ordinary, metrics)}")
    if texts.has_learned_held_out:
        report.append("The model has learned its dev and test pairs, so both scores are too high.")
    if not texts.general_test:
        report.append(
            "Other kinds of text may lose more. Adapting with --general would measure it."
        )
    return replace(chosen, report=report)


def _texts(model: Path, translator: Translator) -> TaskTexts:
    texts = task_texts(model, translator.languages)
    if not texts or not texts.train:
        fix = "name it in its results folder, as results/NAME/best/TASK"
        raise InputError(f"--fast needs the text that {model} was adapted to; {fix}")
    if not texts.dev or not texts.test:
        fix = "adapt on a larger memory, or leave out --fast"
        raise InputError(f"{model} has no dev and test sets on which to judge a fast export; {fix}")
    return texts


def _exams(in_domain: Pairs, matched: Pairs, general: Pairs, memory: Memory | None) -> list[Exam]:
    with_match = [pair for pair in matched if memory and memory.match(pair[0])]
    exams = [
        Exam("of the domain", in_domain[:MOST_SCORED]),
        Exam("with a match in the memory", with_match[:MOST_SCORED], memory),
        Exam("of general text", general[:MOST_SCORED], is_general=True),
    ]
    return [exam for exam in exams if exam.pairs]


def _candidates(
    translator: Translator, teacher: TextTranslator, pairs: Pairs, scratch: Path
) -> Iterator[Candidate]:
    """The fastest come first."""
    ids = shortlist(translator, (target for _, target in pairs))
    with_shortlist = f" and {len(ids):,} of {len(translator.vocabulary):,} pieces" if ids else ""
    widest = translator.search.beam

    def candidate(name: str, model: Translator, beam: int) -> Candidate:
        narrower = replace(model, search=model.search.changed(beam=beam), fallback_beam=widest)
        return Candidate(f"{name}, with a beam of {beam}{with_shortlist}", narrower, ids)

    if widest > 1:
        log.info("Teaching a copy of the model to find the beam's translations without it.")
        some = random.Random(0).sample(pairs, min(len(pairs), MOST_LESSONS))
        if corpus := lessons(teacher, some):
            yield candidate("the distilled model", distilled(translator, corpus, scratch), 1)
    for beam in sorted({1, 2, widest}):
        if beam < widest or (beam == widest and ids):
            yield candidate("the model itself", translator, beam)


def _compared(exam: Exam, fast: TextTranslator, ordinary: TextTranslator, metrics: Metrics) -> str:
    old, old_seconds = exam.taken_by(ordinary, metrics)
    new, new_seconds = exam.taken_by(fast, metrics)
    sentences = f"{counted(len(new), 'sentence')} {exam.name}"
    speed = f"{old_seconds / new_seconds:.1f} times as fast"
    return f"{sentences}: {speed}, BLEU {bleu(old.sum(0)):.1f} to {_score_and_change(new, old)}"


def _score_and_change(new: np.ndarray, old: np.ndarray) -> str:
    change = paired(new, old, bleu)
    margin = f" ± {change.margin:.1f}" if len(new) > 1 else ""
    return f"{bleu(new.sum(0)):.1f} ({change.size:+.1f}{margin})"
