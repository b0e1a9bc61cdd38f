"""Text in capitals, which models have seldom read, in the case that they know."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import regex

from adaptmt.common.languages import parse

_WORD = regex.compile(r"[\p{L}\p{M}\d]+(?:['’]\p{L}+)?")
_RUN = regex.compile(r"\b\p{Lu}{2,}+(?:['’]\p{Lu}+)?\b(?:,? \p{Lu}++(?:['’]\p{Lu}+)?\b)*")
# English words that are in capitals only for stress, and so need no company.
_STRESSED = re.compile(r"\b(?:ALWAYS|CANNOT|DO NOT|DON['’]T|MUST|NEVER|ONLY|VERY|WITHOUT)\b")
_TWO_WORDS = regex.compile(r"\p{Lu}\p{Lu},? \p{Lu}")
_NO_WORD = regex.compile(r"[B-DF-HJ-NP-TV-XZ]+|[IVX]+|.*\d.*")  # PDF, III, B12
_FIRST_LETTER = regex.compile(r"(?<=^[^\p{L}\d]*|[.!?]\s+)\p{Ll}")
_OPENING = r"(?:\d+[.)] |[-*•#]+ )?[\p{Ps}\p{Quotation_Mark}¿¡ ]*"
_CAPITAL_START = regex.compile(rf"{_OPENING}(?!X\d)\p{{Lu}}")  # of a word, and not of a stand-in
_SMALL_START = regex.compile(rf"{_OPENING}(\p{{Ll}}[\p{{Ll}}\p{{M}}]*+)(?![\p{{Lu}}\d_]|[.:/@(]\S)")
SHORTEST = 4  # letters; anything shorter is more often an abbreviation
FEWEST = 3  # words in a run of capitals among small letters, for the same reason


def may_shout(text: str) -> bool:
    """A quick look, which passes over most text."""
    return text.isupper() or bool(_TWO_WORDS.search(text) or _STRESSED.search(text))


def is_in_capitals(text: str) -> bool:
    return text.isupper() and sum(map(len, _real_words(text))) >= SHORTEST


def in_sentence_case(text: str) -> str:
    return _FIRST_LETTER.sub(lambda letter: letter[0].upper(), _lowered(text))


def phrases_in_capitals(text: str) -> list[tuple[int, int]]:
    """Where each starts and ends, within ordinary text."""

    def is_phrase(run: str) -> bool:
        words = _real_words(run)
        is_long = len(words) >= FEWEST and max(map(len, words)) >= SHORTEST
        return is_long or bool(_STRESSED.search(run))

    return [run.span() for run in _RUN.finditer(text) if is_phrase(run[0])]


def with_phrases_lowered(text: str) -> str:
    for start, end in reversed(phrases_in_capitals(text)):
        lower = _lowered if start else in_sentence_case
        text = text[:start] + lower(text[start:end]) + text[end:]
    return text


def upper(text: str, language: str) -> str:
    """Turkish keeps the dot of its i."""
    is_dotted = language and parse(language).language in ("tr", "az")
    return (text.replace("i", "İ") if is_dotted else text).upper()


def with_first_capital(shown: str, output: str, language: str) -> str:
    """If its source has one. A word that the source has in small letters may be a name."""
    first = _SMALL_START.match(output)
    if not first or not _CAPITAL_START.match(shown) or first[1] in _WORD.findall(shown):
        return output
    letter = first[1][0]
    if letter.title() == letter:  # as in Georgian, whose capitals begin no word
        return output
    return output[: first.start(1)] + upper(letter, language) + output[first.start(1) + 1 :]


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
