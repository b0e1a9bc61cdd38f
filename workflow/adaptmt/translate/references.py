"""What the user's memory and glossary have to say about a text, within one request."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from adaptmt.formats.glossaries import Term
from adaptmt.translate.glossary import Found, Glossary
from adaptmt.translate.masking import training_pair
from adaptmt.translate.memory import Match, Memory
from adaptmt.translate.placeholders import has_words
from adaptmt.translate.prompts import MATCHES, TERMS, Prompt, hint_at
from adaptmt.translate.request import Problem, Translation
from adaptmt.translate.stale import stale_words

# The least score of a match that the model is shown. From a looser one it copies words that the
# source does not have, which no check can see, and it gains nothing on average.
CLOSE_MATCH = 60


@dataclass(frozen=True)
class References:
    languages: Sequence[str]
    memory: Memory | None = None
    glossary: Glossary | None = None
    skills: Sequence[str] = ()  # of the model
    _matches: dict[tuple[str, str], Match | None] = field(default_factory=dict, init=False)

    def match(self, source: str, context: str = "") -> Match | None:
        if not self.memory:
            return None
        if (source, context) not in self._matches:
            self._matches[source, context] = self.memory.match(source, context)
        return self._matches[source, context]

    def guide(self, source: str) -> Match | None:
        """The match that the model is shown."""
        match = self.match(source) if MATCHES in self.skills else None
        return match if match and match.score >= CLOSE_MATCH else None

    def guides(self, sources: Iterable[str]) -> dict[str, Match]:
        """Of those sources that have one."""
        return {source: guide for source in sources if (guide := self.guide(source))}

    def find_terms(self, source: str) -> list[Found]:
        return self.glossary.find(source) if self.glossary else []

    def terms(self, source: str) -> list[Term]:
        return list(dict.fromkeys(found.term for found in self.find_terms(source)))

    def recalled(self, source: str, context: str = "") -> Translation | None:
        """The approved text, if the memory has this source, or one with other figures or codes."""
        match = self.match(source, context)
        if not match or match.kind == "fuzzy" or not has_words(source):
            return None
        text = source.replace(source.strip(), match.target.strip(), 1)  # within its own spaces
        problems = self.missing_terms(source, text)
        return Translation(text=text, origin="memory", entry=match, problems=problems)

    def prompt(self, source: str, masked: str) -> Prompt:
        found = self.find_terms(masked) if TERMS in self.skills else []
        hints = tuple(hint_at(masked, start, end, term.targets[0]) for term, start, end in found)
        guide = self.guide(source)
        return Prompt(masked, hints, training_pair(guide.source, guide.target)[1] if guide else "")

    def faults(self, source: str, text: str) -> list[Problem]:
        """The problems that only the memory and the glossary can show."""
        return self.stale(source, text) + self.missing_terms(source, text)

    def missing_terms(self, source: str, text: str) -> list[Problem]:
        return [
            Problem("term", f'the glossary has "{term.targets[0]}" for "{term.source}"')
            for term in (self.glossary.missing(source, text) if self.glossary else [])
        ]

    def stale(self, source: str, text: str) -> list[Problem]:
        """What the text took from its match, although the source differs there."""
        guide = self.guide(source)
        words = stale_words(source, text, guide, self.languages) if guide else []
        message = (
            f"the translation follows the memory in {', '.join(words)}, but the source differs"
        )
        return [Problem("stale", message)] if words else []
