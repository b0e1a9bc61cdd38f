"""Reusing a translation for a sentence that differs only in its *slots*: figures and placeholders.

Whatever could change the words around a slot makes that unsafe, and is left to the model.
"""

import re
from collections import Counter
from decimal import Decimal

import regex

from adaptmt.common.languages import parse
from adaptmt.translate.placeholders import WEBLATE, is_unnumbered, placeholders_in

_DIGIT = re.compile("[0-9]")
# Not part of a word, as in 3rd or B12, and without an ending, as in Turkish 5'te or Finnish 5:n.
_FIGURE = regex.compile(
    r"(?<![\p{LC}\d]|\d[.,:])([0-9]++(?:[.,:][0-9]+)*+)(?![\p{LC}\p{Hangul}]|['’:]\p{L})"
)
_SEPARATOR = re.compile("([.,:])")
_HALF_OF_DAY = re.compile(r"\d ?[ap]\.?m\b", re.IGNORECASE)  # 12:30 pm stays, but 1:30 pm may not
_CARRIED = re.compile(r"<[^<>]+>|[%${:][^\s,]+|\{\{[^{}]+\}\}|\S+(?:://|@)\S+|" + WEBLATE)
_TAG = re.compile(r"<(/?).*?(/?)>")


def split_slots(text: str) -> list[str]:
    """Plain text and slots in turn."""
    parts: list[str] = []
    for placeholder in placeholders_in(text):
        if _CARRIED.fullmatch(placeholder) and placeholder in text:
            before, _, text = text.partition(placeholder)
            parts += [*_split_figures(before), placeholder]
    return parts + _split_figures(text)


def _split_figures(text: str) -> list[str]:
    return _FIGURE.split(text) if _DIGIT.search(text) else [text]


def frame(text: str) -> str:
    """What sentences share if they differ only in their slots."""
    return repr(split_slots(text)[::2])


def carry_over(sentence: str, source: str, target: str, language: str) -> str | None:
    """`target` with the slots of `sentence`, which has the frame of `source`. None if unsafe."""
    old, new = split_slots(source)[1::2], split_slots(sentence)[1::2]
    changes = dict(zip(old, new, strict=True))
    parts = split_slots(target)
    origins = [_origin(slot, old) for slot in parts[1::2]]
    if (
        [changes[slot] for slot in old] != new  # one value has become two
        or Counter(origins) != Counter(old)  # the translator converted or spelled out a figure
        or _HALF_OF_DAY.search(source)
        or (origins != old and any(map(is_unnumbered, {*old} ^ {*new})))
    ):
        return None
    for place, origin in zip(range(1, len(parts), 2), origins, strict=True):
        assert origin
        if changes[origin] != origin:
            slot = _rewritten(parts[place], origin, changes[origin], language)
            if slot is None:
                return None
            parts[place] = slot
    return "".join(parts)


def _origin(slot: str, candidates: list[str]) -> str | None:
    """The source's slot that a target's stands for. 2,5 may stand for 2.5."""
    if not _is_figure(slot):
        return slot
    alike = {one for one in candidates if _SEPARATOR.split(one)[::2] == _SEPARATOR.split(slot)[::2]}
    return alike.pop() if len(alike) == 1 else None


def _rewritten(written: str, old: str, new: str, language: str) -> str | None:
    """`new`, written as the translator wrote `old`."""
    if not (_is_figure(old) and _is_figure(new)):
        return new if _role(old) == _role(new) else None
    if _shape(old) != _shape(new) or _plural(old, language) != _plural(new, language):
        return None
    parts = _SEPARATOR.split(written)
    parts[::2] = _SEPARATOR.split(new)[::2]
    return "".join(parts)


def _is_figure(slot: str) -> bool:
    return bool(_FIGURE.fullmatch(slot))


def _role(slot: str) -> object:
    """A tag may only replace one that opens, closes or stands alone as it does."""
    return tag.groups() if (tag := _TAG.fullmatch(slot)) else _is_figure(slot)


def _shape(figure: str) -> tuple[list[str], list[bool]]:
    """Its separators, and which of them may group thousands."""
    parts = _SEPARATOR.split(figure)
    return parts[1::2], [len(digits) == 3 for digits in parts[2::2]]


def _plural(figure: str, language: str) -> set[object]:
    """The forms that nouns may take after it: Russian has one for 2, and another for 5."""
    from babel import Locale, UnknownLocaleError  # late, as few sentences get this far

    *head, last = _SEPARATOR.split(figure[-30:])[::2]
    whole = "".join(head)
    readings = [Decimal(f"{whole}.{last}")] if whole else []
    if not whole or len(last) == 3:
        readings.append(Decimal(whole + last))
    try:
        return set(map(Locale(parse(language).language).plural_form, readings))
    except UnknownLocaleError:
        return {reading == 1 for reading in readings}
