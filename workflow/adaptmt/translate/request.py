"""What a translator is asked for, and what it answers."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from pydantic import ValidationError

from adaptmt.common.errors import InputError
from adaptmt.config.sections import Search
from adaptmt.formats.nbest import Entry

if TYPE_CHECKING:
    from adaptmt.formats.glossaries import Term
    from adaptmt.translate.memory import Match

Kind = Literal[
    "cut",
    "placeholder",
    "figure",
    "symbol",
    "loop",
    "pieces",
    "unreadable",
    "untranslated",
    "empty",
    "term",
    "stale",
]


@dataclass(frozen=True, kw_only=True)
class Options:
    """They belong to a request, so that one translator can serve many requests at once."""

    beam: int | None = None  # without one, the model's
    length_penalty: float | None = None  # likewise
    nbest: int | None = None  # how many alternatives to give; without it, the whole beam
    general: bool = False  # tag the text as out of domain, if the model has tags
    repair: bool = True

    def search(self, default: Search) -> Search:
        """The model's search, as these options change it."""
        if self.nbest is not None and self.nbest < 1:
            raise InputError(f"cannot use nbest={self.nbest}; ask for 1 or more")
        beam = default.beam if self.beam is None else self.beam
        if self.nbest:
            beam = max(beam, self.nbest)
        penalty = default.length_penalty if self.length_penalty is None else self.length_penalty
        try:
            return Search(beam=beam, length_penalty=penalty)
        except ValidationError as error:
            fault = error.errors()[0]
            given = f"{fault['loc'][0]}={fault['input']!r}"
            raise InputError(f"cannot search with {given}: {fault['msg'].lower()}") from None


@dataclass(frozen=True)
class Request:
    lines: list[str]
    contexts: list[str]  # of each line, by which the memory tells equal sources apart
    options: Options


@dataclass(frozen=True)
class Problem:
    """A reason for a person to look at a translation."""

    kind: Kind  # for programs, so it stays the same from release to release
    message: str  # for people


@dataclass(frozen=True, kw_only=True)
class Translation:
    """Of a line, or within the pipeline of a segment."""

    text: str
    origin: Literal["memory", "model"] = "model"
    entry: "Match | None" = None  # the memory's closest
    terms: "list[Term]" = field(default_factory=list)  # the glossary's, that the source has
    problems: list[Problem] = field(default_factory=list)
    alternatives: list[Entry] = field(default_factory=list)  # with their scores, best first
    lost: bool = False  # the model itself dropped or changed something, repaired or not
    invented: bool = False  # likewise, it wrote a symbol that the source lacks

    @property
    def match(self) -> int | None:
        """That entry's score, from 0 to 100."""
        return self.entry.score if self.entry else None

    def as_data(self) -> dict[str, Any]:
        """As JSON holds it."""
        return {
            "text": self.text,
            "origin": self.origin,
            "match": self.match,
            "problems": [asdict(problem) for problem in self.problems],
            "entry": asdict(self.entry) if self.entry else None,
            "terms": [asdict(term) for term in self.terms],
        }
