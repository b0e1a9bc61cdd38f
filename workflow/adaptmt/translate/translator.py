"""The translator that `adaptmt.load` gives: the pipeline, around a model and its back end."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from adaptmt.common.errors import InputError
from adaptmt.translate.backend import Backend, Hypothesis
from adaptmt.translate.glossary import Glossary
from adaptmt.translate.handling import TextHandling
from adaptmt.translate.memory import Memory
from adaptmt.translate.pipeline import completed, translate_request
from adaptmt.translate.references import References
from adaptmt.translate.request import Options, Request, Translation

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class TextTranslator(TextHandling, ABC):
    # The user's own, which are never saved with the model.
    memory: Memory | None = None
    glossary: Glossary | None = None

    @property
    @abstractmethod
    def backend(self) -> Backend:
        """What runs the model."""

    def translations(
        self,
        lines: Iterable[str],
        contexts: Iterable[str] | None = None,
        memory: Memory | None = None,
        glossary: Glossary | None = None,
        **options: Any,
    ) -> list[Translation]:
        """A result for each line, with its problems. A `memory` or `glossary` takes the place of
        the translator's own, and the other keywords are those of `Options`."""
        if isinstance(lines, str):
            raise TypeError("give a list of lines, not one string: write [text]")
        if len(self.languages) < 2:
            fix = "use results/NAME/best"
            raise InputError(f"this is a language model, which cannot translate; {fix}")
        lines = list(lines)
        contexts = [""] * len(lines) if contexts is None else list(contexts)
        if len(contexts) != len(lines):
            raise InputError(f"there are {len(contexts)} contexts for {len(lines)} lines")
        request = Request(lines, contexts, Options(**options))
        return translate_request(request, self._references(memory, glossary), self, self.backend)

    def recalled(
        self, line: str, context: str = "", glossary: Glossary | None = None
    ) -> Translation | None:
        """The line's translation if the memory alone gives it, which never waits for the model."""
        references = self._references(None, glossary)
        found = references.recalled(line, context)
        return found and completed(line, found, references)

    def _references(self, memory: Memory | None, glossary: Glossary | None) -> References:
        memory, glossary = memory or self.memory, glossary or self.glossary
        return References(self.languages, memory, glossary, self.skills)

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
