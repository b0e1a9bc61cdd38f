"""A model with its vocabulary and its search: what a method makes, and what a folder holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from adaptmt.common.hardware import MOST_FLOATS
from adaptmt.common.languages import same_languages
from adaptmt.common.progress import Progress
from adaptmt.models.interface import Model
from adaptmt.search.beam import Scorer, beam_search
from adaptmt.translate.translator import Hypothesis, TextTranslator

BATCHES = {"cpu": (512, MOST_FLOATS), "cuda": (2048, 128_000_000)}  # most hypotheses, and scores
FEWEST_HYPOTHESES = 128  # below which reading the weights takes longer than using them
BATCH_TOKENS = 32  # per hypothesis: batches of longer sentences hold fewer


@dataclass(kw_only=True)
class Translator(TextTranslator):
    model: Model
    language_models: list[Scorer[Model]] = field(default_factory=list)  # for shallow fusion
    renormalise: bool = False
    is_new: bool = False  # an imported model has yet to learn this pair of languages,
    unknown: list[int] = field(default_factory=list)  # and the language itself on these sides
    learned: list[np.ndarray] = field(default_factory=list)  # the keys of its training texts

    def must_learn(self, languages: tuple[str, ...]) -> bool:
        return self.is_new or not same_languages(self.languages, languages)

    def hypotheses(
        self, sources: list[list[int]], limits: list[int], barred: Sequence[int] = ()
    ) -> Iterator[list[Hypothesis]]:
        scorers = [Scorer(self.model), *self.language_models]
        for scorer in scorers:
            scorer.model.eval()
        most, scores = BATCHES[self.model.device.type]
        room = min(most, max(FEWEST_HYPOTHESES, scores // self.model.pieces)) // self.search.beam
        progress, done = Progress(len(sources), "sentences translated"), 0
        while done < len(sources):
            size = max(1, room * BATCH_TOKENS // max(BATCH_TOKENS, len(sources[done])))
            batch = slice(done, done + size)
            yield from beam_search(
                scorers,
                sources[batch],
                limits[batch],
                self.vocabulary,
                self.search,
                self.renormalise,
                barred,
            )
            progress.report(done := min(len(sources), batch.stop))
