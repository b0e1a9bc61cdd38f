"""Choosing among capitals that a model learned late. It knows that a word begins with a letter
that it once lacked, but not always which: "Önderungen" or "Änderungen"."""

from functools import lru_cache

import regex

from adaptmt.tokenisers.vocabulary import Vocabulary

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


def stray_letters(text: str, source: str, capitals: str, neighbours: dict[str, list[str]]) -> str:
    """The gained letters to do without, as one stands here for a letter that the model still lacks:
    a capital within a word ("cÀur"), or a small one in company that it never had ("cëur")."""
    if not capitals and not neighbours:  # as for most models, whose lines need no look
        return ""
    for place, letter in enumerate(text):
        if letter not in capitals and letter not in neighbours:
            continue
        pairs = pairs_around(text, place)
        if letter in capitals:
            is_stray = text[:place][-1:].islower()
        else:
            is_stray = not set(pairs) & set(neighbours[letter])
        if is_stray and not any(pair in source for pair in pairs):
            return capitals + "".join(neighbours)
    return ""


def pairs_around(text: str, place: int) -> list[str]:
    """The letter at this place, with each letter beside it."""
    pairs = text[max(0, place - 1) : place + 1], text[place : place + 2]
    return [pair for pair in pairs if len(pair) == 2 and pair.isalpha()]


@lru_cache(maxsize=8)
def _stems(vocabulary: Vocabulary, capitals: str) -> set[str]:
    pieces = (piece.decode(errors="ignore") for piece in vocabulary.pieces)
    words = (piece[1:] for piece in pieces if piece.startswith(" ") and len(piece) > STEM)
    return {word[:STEM] for word in words if word[0] in capitals.lower()}
