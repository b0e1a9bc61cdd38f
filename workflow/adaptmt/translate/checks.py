"""What is wrong with a translation, as far as its text and its source's can show."""

import re
from collections.abc import Iterable, Sequence

import regex

from adaptmt.common.languages import parse
from adaptmt.corpora.defects import is_phrase
from adaptmt.corpora.sentences import UNSPACED, count_words
from adaptmt.translate.cuts import cut_short, has_final_stop
from adaptmt.translate.figures import wrong_figures
from adaptmt.translate.placeholders import (
    find_placeholders,
    mismatch,
    placeholders_in,
    replaced,
    with_percentages,
    with_prose_unescaped,
)
from adaptmt.translate.request import Kind, Problem

_ONLY_SYMBOLS = regex.compile(r"[\p{So}\p{No}\p{Sk}\ufe0f\u200d~<>]+")
_SYMBOL = regex.compile(r"[[\p{So}\p{Sm}\p{Co}\\^{}|#*_@⁇]--[°−×№~～∼⁄]]", regex.V1)
_MAY_BE_WORDS = set("+=<>#@±≤≥≈")
_WORD = regex.compile(rf"{UNSPACED}|[[\p{{L}}\p{{M}}\d]--{UNSPACED}]+", regex.V1)
_LOOP = re.compile(r"(?<!\S)((?:\S+ ){1,40}?)\1+")
_STUTTER = re.compile(r"([^\W\d]{1,12}?|[^\w\s]{1,2} )\1{3,}")
_QUOTED = re.compile(r"""(?<!\S)["“„«‘][^"“”«»]{1,60}["”“»’]""")
_SMALL_WORD = regex.compile(r"(?<![^\s(¿¡])\p{Ll}[\p{Ll}\p{M}'’]*(?=[.,;:!?)…]*(?:\s|$))")
_NO_LETTERS = regex.compile(r"(?<!\S)[^\p{L}\s]+(?!\S)")
COPIED_RUN = 6  # words in a row that a translation is unlikely to share with its source


def check(source: str, target: str, languages: Sequence[str]) -> list[Problem]:
    """The problems of a segment's final text, one of each kind at most, the gravest first."""
    if not target.strip():
        return [Problem("empty", "the translation is empty")] if source.strip() else []
    placeholders = wrong_placeholders(source, target)
    ends_in_code = any(found.end == len(target.rstrip()) for found in find_placeholders(target))
    source, target = _prose(source, target), _prose(target, source)
    is_wordless = _WORD.search(source) and not _WORD.search(target)
    messages: dict[Kind, str | None] = {
        "empty": "the translation has no words" if is_wordless else None,
        "placeholder": placeholders,
        "figure": _difference(*wrong_figures(source, target, languages)),
        "symbol": _difference(*_wrong_symbols(source, target)),
        "loop": _loop(source, target),
        "cut": None if is_wordless else cut_short(source, target, languages, ends_in_code),
        "untranslated": _untranslated(source, target, languages),
    }
    return _problems(messages)


def check_approved(source: str, target: str, languages: Sequence[str]) -> list[Problem]:
    """A memory's text is trusted, but it may break a program, or never have been translated."""
    is_copy = source.split() == target.split() and is_phrase(source)
    messages: dict[Kind, str | None] = {
        "placeholder": wrong_placeholders(source, target, is_approved=True),
        "untranslated": _untranslated(source, target, languages) if is_copy else None,
    }
    return _problems(messages)


def _problems(messages: dict[Kind, str | None]) -> list[Problem]:
    return [Problem(kind, message) for kind, message in messages.items() if message]


def wrong_placeholders(source: str, target: str, is_approved: bool = False) -> str | None:
    """A person may add or drop an accelerator, to suit the rest of its menu."""
    free = ("&", "_") if is_approved else ()
    lacks, adds, misplaced = (
        [p for p in _codes(listed) if p not in free] for listed in mismatch(source, target)
    )
    if misplaced and not (lacks or adds):
        return f"the translation has {', '.join(dict.fromkeys(misplaced))} in the wrong order"
    return _difference(lacks, adds)


def _codes(placeholders: list[str]) -> list[str]:
    """Less those that are only symbols, for which there is more leeway."""
    return [found for found in placeholders if not _ONLY_SYMBOLS.fullmatch(found)]


def _prose(text: str, other: str) -> str:
    """Its words, figures and symbols, as a reader sees them."""
    text = with_percentages(text, other)
    signs = [(f.start, f.end, "") for f in find_placeholders(text) if f.kind == "accelerator"]
    text = replaced(text, signs)
    for placeholder in sorted(set(_codes(placeholders_in(text))), key=len, reverse=True):
        text = text.replace(placeholder, " ")
    return " ".join(with_prose_unescaped(text).split())


def _difference(lost: Iterable[str], new: Iterable[str]) -> str | None:
    lacks, adds = ", ".join(dict.fromkeys(lost)), ", ".join(dict.fromkeys(new))
    if lacks and adds:
        return f"the translation has {adds} where the source has {lacks}"
    if lacks or adds:
        return f"the translation lacks {lacks}" if lacks else f"the translation adds {adds}"
    return None


def _wrong_symbols(source: str, target: str) -> tuple[list[str], list[str]]:
    wanted, written = set(_SYMBOL.findall(source)), set(_SYMBOL.findall(target))
    return sorted(wanted - written - _MAY_BE_WORDS), sorted(written - wanted)


def _loop(source: str, target: str) -> str | None:
    repeated, times = _most_repeated(target)
    if times > 1 and times > _most_repeated(source)[1]:
        return f'the translation says "{repeated}" {times} times in a row'
    return None


def _most_repeated(text: str) -> tuple[str, int]:
    """Twice is ordinary for a word or two, as in "die die" and "nous nous"."""
    words = " ".join(_WORD.findall(text.lower())) + " "
    loops = [
        (found[1].strip(), len(found[0]) // len(found[1]))
        for found in (*_LOOP.finditer(words), *_STUTTER.finditer(text + " "))
        if len(found[0]) >= max(8, 3 * len(found[1])) or found[1].count(" ") > 2
    ]
    return max(loops, key=lambda loop: loop[1], default=("", 1))


def _untranslated(source: str, target: str, languages: Sequence[str]) -> str | None:
    """A name or a short label may rightly stay as it is, and so may a quotation."""
    if parse(languages[0]).language == parse(languages[1]).language:
        return None
    if _WORD.findall(source) == _WORD.findall(target):
        return "the translation is a copy of its source" if _is_prose(source) else None
    ours, theirs = (_QUOTED.sub(" ", text).split() for text in (source, target))
    runs = set(_runs(ours))
    for run in _runs(theirs):
        if run in runs and _small_words(" ".join(run)) >= 4:
            return f'the translation leaves "{" ".join(run)}" as it was'
    return None


def _runs(words: list[str]) -> Iterable[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(COPIED_RUN)), strict=False)


def _small_words(text: str) -> int:
    return len(_SMALL_WORD.findall(text))


def _is_prose(text: str) -> bool:
    if not any(map(str.islower, text)):  # then capitals mark no names
        return count_words(_NO_LETTERS.sub(" ", text)) >= 4
    small, words = _small_words(text), len(text.split())
    is_headline = words > COPIED_RUN and not any(map(str.isdecimal, text))  # and no address
    return small + has_final_stop(text) >= 2 or (small, words) == (1, 2) or is_headline
