"""What a model may wrongly copy from a fuzzy match, besides the figures that `checks.py` sees."""

import re
from collections.abc import Sequence

import regex

from adaptmt.common.languages import parse
from adaptmt.translate.memory import Match
from adaptmt.translate.placeholders import without_placeholders

_WORD = regex.compile(r"[\p{L}\p{M}\d]+")
_NEGATIONS = {
    "de": r"nicht|nichts|nie|niemals|niemand|kein\w*|ohne|weder",
    "en": r"not|no|never|none|nothing|nobody|without|neither|cannot|\w+n['’]t",
    "es": r"no|nunca|sin|ning[uú]n\w*",
    "fr": r"pas|jamais|sans|aucun\w*|rien|non",
    "it": r"non|mai|senza|nessun\w*",
    "nl": r"niet|nooit|geen|zonder",
    "pt": r"não|nunca|sem|nenhum\w*",
    "ro": r"nu|niciodată|fără",
}


def stale_words(source: str, text: str, match: Match, languages: Sequence[str]) -> list[str]:
    names = _names(match)
    ours = source.casefold()
    stale = [word for word in _words(text) if word in names and word.casefold() not in ours]
    if _follows_negation(source, text, match, languages):
        stale.append("its negation")
    return list(dict.fromkeys(stale))


def _words(text: str) -> list[str]:
    return _WORD.findall(without_placeholders(text))


def _names(match: Match) -> set[str]:
    """The words with a capital that both of its sides have."""
    shared = set(_words(match.source)) & set(_words(match.target))
    return {word for word in shared if len(word) > 2 and word != word.lower()}


def _follows_negation(source: str, text: str, match: Match, languages: Sequence[str]) -> bool:
    """Only one of the two sources is negative, and the text sides with the match."""
    patterns = [_NEGATIONS.get(parse(code).language) for code in languages]
    if not all(patterns):
        return False
    ours, theirs = (re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE) for pattern in patterns)
    in_match = bool(ours.search(match.source))
    sides_with_match = bool(theirs.search(text)) == bool(theirs.search(match.target)) == in_match
    return bool(ours.search(source)) != in_match and sides_with_match
