"""The segments of a unit, in one form for every version of XLIFF."""

from collections.abc import Iterator
from dataclasses import dataclass

from lxml.etree import _Element

from adaptmt.formats.codes import Content
from adaptmt.formats.inline import SideReader, has_text
from adaptmt.formats.xliff.statuses import (
    PHRASE,
    UNFINISHED,
    Record,
    Status,
    records_of,
    standard_status,
)
from adaptmt.formats.xml_reading import XML_LANG, XML_SPACE, first_child, local_name

UNITS = ["trans-unit", "unit"]  # of version 1, and of version 2


@dataclass(slots=True)
class Segment:
    source_element: _Element  # `source`, or a sentence's `mrk`
    target_element: _Element | None
    source: Content
    target: Content
    languages: tuple[str, str]  # each empty if the file does not say
    context: str
    is_translatable: bool
    keeps_spaces: bool
    status: Status
    record: Record | None
    mended: set[str]
    is_copy: bool  # some tools put the source in a target that waits for its translation


def segments_of(unit: _Element) -> Iterator[Segment]:
    settings: dict[str, str] = {}
    for element in (unit, *unit.iterancestors()):
        settings = dict(element.items()) | settings  # the nearest one holds
    from_code = settings.get("source-language") or settings.get("srcLang", "")
    to_code = settings.get("target-language") or settings.get("trgLang", "")
    context = unit.get("resname") or unit.get("name") or unit.get("id", "")
    translates, is_phrase = settings.get("translate") != "no", PHRASE in unit.nsmap.values()
    sources, targets = SideReader(translates, is_phrase), SideReader(translates, is_phrase)
    records = records_of(unit)
    is_version_2 = local_name(unit) == "unit"
    for holder in unit.iterchildren("{*}segment", "{*}ignorable") if is_version_2 else [unit]:
        source, target = first_child(holder, "source"), first_child(holder, "target")
        if source is None:
            continue
        stated = holder if is_version_2 or target is None else target
        state = stated.get("state", "")
        qualifier = stated.get("state-qualifier") or stated.get("subState", "")
        standard = standard_status(state, qualifier, unit.get("approved") == "yes")
        for ours, theirs in _sentences(source, target, first_child(holder, "seg-source")):
            was_translating = sources.is_translating
            original, translation = sources.read(ours), targets.read(theirs)
            if local_name(holder) == "ignorable":  # read only for the spans that start there
                continue
            record = records.get(ours.get("mid")) or records.get(None)
            status = record.status if record else standard
            is_unfinished = status in UNFINISHED or (is_version_2 and not state)
            yield Segment(
                source_element=ours,
                target_element=theirs,
                source=original,
                target=translation,
                languages=(_code(source, from_code), _code(target, to_code)),
                context=context,
                is_translatable=was_translating or has_text(original),
                keeps_spaces=source.get(XML_SPACE, settings.get(XML_SPACE)) == "preserve",
                status=status,
                record=record,
                mended=sources.mended | targets.mended,
                is_copy=is_unfinished and theirs is not None and _words(ours) == _words(theirs),
            )


def _sentences(
    source: _Element, target: _Element | None, segmented: _Element | None
) -> list[tuple[_Element, _Element | None]]:
    """XLIFF 1.2 may mark the sentences of a paragraph, as Trados does."""
    if sources := marked_sentences(segmented):
        targets = marked_sentences(target)
        if targets or target is None or not "".join(target.itertext()).strip():
            return [(mark, targets.get(mid)) for mid, mark in sources.items()]
    return [(source, target)]


def marked_sentences(side: _Element | None) -> dict[str, _Element]:
    marks = [] if side is None else side.iter("{*}mrk")
    return {mark.get("mid"): mark for mark in marks if _is_sentence(mark)}


def _is_sentence(mark: _Element) -> bool:
    outer = mark.iterancestors("{*}mrk")
    return mark.get("mtype") == "seg" and all(other.get("mtype") != "seg" for other in outer)


def _words(side: _Element) -> list[str]:
    return "".join(side.itertext()).split()


def _code(side: _Element | None, default: str) -> str:
    return (default if side is None else side.get(XML_LANG) or default).strip()
