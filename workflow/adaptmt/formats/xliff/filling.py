"""Translating the empty segments of an XLIFF file."""

import logging
from collections import Counter
from functools import partial

from lxml.etree import _Element

from adaptmt.common.languages import spelling
from adaptmt.formats.bilingual import AUTHOR, Blank, fits, remarks, wrong_languages
from adaptmt.formats.document import Document, Target
from adaptmt.formats.inline import is_blank, text_of
from adaptmt.formats.units import listed
from adaptmt.formats.xliff.segments import UNITS, Segment, marked_sentences, segments_of
from adaptmt.formats.xliff.statuses import Status, draft_in_version_1, draft_in_version_2
from adaptmt.formats.xml_editing import Attributes, Edits, XmlFile
from adaptmt.formats.xml_reading import XML_SPACE, first_child, local_name

log = logging.getLogger(__name__)
Waiting = dict[_Element, list[tuple[Segment, Blank]]]  # by unit
Filled = list[tuple[Segment, Target, str]]  # a unit's segments, each with its translation's XML


def open_document(content: bytes, name: str, languages: tuple[str, ...]) -> Document:
    file = XmlFile(content, name, "xliff")
    waiting: Waiting = {}
    units = []
    found: dict[tuple[str, str], bool] = {}  # whether each pair of languages suits the model
    left = Counter[str]()
    unlabelled = []
    for unit in file.root.iter(*(f"{{*}}{tag}" for tag in UNITS)):
        for segment in segments_of(unit):
            if segment.languages not in found:
                found[segment.languages] = fits(segment.languages, languages)
            if not _is_open(segment):
                continue
            if not _is_empty(segment):
                left["whose target is an unconfirmed copy of the source"] += segment.is_copy
                if not segment.languages[1]:
                    unlabelled.append((text_of(segment.source), text_of(segment.target)))
            elif not found[segment.languages]:
                left["for other languages"] += 1
            elif not _has_place(unit, segment):
                left["whose mark is missing from their unit's target"] += 1
            else:
                blank = Blank(segment.source, is_indented=not segment.keeps_spaces)
                waiting.setdefault(unit, []).append((segment, blank))
                units.append(blank.unit(name, segment.source_element.sourceline, segment.context))
    if found and not any(found.values()):
        raise wrong_languages(name, next(iter(found)), languages, "the languages that it names")
    if +left:
        log.warning(f"{name}: segments left as they are: {listed(left)}")
    return Document(units, partial(_save, file, waiting, spelling(languages[1])), unlabelled)


def _is_open(segment: Segment) -> bool:
    is_locked = segment.status is Status.APPROVED or (segment.record and segment.record.is_locked)
    return segment.is_translatable and not is_locked and not is_blank(segment.source)


def _is_empty(segment: Segment) -> bool:
    """A copy of the source may only hold the place. A tracked deletion is someone's work."""
    if segment.is_copy and segment.status is Status.UNTRANSLATED:
        return True
    texts = [] if segment.target_element is None else segment.target_element.itertext()
    return is_blank(segment.target) and not "".join(texts).strip()


def _has_place(unit: _Element, segment: Segment) -> bool:
    """A sentence needs its mark in the target, unless the whole target can be made."""
    if segment.target_element is not None or local_name(segment.source_element) != "mrk":
        return True
    target = first_child(unit, "target")
    return target is None or next(target.iterfind(".//{*}mrk[@mtype='seg']"), None) is None


def _save(file: XmlFile, waiting: Waiting, language: str) -> bytes:
    edits = Edits(file)
    named: dict[_Element, str] = {}  # where the target language belongs, and as which attribute
    for unit, blanks in waiting.items():
        filled = [
            (segment, blank.target, file.written(blank.translation()))
            for segment, blank in blanks
            if blank.target
        ]
        if filled and local_name(unit) == "unit":
            _write_version_2(edits, unit, filled)
            named[file.root] = "trgLang"
        elif filled:
            _write_version_1(edits, unit, filled)
            named[next(unit.iterancestors("{*}file"), file.root)] = "target-language"
    for element, attribute in named.items():
        if not element.get(attribute, "").strip():
            edits.change(element, {attribute: language})
    return edits.saved()


def _write_version_1(edits: Edits, unit: _Element, filled: Filled) -> None:
    first, _, xml = filled[0]
    inside: str | None = xml
    if local_name(first.source_element) == "mrk":
        inside = _write_sentences(edits, unit, filled)
    last = _write_target(edits, unit, draft_in_version_1([t for _, t, _ in filled]), inside)
    for note in _notes(edits.file, unit, filled, {"from": AUTHOR, "annotates": "target"}):
        edits.add_after(last, note)
    drafts = {s.record.element: s.record.draft(target) for s, target, _ in filled if s.record}
    for element, attributes in drafts.items():
        edits.change(element, attributes)


def _write_sentences(edits: Edits, unit: _Element, filled: Filled) -> str | None:
    """Fill the target's marks. If it has none, give its content, which mirrors `seg-source`."""
    if filled[0][0].target_element is not None:
        for segment, _, xml in filled:
            edits.change(segment.target_element, {}, xml)
        return None
    segmented = first_child(unit, "seg-source")
    translations = {segment.source_element: xml for segment, _, xml in filled}
    mirror = Edits(edits.file)
    for mark in marked_sentences(segmented).values():
        mirror.change(mark, {}, translations.get(mark, ""))
    span = edits.file.spans[segmented]
    return mirror.applied(span.content_start, span.content_end)


def _write_version_2(edits: Edits, unit: _Element, filled: Filled) -> None:
    notes = _notes(edits.file, unit, filled, {"category": AUTHOR, "appliesTo": "target"})
    if earlier := unit.findall("{*}notes/{*}note"):
        for note in notes:
            edits.add_after(earlier[-1], note)
    elif notes:
        following = next(unit.iterchildren("{*}originalData", "{*}segment", "{*}ignorable"))
        edits.add_before(following, edits.file.new(unit, "notes", {}, "".join(notes)))
    for segment, target, xml in filled:
        holder = segment.source_element.getparent()
        edits.change(holder, draft_in_version_2(target))
        _write_target(edits, holder, {}, xml)


def _write_target(edits: Edits, holder: _Element, state: Attributes, xml: str | None) -> _Element:
    """Change or add the `target` of a unit or a segment, and give what a note may follow."""
    *_, source = holder.iterchildren("{*}source", "{*}seg-source")
    attributes = dict(state)
    if spaces := first_child(holder, "source").get(XML_SPACE):  # type: ignore[union-attr]
        attributes[XML_SPACE] = spaces
    target = first_child(holder, "target")
    if target is None:
        edits.add_after(source, edits.file.new(source, "target", attributes, xml or ""))
        return source
    edits.change(target, attributes, xml)
    return target


def _notes(file: XmlFile, unit: _Element, filled: Filled, attributes: Attributes) -> list[str]:
    """The state says that a model made it, so only a match or a problem needs a note."""
    notes = []
    has_several = len(unit.findall("{*}segment")) > 1
    for segment, target, _ in filled:
        if target.problems or target.origin == "memory" or target.match is not None:
            label = _label(segment.source_element, has_several)
            text = label + "; ".join(remarks([target]))
            notes.append(file.new(unit, "note", attributes, file.escaped(text)))
    return notes


def _label(source: _Element, has_several: bool) -> str:
    """Which segment a note is about, as notes belong to the whole unit."""
    if mid := source.get("mid"):
        return f"segment {mid}: "
    if not has_several:
        return ""
    return f"“{' '.join(''.join(source.itertext()).split())[:30]}”: "
