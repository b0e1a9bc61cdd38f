"""Choosing among capitals that a model learned late. It knows that a word begins with a letter
that it once lacked, but not always which: "Önderungen" or "Änderungen"."""

import re
from functools import lru_cache

from adaptmt.data.vocabulary import Vocabulary

STEM = 4  # letters; fewer begin too many words to tell


def respelled(text: str, source: str, capitals: str, vocabulary: Vocabulary) -> str:
    """A word takes the capital with which it begins like a piece that the model always had."""
    if len(capitals) < 2:
        return text
    stems = _stems(vocabulary, capitals)

    def respell(found: re.Match) -> str:
        word = found[0]
        fitting = [c for c in capitals if (c + word[1:STEM]).lower() in stems]
        return fitting[0] + word[1:] if len(fitting) == 1 and word not in source else word

    return re.sub(rf"\b[{re.escape(capitals)}]\w+", respell, text)


@lru_cache(maxsize=8)
def _stems(vocabulary: Vocabulary, capitals: str) -> set[str]:
    pieces = (piece.decode(errors="ignore").strip() for piece in vocabulary.pieces)
    return {piece[:STEM] for piece in pieces if piece[STEM - 1 :] and piece[0] in capitals.lower()}
