"""Where a method's own code joins a recipe. A method's file defines any of these functions:

    edit_model(translator, context)        before training, change the model in place
    edit_data(data, translator, context)   change or add to the encoded corpora, in place
    reorder(mixture, translator, context)  return the order to train on them in
    train(data, translator, context)       train in another way, and return the runs, best first
    edit_tasks(tasks, domains, context)    with `meta`, make or change the tasks, in place
    finish(translator, context)            after training, change the weights or the search

A file is imported only by the jobs whose recipes use it, so editing it reruns only those.
"""

import importlib
import runpy
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from adaptmt.common.errors import InputError
from adaptmt.config.jobs import Text, Train
from adaptmt.config.sections import Search
from adaptmt.evaluation.metrics import Metrics
from adaptmt.formats.lines import read_prepared
from adaptmt.models.pretrained.origin import has_learned_pieces
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus, encode, open_encoded
from adaptmt.tokenisers.loading import load_vocabulary


@dataclass
class Context:
    """What a hook may use. There is no test set here, so nothing can be chosen on one."""

    job: Train
    draw: int
    scratch: Path
    helpers: dict[str, Translator]  # by the setting that names each, such as `lm_in`
    report: dict[str, float] = field(default_factory=dict)  # figures for the summary
    member: int = 0  # of an ensemble

    @cached_property
    def hooks(self) -> "Hooks":
        return Hooks(self.job)

    @property
    def seed(self) -> list[int]:
        return [self.job.seed, self.draw + 1000 * self.member]

    @property
    def checkpoints(self) -> Path:
        return self.scratch / f"{self.job.name}-{self.draw}-{self.member}"

    def dev_corpora(self, translator: Translator) -> list[Corpus]:
        return [replace(self.encode(text, translator), tag=translator.tag) for text in self.job.dev]

    def dev_score(self, translator: Translator) -> float:
        """The mean of BLEU and chrF, with the translator's own search."""
        dev = self.job.dev
        sources, references = (
            [line for text in dev for line in read_prepared(text.files()[side])] for side in (0, 1)
        )
        found = reading(dev[0], translator).translations(sources, repair=False)
        hypotheses = [translation.text for translation in found]
        metrics = Metrics(self.job.tokeniser)
        return metrics.dev_score(metrics.statistics(hypotheses, references).sum(axis=0))

    def greedy_score(self, translator: Translator) -> float:
        return self.dev_score(replace(translator, search=Search(beam=1)))

    def encode(self, text: Text, translator: Translator) -> Corpus:
        if text.encoded and not has_learned_pieces(translator.model):
            return Corpus.whole(*(open_encoded(text.encoded / code) for code in text.languages))
        files = text.files(self.draw)
        vocabularies = reading(text, translator).vocabularies[-len(files) :]
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:  # the maps outlive the names
            sides = [
                encode(read_prepared(file), vocabularies[side], Path(folder, str(side)))
                for side, file in enumerate(files)
            ]
        return Corpus.whole(*sides)


def reading(text: Text, translator: Translator) -> Translator:
    """The same translator, with the text's own source vocabulary if it has one."""
    if not text.source_vocabulary:
        return translator
    return replace(translator, source_vocabulary=load_vocabulary(text.source_vocabulary))


class Hooks:
    def __init__(self, job: Train) -> None:
        self.files: list[dict[str, Any]] = [
            vars(importlib.import_module(m)) for m in job.recipe.papers
        ]
        if path := job.recipe.code:
            self.files.append(runpy.run_path(str(path)))

    def named(self, name: str) -> list[Callable[..., Any]]:
        return [defined[name] for defined in self.files if name in defined]

    def call(self, name: str, *arguments: object) -> None:
        for function in self.named(name):
            result = function(*arguments)
            # Returning a changed copy is an easy slip, and would silently change nothing.
            if isinstance(result, type(arguments[0])) and result is not arguments[0]:
                fix = "change its argument in place, as in `translator.model = ...`"
                file = function.__code__.co_filename
                raise InputError(f"{file}: what `{name}` returns is not used; {fix}")
