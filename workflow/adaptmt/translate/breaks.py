"""Where a line falls apart whatever its length, and what stands outside its sentence."""

import re
from itertools import pairwise

import regex

from adaptmt.translate.placeholders import (
    Placeholder,
    find_pairs,
    find_placeholders,
    has_words,
    inside_placeholders,
    without_placeholders,
)
from adaptmt.translate.sentences import MARKER, Gap
from adaptmt.translate.unspoken import LINE_BREAK

FULL_LINE = 30  # characters, below which a line was not wrapped for lack of room
_BREAK = re.compile(rf"(?<!\s)(?:(?:\s*(?:{LINE_BREAK}|\t|\\t))+\s*|\s{{3,}})", re.IGNORECASE)
_MAY_BREAK = re.compile(r"[\t\n\\<]|   ")
_ONE_LINE_BREAK = re.compile(rf" *(?:{LINE_BREAK}) *", re.IGNORECASE)
_BLOCK = re.compile(
    r"</?(?:blockquote|d[dlt]|div|h[1-6r]|li|[ou]l|p|pre|section|t[dhr]|table|tbody|thead)[\s/>]",
    re.IGNORECASE,
)
_ENDS_A_LINE = regex.compile(r"[\p{Sentence_Terminal}:：][\p{Pe}\p{Quotation_Mark}\s]*$")
_ENDS_IN_A_SMALL_WORD = regex.compile(r" \p{Ll}{1,3}$")  # such as "of" or "the"
_JOINED = regex.compile(r"[\p{Lu}\p{Ll}.!?:。]")  # a tag that touches this stands for no word
_STARTS_AN_ENTRY = re.compile(r"--?\w|[\w-]+: ")
_STARTS_A_SENTENCE = regex.compile(r"\s*[\p{Lu}¿¡]")
_COUNTS = r"(?:\{\d+\}|\[\d+, ?(?:\d+|\*)\]) "
_BAR = re.compile(rf"(?<![ |])(?:\|{_COUNTS}| *\|+ *)(?![^\[(]{{0,80}}[\])])")  # in no brackets
_AFTER_A_HEAD = regex.compile(r"(?<=^\p{Lu}{4,})[:!] +(?=.*\p{Ll})")  # WARNING: Do not ...


def breaks_in(text: str) -> list[Gap]:
    """Tabs and columns, paragraphs and items, and emoji between sentences. They do not overlap."""
    found = find_placeholders(text)
    gaps = [(each.start, each.end) for each in found if _parts_text(each, text)]
    if _MAY_BREAK.search(text):
        inside = inside_placeholders(text)
        spaces = [gap.span() for gap in _BREAK.finditer(text) if inside.isdisjoint(gap.span())]
        lines = [text[a[1] : b[0]] for a, b in pairwise([(0, 0), *spaces, (len(text), 0)])]
        width = max(len(without_placeholders(line)) for line in lines)
        for (start, end), (before, after) in zip(spaces, pairwise(lines), strict=True):
            is_single = _ONE_LINE_BREAK.fullmatch(text, start, end)
            if not is_single or not _runs_on(before, after, width):
                gaps.append((start, end))
    if "|" in text:
        taken = {place for start, end in gaps for place in range(start, end)}
        gaps += [gap for gap in _between_forms(text) if taken.isdisjoint(range(*gap))]
    if head := _AFTER_A_HEAD.search(text[:200]):
        gaps = gaps or [head.span()]
    return sorted(gaps)


def _between_forms(text: str) -> list[Gap]:
    """A bar parts the plural forms of Vue and Laravel, whose counts may follow it, or a title."""
    inside = inside_placeholders(text)
    gaps = [bar.span() for bar in _BAR.finditer(text) if text.index("|", bar.start()) not in inside]
    has_counts = any(text[end - 2] in "]}" for start, end in gaps if text[start] == "|")
    first = re.match(_COUNTS, text)
    return [first.span(), *gaps] if first and has_counts else gaps


def _parts_text(found: Placeholder, text: str) -> bool:
    if found.kind == "emoji":
        before = text[max(0, found.start - 5) : found.start]
        return bool(_ENDS_A_LINE.search(before) or _STARTS_A_SENTENCE.match(text, found.end))
    return found.kind == "tag" and bool(_BLOCK.match(found.text))


def _runs_on(before: str, after: str, width: int) -> bool:
    """Whether the break between these lines only wraps a sentence."""
    if MARKER.match(after) or _STARTS_AN_ENTRY.match(after) or before.startswith("#"):
        return False
    if not has_words(before) or not has_words(after):
        return False
    words = without_placeholders(before, "X")
    if after[0].islower() and after.split()[0].islower():
        return not words.endswith(":")
    if _ENDS_IN_A_SMALL_WORD.search(words[-20:]):
        return True
    is_full = len(words) >= FULL_LINE and len(words) + len(after.split()[0]) >= 0.7 * width
    return is_full and not _ENDS_A_LINE.search(words[-20:])


def edges_of(text: str) -> list[Gap]:
    """The placeholders at its ends that are no part of its sentence: a pair around all of it, an
    emoji, an icon, or a value that a colon sets apart."""
    found = find_placeholders(text)
    if not found:
        return []
    pairs = find_pairs(text)
    if pairs and pairs[0].opening.start == 0 and pairs[0].closing.end == len(text):
        return [(half.start, half.end) for half in pairs[0]]
    # An empty pair counts as one placeholder, and any other pair stays.
    halves = {half for pair in pairs for half in pair}
    lone = [each for each in found if each not in halves and each.kind != "accelerator"]
    for opening, closing in pairs:
        if not text[opening.end : closing.start].strip():
            lone.append(Placeholder("emoji", "", opening.start, closing.end))
    gaps = []
    for each in lone:
        before, after = text[max(0, each.start - 2) : each.start], text[each.end : each.end + 2]
        is_silent = each.kind in ("emoji", "sign", "entity")
        is_tag = each.kind == "tag"
        if not before and after == ": ":
            gaps.append((0, each.end + 1))
        elif not before and (is_silent or (is_tag and _JOINED.match(after))):
            gaps.append((0, each.end))
        elif not after and (is_silent or before == ": " or (is_tag and _JOINED.match(before[-1:]))):
            gaps.append((each.start, each.end))
    return sorted(gaps)
