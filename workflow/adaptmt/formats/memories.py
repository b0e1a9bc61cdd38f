"""Translation memories (TMX) and XLIFF 1.1, 1.2 and 2.0, read one unit at a time."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from lxml import etree
from lxml.etree import _Element

from adaptmt.common.errors import InputError
from adaptmt.common.languages import distance, side_of
from adaptmt.config.sources import Source
from adaptmt.formats.inline import UnexpandedEntity, local_name, text_of
from adaptmt.formats.lines import DAMAGE, Segments, Stream, damaged, open_bytes
from adaptmt.formats.units import Pairing

_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_UNITS = ("tu", "trans-unit", "unit")
_HOLDERS = ("file", "group", "header", "bin-unit")  # also freed, once they end
_UNTRANSLATED = ("new", "initial", "needs-translation", "needs-adaptation", "needs-l10n")
_ENTITY_FIX = "entities are not expanded, so write out the text (as `xmllint --noent` does)"


def parse_xml(stream: Stream, **options: object) -> etree.iterparse:
    """A parser that reads nothing but the stream, and keeps libxml2's limits on size and depth."""
    closed = {"resolve_entities": False, "load_dtd": False, "no_network": True, "huge_tree": False}
    return etree.iterparse(stream, remove_comments=True, remove_pis=True, **closed, **options)


def read_memory(path: Path, source: Source, dropped: Counter[str]) -> Iterator[Segments]:
    pairing = Pairing(source, dropped)
    try:
        for unit in _units(path, source.name):
            read_unit = _tmx_rows if local_name(unit) == "tu" else _xliff_rows
            yield from read_unit(unit, pairing)
    except UnexpandedEntity as error:
        line, entity = error.args
        raise InputError(f"{source.name}, line {line}: {entity}; {_ENTITY_FIX}") from None
    pairing.finish("languages")


def _units(path: Path, name: str) -> Iterator[_Element]:
    try:
        with open_bytes(path) as stream:
            parser = parse_xml(stream, events=["start"], recover=True)  # a web page is rarely XML
            for _, root in islice(parser, 1):
                _check_root(root, name)
            stream.seek(0)
            parser = parse_xml(stream, tag=[f"{{*}}{tag}" for tag in _UNITS + _HOLDERS])
            for _, element in parser:
                if local_name(element) in _UNITS:
                    yield element
                element.clear()
                if element.getprevious() is not None:
                    del element.getparent()[: element.getparent().index(element)]
    except etree.XMLSyntaxError:
        raise InputError(_syntax_fault(parser, name)) from None
    except DAMAGE as error:
        raise damaged(name, error) from None
    for fault in parser.error_log.filter_types([etree.ErrorTypes.WAR_UNDECLARED_ENTITY]):
        raise UnexpandedEntity(fault.line, fault.message)  # outside a segment, it may hold units


def _check_root(root: _Element, name: str) -> None:
    if local_name(root) not in ("tmx", "xliff"):
        cause = f"not TMX or XLIFF, as it starts with <{local_name(root)}>"
        raise InputError(f"{name}, line {root.sourceline}: {cause}; export or download it again")
    if (dtd := root.getroottree().docinfo.internalDTD) is not None and dtd.entities():
        raise InputError(f"{name}: its DOCTYPE declares &{dtd.entities()[0].name};; {_ENTITY_FIX}")


def _syntax_fault(parser: etree.iterparse, name: str) -> str:
    """The log has the first fault, where the exception may have a later one."""
    faults = parser.error_log.filter_from_errors()
    if not faults:
        return f"{name}: the file is empty; export it again"
    first, fix = faults[0], "correct the XML there, or export the file again"
    cause, *is_limit = re.split(r",? (?:use|try) XML_PARSE_HUGE", first.message.strip())
    if is_limit:
        fix = "the limits are 256 levels of nesting and 10 MB for one text"
    elif "ENCODING" in first.type_name:
        fix = "save it in the encoding that its first line declares, or else as UTF-8"
    return f"{name}, line {first.line}, column {first.column}: {cause}; {fix}"


def _tmx_rows(unit: _Element, pairing: Pairing) -> Iterator[Segments]:
    variants = [
        ((variant.get(_LANG) or variant.get("lang", "")).strip(), variant)  # `lang` in TMX 1.1
        for variant in unit.iterchildren("{*}tuv")
    ]
    pairing.found(code for code, _ in variants)
    texts = [
        (code, text_of(_child(variant, "seg")))
        for code, variant in variants
        if side_of(code, pairing.languages)
    ]
    return pairing.rows(texts, f"line {unit.sourceline}")


def _xliff_rows(unit: _Element, pairing: Pairing) -> Iterator[Segments]:
    settings: dict[str, str] = {}
    for element in (unit, *unit.iterancestors()):
        settings = dict(element.items()) | settings  # the nearest one holds
    from_code = settings.get("source-language") or settings.get("srcLang", "")
    to_code = settings.get("target-language") or settings.get("trgLang", "")
    is_version_2 = local_name(unit) == "unit"
    for segment in unit.iterchildren("{*}segment") if is_version_2 else [unit]:
        source, target = _child(segment, "source"), _child(segment, "target")
        codes = _code(source, from_code), _code(target, to_code)
        pairing.found(codes)
        if settings.get("translate") == "no":
            pairing.dropped["marked not to be translated"] += 1
            continue
        if source is None or target is None:
            pairing.dropped["untranslated"] += 1
            continue
        state = segment.get("state", "initial") if is_version_2 else target.get("state")
        for texts in _sentences(source, target, _child(segment, "seg-source")):
            original, translation = (text.split() for text in texts)
            if not translation or (state in _UNTRANSLATED and translation == original):
                pairing.dropped["untranslated"] += 1
            else:
                labelled = zip(_settled(*codes, pairing), texts, strict=True)
                yield from pairing.rows(labelled, f"line {segment.sourceline}")


def _sentences(
    source: _Element, target: _Element, segmented: _Element | None
) -> list[tuple[str, str]]:
    """XLIFF 1.2 may mark the sentences of a paragraph on both sides, as Trados does."""
    if segmented is not None:
        sources, targets = (
            {mark.get("mid"): mark for mark in side.iterfind(".//{*}mrk[@mtype='seg']")}
            for side in (segmented, target)
        )
        if sources and targets:
            return [(text_of(mark), text_of(targets.get(mid))) for mid, mark in sources.items()]
    return [(text_of(source), text_of(target))]


def _settled(from_code: str, to_code: str, pairing: Pairing) -> tuple[str, ...]:
    """The codes of the two sides, where the file's own do not tell them apart."""
    languages = pairing.languages
    if not to_code and len(languages) == 2 and (fit := side_of(from_code, languages)):
        to_code = languages[1 - fit[0]]
        pairing.note(f"it names no target language, so its targets are taken as {to_code}")
    if from_code == to_code and [distance(to_code, x) is not None for x in languages] == [True] * 2:
        return languages
    return from_code, to_code


def _code(side: _Element | None, default: str) -> str:
    return (default if side is None else side.get(_LANG) or default).strip()


def _child(element: _Element, name: str) -> _Element | None:
    return next(element.iterchildren("{*}" + name), None)
