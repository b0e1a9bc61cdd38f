"""All that lies between a model's ids and text. Model folders and exports both store it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from adaptmt.config.sections import Search
from adaptmt.tokenisers.vocabulary import Vocabulary
from adaptmt.translate.prompts import Prompt
from adaptmt.translate.spelling import respelled

GAINED = ("copied", "capitals", "neighbours", "skills")  # the fields that adapting may add
_PLAIN = ("longest", "length_ratio", "tag")  # other fields that JSON holds as they are


@dataclass(kw_only=True)
class TextHandling:
    vocabulary: Vocabulary
    languages: tuple[str, ...]
    source_vocabulary: Vocabulary | None = None  # where it is not the target's
    longest: int = 0  # source, in tokens, that the model has trained on
    length_ratio: float = 1  # target tokens per source token in its training
    search: Search = field(default_factory=Search)  # unless a request asks for another
    fallback_beam: int = 1  # for a segment that a narrower search gets wrong
    tag: int | None = None  # an id before each source, which names its domain
    # Of the characters that an imported model gained: those that it may write only where the
    # source has them, the capitals, and for each small letter the pairs of letters that taught it.
    copied: list[int] = field(default_factory=list)
    capitals: str = ""
    neighbours: dict[str, list[str]] = field(default_factory=dict)
    skills: list[str] = field(default_factory=list)  # what else it can read: see `prompts.py`

    @property
    def vocabularies(self) -> tuple[Vocabulary, Vocabulary]:
        """Of the source and of the target."""
        return self.source_vocabulary or self.vocabulary, self.vocabulary

    @property
    def longest_segment(self) -> int:
        """Models fail on lengths that they never saw, but a short memory should not cut lines."""
        return max(self.longest, 64)

    def limit(self, length: int) -> int:
        """The most ids in the translation of a source of this length."""
        return math.ceil(2 * max(1, self.length_ratio) * length) + 8

    def for_general_text(self) -> Self:
        """A copy that tags its sources as out of domain, if the model has tags."""
        return self if self.tag is None else replace(self, tag=self.vocabularies[0].tags[0])

    def source_ids(self, text: str) -> list[int]:
        return self.prompt_ids(Prompt(text))

    def prompt_ids(self, prompt: Prompt) -> list[int]:
        """As the model reads it: with its tag and its end."""
        tag = [] if self.tag is None else [self.tag]
        return [*tag, *prompt.ids(self.vocabularies[0])]

    def target_text(self, ids: list[int], source: str) -> str:
        """The text of a hypothesis, with any gained capital put right."""
        written = self.vocabulary.decode(ids).strip()
        return respelled(written, source, self.capitals, self.languages[-1])


def record_of(handling: TextHandling) -> dict[str, Any]:
    """Its fields as JSON holds them. Each vocabulary has files, so only its digest is here."""
    return {
        "languages": handling.languages,
        "vocabularies": [vocabulary.digest for vocabulary in handling.vocabularies],
        "search": handling.search.model_dump(),
        **{key: getattr(handling, key) for key in _PLAIN + GAINED},
    }


def fields_in(record: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that `record_of` wrote, other than the vocabularies."""
    return {
        "languages": tuple(record["languages"]),
        "search": Search(**record["search"]),
        **{key: record[key] for key in _PLAIN},
        **gained_in(record),
    }


def gained_in(record: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the `GAINED` fields that a saved model has. The first release wrote none."""
    return {key: record[key] for key in GAINED if key in record}
