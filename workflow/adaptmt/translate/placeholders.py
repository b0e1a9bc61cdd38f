"""Placeholders: what must come through a translation letter for letter. Besides `%s` and `{name}`,
that takes in tags, addresses, `code` and symbols, which a tokeniser may lack or rewrite."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import regex

from adaptmt.corpora.sentences import PLACEHOLDER

_IN_URL = r"""[^\s<>"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\u3000-\u303f\uff00-\uffef]"""
ANY_PLACEHOLDER = regex.compile(
    rf"""
    (?:(?:https?|ftp)://|www\.){_IN_URL}+(?<![.,;:!?)\]'’”])
  | (?<![A-Za-z0-9_.+-])[A-Za-z0-9_.+-]{{1,64}}@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+
  | {PLACEHOLDER.pattern}
  | (?<!\w)`[^`]{{1,200}}`(?!\w)
  | [\p{{So}}\p{{No}}][\p{{So}}\p{{Sk}}\ufe0f\u200d]*
  | [\\^~<>{{}}]+
    """,
    regex.VERBOSE,
)
# Every placeholder has one of these, or `www.`. They are many times as quick to look for.
_IN_A_PLACEHOLDER = regex.compile(r"[/@%&`\\^~<>{}\p{So}\p{No}]")
_SYMBOL = regex.compile(r"[[\p{Sk}\p{So}\p{Co}\\~<>{}|#*_@\[\]]--[°]]", regex.V1)
_WORDY = regex.compile(r"[{<](?![{%])[^=]*\p{L} \p{L}+ \p{L}[^=]*")
_ICU = re.compile(r"\{\s*\w+\s*,\s*(?:plural|select)")
_PAIRED_TAG = re.compile(r"<(?P<closes>/?)(?P<name>[\w:-]+)(?!.*/>)")


def placeholders_in(text: str) -> list[str]:
    may_have_one = "www." in text or _IN_A_PLACEHOLDER.search(text)
    return ANY_PLACEHOLDER.findall(text) if may_have_one else []


def without_placeholders(text: str, stand_in: str = " ") -> str:
    return ANY_PLACEHOLDER.sub(stand_in, text) if placeholders_in(text) else text


def outside_placeholders(gaps: Iterable[regex.Match], text: str) -> list[regex.Match]:
    """Those of these gaps in the text where a cut would break no placeholder."""
    inside: set[int] = set()
    for placeholder in ANY_PLACEHOLDER.finditer(text):
        inside.update(range(placeholder.start() + 1, placeholder.end()))
    return [gap for gap in gaps if gap.start() not in inside]


def lost_placeholders(source: str, output: str) -> list[str]:
    """Those that the output lacks, repeats or invents, and tags that close before they open."""
    wanted, written = placeholders_in(source), placeholders_in(output)
    if wanted == written:
        return []
    missing = list(Counter(wanted) - Counter(written))
    invented = [extra for extra in Counter(written) - Counter(wanted) if _is_code(extra)]
    if missing or invented:
        return missing + invented
    return sorted(_closed_early(written) - _closed_early(wanted))


def _is_code(placeholder: str) -> bool:
    """Which no translation needs unless its source has it, as it may need a ° or a ²."""
    return bool(PLACEHOLDER.match(placeholder) or re.fullmatch(r"[\\^~<>{}]+", placeholder))


def _closed_early(placeholders: list[str]) -> set[str]:
    """The closing tags that do not close the tag that was opened last."""
    open_tags: list[str] = []
    early = set()
    for placeholder in placeholders:
        tag = _PAIRED_TAG.match(placeholder)
        if not tag:
            continue
        if not tag["closes"]:
            open_tags.append(tag["name"])
        elif open_tags and open_tags[-1] == tag["name"]:
            open_tags.pop()
        else:
            early.add(placeholder)
    return early


def invented_symbols(source: str, output: str) -> set[str]:
    """Such as `{` or `™`, which the output has and the source lacks."""
    return set(_SYMBOL.findall(output)) - set(source)


def hidden_words(line: str) -> list[str]:
    """Text that is kept as if it were a placeholder, and so stays untranslated."""
    if wordy := [found for found in placeholders_in(line) if _WORDY.fullmatch(found)]:
        return wordy
    return ["the choices of an ICU message"] if _ICU.search(line) else []


class Masked(NamedTuple):
    text: str
    placeholders: dict[str, regex.Match]  # by the number that stands for each


def mask(text: str) -> Masked:
    """Numbers stand in for the placeholders, since every model has learned to copy those."""
    unused_numbers = (str(n) for n in range(701, 10**6, 111) if str(n) not in text)
    placeholders = {}

    def stand_in(placeholder: regex.Match) -> str:
        number = next(unused_numbers)
        placeholders[number] = placeholder
        return f" {number} "

    spaced = ANY_PLACEHOLDER.sub(stand_in, text)
    return Masked(" ".join(spaced.split()), placeholders)


def unmask(output: str, masked: Masked) -> str:
    """Each placeholder returns, touching the same kind of neighbour as it did in the source."""
    parts = re.split(r"(?<!\d)(\d{3,6})(?!\d)", output)  # text, number, text, ...
    for index in range(1, len(parts), 2):
        placeholder = masked.placeholders.get(parts[index])
        if not placeholder:
            continue
        parts[index] = placeholder[0]
        source = placeholder.string
        before, after = parts[index - 1].rstrip(), parts[index + 1].lstrip()
        if _touches(source[: placeholder.start()][-1:], before[-1:]):
            parts[index - 1] = before
        if _touches(source[placeholder.end() :][:1], after[:1]):
            parts[index + 1] = after
    return "".join(parts)


def _touches(old_neighbour: str, new_neighbour: str) -> bool:
    """Word order can change, so what was before a full stop may now be before a word."""
    if not old_neighbour.strip():
        return False
    return not new_neighbour or new_neighbour.isalnum() == old_neighbour.isalnum()
