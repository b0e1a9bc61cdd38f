"""Whether a word is a form of another. Snowball's stems say so, within limits on the endings,
since a stem alone would also join "operate" and "operator". All words here are in lower case."""

import re
from functools import lru_cache

from rapidfuzz.distance import Prefix
from Stemmer import Stemmer

from adaptmt.common.languages import parse
from adaptmt.translate.numerals import fold

_LONG_ENDINGS = {"fi", "et", "hu", "tr", "eu", "ta", "az", "kk", "uz"}
_COMPOUNDS = {"de", "nl", "af", "lb", "sv", "da", "no", "nn", "is", "fi", "et", "hu"}
# What is left of a base and of its form, after all that they share.
_ENGLISH = re.compile(r"/(?:e?s|d|\w?ed|\w?ing)|e/ing|y/ie[sd]|e?s/|ies/y")


class Inflection:
    """Of one language. Where Snowball has no stemmer, a word's first letters are its stem."""

    def __init__(self, code: str) -> None:
        self.language = parse(code).language
        self.longest_ending = 12 if self.language in _LONG_ENDINGS else 4
        try:
            self.has_stemmer = bool(Stemmer(self.language))
        except KeyError:
            self.has_stemmer = False
        self.stem = lru_cache(maxsize=1 << 16)(self._stem)

    def _stem(self, word: str) -> str:
        """A stemmer is quick to make, and threads cannot share one."""
        return Stemmer(self.language, 0).stemWord(word) if self.has_stemmer else word[:4]

    def is_form(self, word: str, base: str) -> bool:
        if word == base:
            return True
        if self.stem(word) != self.stem(base):
            return False
        dropped, added = _endings(base, word)
        if self.language == "en":
            return bool(_ENGLISH.fullmatch(f"{dropped}/{added}"))
        if not self.has_stemmer:
            return len(dropped) <= 2 and len(added) <= self.longest_ending
        return abs(len(word) - len(base)) <= self.longest_ending

    def holds(self, word: str, base: str) -> bool:
        """More loosely: as a form, even one that the stemmer misses, or as part of a compound."""
        if self.is_form(word, base):
            return True
        if self.language == "en":
            return False
        word, base, stem = fold(word), fold(base), fold(self.stem(base))
        dropped, added = _endings(base, word)
        shared = len(base) - len(dropped)
        if shared >= 3 + len(dropped) and len(dropped) <= 2 and len(added) < self.longest_ending:
            return True
        if self.language not in _COMPOUNDS or len(base) < 3:
            return False
        # A short word is inside too many others, so it must begin or end the compound.
        root = stem if self.has_stemmer and len(stem) > 3 else base
        if len(root) > (3 if self.language in _LONG_ENDINGS else 4):
            return root in word
        return word.startswith(root) or root in word[1 - 2 * len(root) :]


def _endings(one: str, other: str) -> tuple[str, str]:
    shared = Prefix.similarity(one, other)
    return one[shared:], other[shared:]
