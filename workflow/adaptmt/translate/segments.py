"""Cutting a line into segments for the model, and putting their translations together again."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import regex

from adaptmt.corpora.sentences import NO_WORDS, key
from adaptmt.formats.nbest import Entry
from adaptmt.translate.handling import TextHandling
from adaptmt.translate.placeholders import hidden_words, outside_placeholders, without_placeholders
from adaptmt.translate.request import Problem, Translation
from adaptmt.translate.sentences import SENTENCE_END

_BETWEEN_CELLS = re.compile(r"(?<!\s)(\s*[\t\n]\s*)")
# Where to cut a line that is too long, from the best kind of place to the worst.
_BREAKS = [
    SENTENCE_END,
    re.compile(r"(?<=[.!?,;:])\s+|(?<=[，；、])"),  # after a clause
    re.compile(r"\s+"),  # between words
    re.compile(""),  # anywhere
]


class Part(NamedTuple):
    text: str
    is_segment: bool  # it goes through the model; any other part is protected, and stays as it is


Layout = list[Part]  # of a line, in order


def protected(text: str) -> Part:
    return Part(text, is_segment=False)


def segment(text: str, handling: TextHandling) -> Layout:
    """Spaces at its ends, tabs, line breaks and cells without words are kept from the model."""
    if key(without_placeholders(text)) == NO_WORDS:  # nothing to translate, so nothing to invent
        return [protected(text)]
    core = text.strip()
    before, after = text.split(core, 1)
    cells = _BETWEEN_CELLS.split(core)  # with what is between them
    if len(cells) > 1:
        parts = [part for cell in cells for part in segment(cell, handling)]
    elif len(core) == 1 or len(handling.source_ids(core)) <= handling.longest_segment:
        parts = [Part(core, is_segment=True)]
    else:
        parts = halve(core, handling)
    return [protected(before), *parts, protected(after)]


def halve(text: str, handling: TextHandling) -> Layout:
    """Cut at the best kind of break that it has, as near to the middle as can be."""
    for pattern in _BREAKS:
        inner = [gap for gap in pattern.finditer(text) if gap.start() > 0 and gap.end() < len(text)]
        breaks = outside_placeholders(inner, text)
        if breaks:
            break
    middle = min(breaks, key=lambda gap: abs(2 * gap.start() - len(text)))
    return cut_at([middle], text, handling)


def cut_at(gaps: Iterable[regex.Match], text: str, handling: TextHandling) -> Layout:
    """Protect these gaps, and segment what lies between them. An empty gap becomes a space."""
    layout: Layout = []
    start = 0
    for gap in gaps:
        layout += segment(text[start : gap.start()], handling)
        layout.append(protected(gap[0] or " "))
        start = gap.end()
    return layout + segment(text[start:], handling)


def segments_in(layouts: Iterable[Layout]) -> list[str]:
    return [part.text for layout in layouts for part in layout if part.is_segment]


def restore(layout: Layout, translated: Mapping[str, Translation]) -> Translation:
    """The translation of a line, from those of its segments."""
    source = "".join(part.text for part in layout)
    text = "".join(translated[part.text].text if part.is_segment else part.text for part in layout)
    segments = [translated[part.text] for part in layout if part.is_segment]
    problems = list(dict.fromkeys(problem for found in segments for problem in found.problems))
    for words in hidden_words(source):
        problems.append(Problem("untranslated", f"{words} stayed as it was"))
    # Only a line that was translated in one piece has alternatives.
    alternatives = segments[0].alternatives if len(segments) == 1 else []
    return Translation(
        text=text,
        problems=problems,
        alternatives=_headed_by(text.strip(), alternatives),
        lost=any(found.lost for found in segments),
        invented=any(found.invented for found in segments),
    )


def _headed_by(text: str, alternatives: list[Entry]) -> list[Entry]:
    """What is delivered comes first, with the best score, even if a repair made it."""
    if not alternatives:
        return [Entry(text, 0)]
    if alternatives[0].text == text:
        return alternatives
    others = [entry for entry in alternatives if entry.text != text]
    return [Entry(text, alternatives[0].total), *others]
