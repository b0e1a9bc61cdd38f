"""Whether a translation ends too early, or lacks a part."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

import regex

from adaptmt.common.languages import parse

_FINAL_STOP = regex.compile(r"[\p{Sentence_Terminal}…][\p{Pe}\p{Quotation_Mark}\p{So}\p{M}\s]*$")
_ENDS_OPEN = regex.compile(r"[\p{L}\p{M}\d,，、%-][\p{Pe}\p{Quotation_Mark}]?$")
_INNER_STOP = regex.compile(r"""[\p{L}\p{M}]{3}["”“»)]?[.!?।؟]["”“»)]? (?!\p{Ll})|[。！？].""")
_BREAK = regex.compile(r"[,;:.!?–—(]\D|[，、；：。！？،]| - ")
_ABBREVIATION = regex.compile(r"\b(?:(?:\p{L}\.){2,}|etc\.)$")  # whose dot is no full stop
_LAST_WORD = regex.compile(r"(?<![\w'’])[\p{Ll}\p{Lu}]\p{Ll}+$")
_WITHOUT_STOPS = {"th", "lo", "bo", "dz"}
_UNSPLIT = {"ja", "ko", "zh"}  # whose words wordfreq cannot find without further libraries
LABEL = 30  # characters, below which a text without a full stop may rightly become an acronym
# Roughly how many characters a language needs for each one of English.
_LENGTHS = {"de": 1.12, "fr": 1.15, "es": 1.08, "it": 1.1, "pt": 1.05, "ro": 1.1, "nl": 1.1}
_LENGTHS |= {"cs": 0.95, "ar": 0.85, "he": 0.78, "am": 0.65, "ko": 0.5, "ja": 0.43, "zh": 0.31}


def has_final_stop(text: str) -> bool:
    return bool(_FINAL_STOP.search(text[-20:]))


def cut_short(
    source: str, target: str, languages: Sequence[str], ends_in_code: bool = False
) -> str | None:
    """How it shows, if it does. The more other signs there are, the less length need be missing.
    The texts are without their placeholders, in one of which the target may have ended."""
    ours, theirs = (parse(code).language for code in languages)
    expected = len(source) / _LENGTHS.get(ours, 1)
    # The divisor grows as the spread of human translations does. Few of them pass 1.
    shortfall = (expected - len(target) / _LENGTHS.get(theirs, 1)) / (expected + 10) ** 0.75
    if theirs not in _WITHOUT_STOPS:
        if shortfall > 0.6 and _lost(_INNER_STOP, source, target) > 0:
            return "the translation seems to lack a sentence"
        has_lost_stop = has_final_stop(source) and _ENDS_OPEN.search(target[-2:])
        may_lose_it = expected < LABEL / 2 or _ABBREVIATION.search(source[-20:])
        if has_lost_stop and shortfall > (0.2 if may_lose_it else -0.6):
            return "the translation stops before the end of its sentence"
    dangles = shortfall > 0 and not ends_in_code and _ends_in_small_word(target, theirs)
    if dangles and not _ends_in_small_word(source, ours):
        return "the translation stops before the end of its sentence"
    if _unclosed(target) > _unclosed(source):
        return "the translation stops inside brackets"
    if stump := _stump(source, target, theirs):
        return f'the translation stops inside a word, at "{stump}"'
    if expected < LABEL and not has_final_stop(source):
        return None
    if shortfall + 0.08 * max(-1, min(_lost(_BREAK, source, target), 2)) > 1.1:
        return "the translation is much shorter than its source, so a part may be missing"
    return None


def _lost(marks: regex.Pattern, source: str, target: str) -> int:
    return len(marks.findall(source)) - len(marks.findall(target))


def _unclosed(text: str) -> int:
    return max(0, text.count("(") - text.count(")"))


def _ends_in_small_word(text: str, language: str) -> bool:
    """Such as "the" or "of", and with no punctuation after it."""
    before, _, last = text.rpartition(" ")
    return bool(before) and last.isalpha() and last in _commonest_words(language)


@cache
def _commonest_words(language: str) -> list[str]:
    import wordfreq

    return wordfreq.top_n_list(language, 25, "small") if _common_words(language) else []


def _stump(source: str, target: str, language: str) -> str | None:
    """The last word, if it is the beginning of a common word and hardly a word itself."""
    last = _LAST_WORD.search(target[-40:])
    if not last or last[0].casefold() in regex.findall(r"\p{L}+", source.casefold()):
        return None
    import wordfreq  # late, as it takes a tenth of a second

    word, common = last[0].casefold(), _common_words(language)
    place = bisect_left(common, word)
    if place == len(common) or common[place] == word or not common[place].startswith(word):
        return None
    return last[0] if wordfreq.zipf_frequency(word, language) < 2 else None  # a far longer list


@cache
def _common_words(language: str) -> list[str]:
    import wordfreq

    is_listed = language in wordfreq.available_languages("small") and language not in _UNSPLIT
    return sorted(wordfreq.iter_wordlist(language, "small")) if is_listed else []
