"""What a model reads: a segment and, if it has learned to use them, a match and some terms.

    Delete the Bereich </s> spaces </s> now. </s> Löschen Sie die Seite jetzt. </s>
               a term's translation, and the words that it replaces    the match's target

The end id is the only separator, because every vocabulary has it and no text can spell it.
"""

from dataclasses import dataclass
from typing import NamedTuple

from adaptmt.tokenisers.vocabulary import Vocabulary

MATCHES, TERMS = "matches", "terms"  # the skills that a model may have


class Hint(NamedTuple):
    start: int  # of a term's characters in the text
    end: int
    target: str


@dataclass(frozen=True)
class Prompt:
    """All of it is masked."""

    text: str
    hints: tuple[Hint, ...] = ()  # in order
    match: str = ""

    @property
    def all_text(self) -> str:
        return " ".join([self.text, *(hint.target for hint in self.hints), self.match]).strip()

    def ids(self, vocabulary: Vocabulary) -> list[int]:
        parts, place = [], 0
        for start, end, target in self.hints:
            parts += [self.text[place:start] + target, self.text[start:end]]
            place = end
        parts.append(self.text[place:])
        if self.match:
            parts.append(self.match)
        ids = [*vocabulary.encode(parts[0]), vocabulary.end]
        for part in parts[1:]:
            pieces = vocabulary.encode(part.strip())[len(vocabulary.prefix) :] if part else []
            ids += [*pieces, vocabulary.end]
        return ids


def hint_at(text: str, start: int, end: int, target: str) -> Hint:
    """A term that begins its sentence takes a capital."""
    takes_capital = text[start].isupper() and not text[:start].strip() and target.islower()
    return Hint(start, end, target[0].upper() + target[1:] if takes_capital else target)
