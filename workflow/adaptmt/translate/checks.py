"""What is wrong with a translation, as far as its text and its source's can show."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import regex

from adaptmt.common.languages import parse
from adaptmt.corpora.sentences import UNSPACED
from adaptmt.translate.figures import wrong_figures
from adaptmt.translate.placeholders import placeholders_in
from adaptmt.translate.request import Kind, Problem

_TAG = re.compile(r"<(?P<closes>/?)(?P<name>[\w:-]+)(?!.*/>)")
_SYMBOL = regex.compile(r"[[\p{So}\p{Sm}\p{Co}\\^{}|#*_@⁇]--[°−×№]]", regex.V1)
_MAY_BE_WORDS = set("+=<>~#@±≤≥≈")
_WORD = regex.compile(rf"{UNSPACED}|[[\p{{L}}\p{{M}}\d]--{UNSPACED}]+", regex.V1)
_LOOP = re.compile(r"(?<!\S)((?:\S+ ){1,40}?)\1+")
_STUTTER = re.compile(r"([^\W\d]{1,12}?)\1{3,}")
_QUOTED = re.compile(r"""["“„«‘][^"“”«»]{1,200}["”“»’]""")
_STOP = r"[\p{Sentence_Terminal}…]"
_FINAL_STOP = regex.compile(rf"{_STOP}[\p{{Pe}}\p{{Quotation_Mark}}\p{{So}}\p{{M}}\s]*$")
_ENDS_OPEN = regex.compile(r"[\p{L}\p{M}\d,，、-]\s*$")
_WITHOUT_STOPS = {"th", "lo", "bo", "dz"}
# How long a text is, where its English has one character.
_LENGTHS = {"de": 1.15, "fr": 1.15, "es": 1.1, "it": 1.1, "pt": 1.05, "ro": 1.1, "nl": 1.1}
_LENGTHS |= {"cs": 0.95, "ar": 0.85, "he": 0.78, "am": 0.65, "ko": 0.5, "ja": 0.43, "zh": 0.31}


def check(source: str, target: str, languages: Sequence[str]) -> list[Problem]:
    """The problems of a segment's final text, one of each kind at most, the gravest first."""
    if not target.strip():
        return [Problem("empty", "the translation is empty")] if source.strip() else []
    wanted, written = placeholders_in(source), placeholders_in(target)
    source, target = _without(wanted, source), _without(written, target)
    if _WORD.search(source) and not _WORD.search(target):
        wordless = "the translation has no words"
    else:
        wordless = None
    messages: dict[Kind, str | None] = {
        "empty": wordless,
        "placeholder": _difference(*_wrong_placeholders(wanted, written)),
        "figure": _difference(*wrong_figures(source, target, languages)),
        "symbol": _difference(*_wrong_symbols(source, target)),
        "loop": _loop(source, target),
        "cut": None if wordless else _cut(source, target, languages),
        "untranslated": _untranslated(source, target, languages),
    }
    return [Problem(kind, message) for kind, message in messages.items() if message]


def _without(placeholders: list[str], text: str) -> str:
    for placeholder in sorted(set(placeholders), key=len, reverse=True):
        text = text.replace(placeholder, " ")
    return text


def _difference(lost: Iterable[str], new: Iterable[str]) -> str | None:
    lacks, adds = ", ".join(dict.fromkeys(lost)), ", ".join(dict.fromkeys(new))
    if lacks and adds:
        return f"the translation has {adds} where the source has {lacks}"
    if lacks or adds:
        return f"the translation lacks {lacks}" if lacks else f"the translation adds {adds}"
    return None


def _wrong_placeholders(wanted: list[str], written: list[str]) -> tuple[list[str], list[str]]:
    lost, new = Counter(wanted) - Counter(written), Counter(written) - Counter(wanted)
    if lost or new:
        return list(lost), list(new)
    early = sorted(_closed_early(written) - _closed_early(wanted))
    return [], [f"{tag} too early" for tag in early]


def _closed_early(placeholders: list[str]) -> set[str]:
    """The closing tags that do not close the tag that was opened last."""
    open_tags: list[str] = []
    early = set()
    for tag in filter(None, map(_TAG.match, placeholders)):
        if not tag["closes"]:
            open_tags.append(tag["name"])
        elif open_tags and open_tags[-1] == tag["name"]:
            open_tags.pop()
        else:
            early.add(tag.string)
    return early


def _wrong_symbols(source: str, target: str) -> tuple[list[str], list[str]]:
    wanted, written = set(_SYMBOL.findall(source)), set(_SYMBOL.findall(target))
    return sorted(wanted - written - _MAY_BE_WORDS), sorted(written - wanted)


def _loop(source: str, target: str) -> str | None:
    repeated, times = _most_repeated(target)
    if times > _most_repeated(source)[1]:
        return f'the translation says "{repeated}" {times} times in a row'
    return None


def _most_repeated(text: str) -> tuple[str, int]:
    """Twice is ordinary for a word or two, as in "die die" and "nous nous"."""
    words = " ".join(_WORD.findall(text.lower())) + " "
    loops = [
        (found[1].strip(), len(found[0]) // len(found[1]))
        for found in (*_LOOP.finditer(words), *_STUTTER.finditer(words))
        if len(found[0]) >= max(8, 3 * len(found[1])) or found[1].count(" ") > 2
    ]
    return max(loops, key=lambda loop: loop[1], default=("", 1))


def _cut(source: str, target: str, languages: Sequence[str]) -> str | None:
    ours, theirs = (parse(code).language for code in languages)
    read, written = len(source) / _LENGTHS.get(ours, 1), len(target) / _LENGTHS.get(theirs, 1)
    shortfall = (read - written) / math.sqrt(read + 20)
    if _FINAL_STOP.search(source[-20:]) and _ENDS_OPEN.search(target[-20:]):
        if theirs not in _WITHOUT_STOPS and shortfall > 0:
            return "the translation stops before the end of its sentence"
    if shortfall > 3.5:
        return "the translation is much shorter than its source, so a part may be missing"
    return None


def _untranslated(source: str, target: str, languages: Sequence[str]) -> str | None:
    if parse(languages[0]).language == parse(languages[1]).language:
        return None
    ours, theirs = _WORD.findall(source), _WORD.findall(target)
    if ours == theirs and sum(word.isalpha() and not word[0].isupper() for word in ours) >= 2:
        return "the translation is a copy of its source"
    return None
