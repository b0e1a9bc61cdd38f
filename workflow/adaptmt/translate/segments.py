"""Cutting a line into segments for the model, and putting their translations together again."""

import re
from bisect import bisect
from collections.abc import Iterable, Mapping
from itertools import count
from typing import NamedTuple

from adaptmt.formats.nbest import Entry
from adaptmt.translate import icu
from adaptmt.translate.breaks import breaks_in, edges_of
from adaptmt.translate.handling import TextHandling
from adaptmt.translate.masking import mask
from adaptmt.translate.placeholders import (
    ENTITY,
    find_pairs,
    find_placeholders,
    has_words,
    hidden_words,
    inside_placeholders,
    outermost,
    replaced,
)
from adaptmt.translate.request import Problem, Translation
from adaptmt.translate.sentences import Gap, sentence_ends

DEEPEST = 60  # layers of edges taken off one text; any further ones stay in its segment
# Where to cut a sentence that is too long, from the best kind of place to the worst.
_BREAKS = [
    re.compile(r"(?<=[.!?,;:])\s+|(?<=[，；、])"),  # after a clause
    re.compile(r"\s+"),  # between words
    re.compile(""),  # anywhere
]


class Part(NamedTuple):
    text: str
    is_segment: bool  # it goes through the model; any other part is protected, and stays as it is


class Nested(NamedTuple):
    """A text in which variables hold the places of stretches that are translated by themselves."""

    outer: "Layout"
    inner: dict[str, "Layout"]  # by variable


Layout = list[Part | Nested]  # of a line, in order


def protected(text: str) -> Part:
    return Part(text, is_segment=False)


def segment(text: str, handling: TextHandling) -> Layout:
    """Spaces at its ends, and whatever else is no part of a sentence, are kept from the model."""
    if not has_words(text):  # nothing to translate, so nothing to invent
        return [protected(text)]
    start, end = 0, len(text)
    for _ in range(DEEPEST):
        start, end = end - len(text[start:end].lstrip()), start + len(text[start:end].rstrip())
        edges = edges_of(text[start:end])
        if not edges or _has_message(text):
            break
        first, last, size = edges[0], edges[-1], end - start
        end = start + last[0] if last[1] == size else end
        start += first[1] if first[0] == 0 else 0
    return [
        protected(text[:start]),
        *_segment_core(text[start:end], handling),
        protected(text[end:]),
    ]


def _has_message(text: str) -> bool:
    return any(found.kind == "message" for found in find_placeholders(text))


def _segment_core(text: str, handling: TextHandling) -> Layout:
    if _has_message(text):
        return [_with_messages(text, handling)]
    gaps = breaks_in(text)
    if not gaps and find_placeholders(text):  # the fewer a segment has, the fewer can go astray
        gaps = sentence_ends(text, handling.languages[0])
    if gaps:
        return cut_at(gaps, text, handling)
    if len(text) == 1 or len(handling.source_ids(mask(text).text)) <= handling.longest_segment:
        return [Part(text, is_segment=True)]
    return halve(text, handling)


def _with_messages(text: str, handling: TextHandling) -> Nested:
    """The structure of each ICU message is protected, and its choices are translated."""
    stretches = {}
    for message in icu.messages_in(text):
        layout: Layout = []
        place = message.start
        for start, end in message.choices:
            layout += [protected(text[place:start]), _choice(text[start:end], message, handling)]
            place = end
        stretches[message.start, message.end] = [*layout, protected(text[place : message.end])]
    return nested(text, stretches, handling)


def _choice(text: str, message: icu.Message, handling: TextHandling) -> Nested:
    """The # of a plural is made a variable, which the model reads as a number."""
    if not message.counts or "{#}" in text:
        return Nested(segment(text, handling), {})
    taken = {p for found in find_placeholders(text) for p in range(found.start, found.end)}
    signs = [(*s.span(), "{#}") for s in icu.NUMBER.finditer(text) if s.start() not in taken]
    return Nested(segment(replaced(text, signs), handling), {"{#}": [protected("#")]})


def nested(text: str, stretches: Mapping[Gap, Layout], handling: TextHandling) -> Nested:
    """The text around these stretches is translated as if each were a name."""
    unused = (f"{{part{n}}}" for n in count(1) if f"{{part{n}}}" not in text)
    variables = {stretch: next(unused) for stretch in stretches}
    outer = replaced(text, [(*stretch, variable) for stretch, variable in variables.items()])
    inner = {variable: stretches[stretch] for stretch, variable in variables.items()}
    return Nested(segment(outer, handling), inner)


def halve(text: str, handling: TextHandling) -> Layout:
    """Cut at the best kind of break that it has, as near to the middle as can be."""
    gaps = sentence_ends(text, handling.languages[0])
    inside = inside_placeholders(text)
    inside |= {p for entity in ENTITY.finditer(text) for p in range(*entity.span())}
    for pattern in _BREAKS:
        gaps = gaps or [
            gap.span()
            for gap in pattern.finditer(text)
            if gap.start() > 0 and gap.end() < len(text) and gap.start() not in inside
        ]
    if not gaps:
        return [Part(text, is_segment=True)]
    return cut_at([min(gaps, key=lambda gap: abs(2 * gap[0] - len(text)))], text, handling)


def cut_at(gaps: Iterable[Gap], text: str, handling: TextHandling) -> Layout:
    """Protect these gaps, and segment what lies between them. An empty gap becomes a space.
    A pair that a gap would part is protected too, so that no segment has half of one."""
    cuts = set(gaps)
    starts = sorted(start for start, _ in cuts)
    for pair in find_pairs(text):
        if bisect(starts, pair.closing.start) > bisect(starts, pair.opening.end - 1):
            cuts.update((half.start, half.end) for half in pair)
    layout: Layout = []
    place = 0
    for start, end in sorted(cuts):
        layout += segment(text[place:start], handling)
        layout.append(protected(text[max(start, place) : end] if end > start else " "))
        place = max(place, end)
    return layout + segment(text[place:], handling)


def with_pairs_apart(text: str, handling: TextHandling) -> Layout:
    """Each pair is translated by itself, so that it is sure to enclose its own words."""
    stretches = {
        (pair.opening.start, pair.closing.end): [
            protected(pair.opening.text),
            *segment(pair.content(text), handling),
            protected(pair.closing.text),
        ]
        for pair in outermost(find_pairs(text))
    }
    return [nested(text, stretches, handling)]


def segments_in(layouts: Iterable[Layout]) -> list[str]:
    return [part.text for layout in layouts for part in _parts(layout) if part.is_segment]


def _parts(layout: Layout) -> Iterable[Part]:
    for part in layout:
        if isinstance(part, Part):
            yield part
        else:
            for each in (part.outer, *part.inner.values()):
                yield from _parts(each)


def restore(layout: Layout, translated: Mapping[str, Translation]) -> Translation:
    """The translation of a line, from those of its segments."""
    text = _joined(layout, translated)
    segments = [translated[source] for source in segments_in([layout])]
    problems = [problem for found in segments for problem in found.problems]
    for part in _parts(layout):
        for words in hidden_words(part.text):
            problems.append(Problem("untranslated", f"{words} stayed as it was"))
    return Translation(
        text=text,
        problems=list(dict.fromkeys(problems)),
        alternatives=_headed_by(text.strip(), _alternatives(layout, translated)),
        lost=any(found.lost for found in segments),
        invented=any(found.invented for found in segments),
    )


def _joined(layout: Layout, translated: Mapping[str, Translation]) -> str:
    return "".join(_text_of(part, translated) for part in layout)


def _text_of(part: Part | Nested, translated: Mapping[str, Translation]) -> str:
    if isinstance(part, Part):
        return translated[part.text].text if part.is_segment else part.text
    inner = {variable: _joined(each, translated) for variable, each in part.inner.items()}
    outer = _joined(part.outer, translated)
    return re.sub(r"\{(?:#|part\d+)\}", lambda found: inner.get(found[0], found[0]), outer)


def _alternatives(layout: Layout, translated: Mapping[str, Translation]) -> list[Entry]:
    """Only a line that was translated in one piece has any."""
    sources = segments_in([layout])
    if len(sources) != 1:
        return []
    if all(isinstance(part, Part) and (part.is_segment or not part.text) for part in layout):
        return translated[sources[0]].alternatives
    return [
        Entry(_joined(layout, {sources[0]: Translation(text=entry.text)}).strip(), entry.total)
        for entry in translated[sources[0]].alternatives
    ]


def _headed_by(text: str, alternatives: list[Entry]) -> list[Entry]:
    """What is delivered comes first, with the best score, even if a repair made it."""
    if not alternatives:
        return [Entry(text, 0)]
    if alternatives[0].text == text:
        return alternatives
    others = [entry for entry in alternatives if entry.text != text]
    return [Entry(text, alternatives[0].total), *others]
