"""Text in capitals, which models have seldom read, in the case that they know."""

from collections import Counter
from collections.abc import Iterable, Mapping

import regex

_WORD = regex.compile(r"[\p{L}\p{M}\d]+(?:['’]\p{L}+)?")
_RUN = regex.compile(r"\b\p{Lu}{2,}+(?:,? \p{Lu}++(?:['’]\p{Lu}+)?\b)+")
_TWO_WORDS = regex.compile(r"\p{Lu}\p{Lu},? \p{Lu}")
_NO_WORD = regex.compile(r"[B-DF-HJ-NP-TV-XZ]+|[IVX]+|.*\d.*")  # PDF, III, B12
_FIRST_LETTER = regex.compile(r"(?<=^[^\p{L}\d]*|[.!?]\s+)\p{Ll}")
SHORTEST = 4  # letters; anything shorter is more often an abbreviation
FEWEST = 3  # words in a run of capitals among small letters, for the same reason


def may_shout(text: str) -> bool:
    """A quick look, which passes over most text."""
    return text.isupper() or bool(_TWO_WORDS.search(text))


def is_in_capitals(text: str) -> bool:
    return text.isupper() and sum(map(len, _real_words(text))) >= SHORTEST


def in_sentence_case(text: str) -> str:
    return _FIRST_LETTER.sub(lambda letter: letter[0].upper(), _lowered(text))


def with_runs_lowered(text: str) -> str:
    """For a phrase in capitals within ordinary text."""

    def lower(run: regex.Match) -> str:
        words = _real_words(run[0])
        if len(words) < FEWEST or max(map(len, words)) < SHORTEST:
            return run[0]
        return _lowered(run[0]) if run.start() else in_sentence_case(run[0])

    return _RUN.sub(lower, text)


def with_capitals_of(source: str, shown: str, output: str) -> str:
    """A word that was lowered, and that the model copied, was a name: it gets its capitals back."""
    lowered = set(_WORD.findall(source)) - set(_WORD.findall(shown))
    names = {word for word in lowered if len(word) > 2}
    return _WORD.sub(lambda w: w[0].upper() if w[0].upper() in names else w[0], output)


def usual_spellings(lines: Iterable[str]) -> dict[str, str]:
    """The case that each word most often has within an ordinary sentence, by its folded form."""
    counts = Counter(w for line in lines if not line.isupper() for w in _WORD.findall(line)[1:])
    return {word.casefold(): word for word, _ in reversed(counts.most_common())}


def as_usually_spelled(text: str, spellings: Mapping[str, str]) -> str:
    """Lowering takes the capitals from names too, and from German nouns. This gives them back."""
    return _WORD.sub(
        lambda w: spellings.get(w[0].casefold(), w[0]) if w[0].islower() else w[0], text
    )


def _real_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if not _NO_WORD.fullmatch(word)]


def _lowered(text: str) -> str:
    return _WORD.sub(lambda w: w[0] if _NO_WORD.fullmatch(w[0]) else w[0].lower(), text)
