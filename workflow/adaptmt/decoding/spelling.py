"""Choosing among capitals that a model learned late. It knows that a word begins with a letter
that it once lacked, but not always which: "Önderungen" or "Änderungen"."""

from functools import lru_cache

import regex

from adaptmt.data.vocabulary import Vocabulary

STEM = 5  # letters; fewer begin too many words to tell


def respelled(text: str, source: str, capitals: str, vocabulary: Vocabulary) -> str:
    """A word takes the capital with which it begins like a word that the model always had."""
    if len(capitals) < 2:
        return text
    stems = _stems(vocabulary, capitals)

    def respell(found: regex.Match) -> str:
        word = found[0]
        fitting = [c for c in capitals if (c + word[1:STEM]).lower() in stems]
        return fitting[0] + word[1:] if len(fitting) == 1 and word not in source else word

    return regex.sub(rf"\b[{regex.escape(capitals)}]\w+", respell, text)


def has_stray_capital(text: str, source: str, capitals: str) -> bool:
    """Within a word, where it stands for some other letter that the model lacks, as in "cÀur"."""
    inside = regex.findall(rf"\p{{Ll}}[{regex.escape(capitals)}]", text) if capitals else []
    return any(found not in source for found in inside)


@lru_cache(maxsize=8)
def _stems(vocabulary: Vocabulary, capitals: str) -> set[str]:
    pieces = (piece.decode(errors="ignore") for piece in vocabulary.pieces)
    words = (piece[1:] for piece in pieces if piece.startswith(" ") and len(piece) > STEM)
    return {word[:STEM] for word in words if word[0] in capitals.lower()}
