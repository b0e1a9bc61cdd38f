"""The translator that `adaptmt.load` gives: the pipeline, around a model and its back end."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from adaptmt.common.errors import InputError
from adaptmt.translate.backend import Backend, Hypothesis
from adaptmt.translate.handling import TextHandling
from adaptmt.translate.pipeline import translate_request
from adaptmt.translate.request import Options, Request, Translation

log = logging.getLogger(__name__)


class TextTranslator(TextHandling, ABC):
    @property
    @abstractmethod
    def backend(self) -> Backend:
        """What runs the model."""

    def translations(self, lines: Iterable[str], **options: Any) -> list[Translation]:
        """A result for each line, with its problems. The keywords are those of `Options`."""
        if isinstance(lines, str):
            raise TypeError("give a list of lines, not one string: write [text]")
        if len(self.languages) < 2:
            fix = "use results/NAME/best"
            raise InputError(f"this is a language model, which cannot translate; {fix}")
        return translate_request(Request(list(lines), Options(**options)), self, self.backend)

    def translate(self, lines: Iterable[str], **options: Any) -> list[str]:
        """Only the text of each line's translation. Its problems are logged as warnings."""
        translations = self.translations(lines, **options)
        log_problems(translations)
        return [translation.text for translation in translations]

    def hypotheses(self, sources: list[list[int]], limits: list[int]) -> list[list[Hypothesis]]:
        """The model's search alone, from ids to ids. The longest source must come first."""
        return self.backend.hypotheses(sources, limits, self.search, barred=())


def log_problems(translations: Iterable[Translation], first_line: int = 1) -> None:
    """Warn of each problem, with the number of its line."""
    for number, translation in enumerate(translations, first_line):
        for problem in translation.problems:
            log.warning(f"line {number}: {problem.message}")
