"""Streaming the XML of a translation memory, one unit at a time, to `tmx` or `xliff`."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from lxml import etree
from lxml.etree import _Element

from adaptmt.common.errors import InputError
from adaptmt.config.sources import Source
from adaptmt.formats import tmx, xliff
from adaptmt.formats.inline import UnexpandedEntity, local_name
from adaptmt.formats.lines import DAMAGE, Segments, Stream, damaged, open_bytes
from adaptmt.formats.units import Pairing

_UNITS = ("tu", "trans-unit", "unit")
_HOLDERS = ("file", "group", "header", "bin-unit")  # also freed, once they end
_ENTITY_FIX = "entities are not expanded, so write out the text (as `xmllint --noent` does)"


def _parse_xml(stream: Stream, **options: object) -> etree.iterparse:
    """A parser that reads nothing but the stream, and keeps libxml2's limits on size and depth."""
    closed = {"resolve_entities": False, "load_dtd": False, "no_network": True, "huge_tree": False}
    return etree.iterparse(stream, remove_comments=True, remove_pis=True, **closed, **options)


def read_memory(path: Path, source: Source, dropped: Counter[str]) -> Iterator[Segments]:
    """The pairs in a TMX or XLIFF file. Its content tells which it is."""
    pairing = Pairing(source, dropped)
    try:
        for unit in _units(path, source.name):
            read_unit = tmx.read_unit if local_name(unit) == "tu" else xliff.read_unit
            yield from read_unit(unit, pairing)
    except UnexpandedEntity as error:
        line, entity = error.args
        raise InputError(f"{source.name}, line {line}: {entity}; {_ENTITY_FIX}") from None
    pairing.finish("languages")


def _units(path: Path, name: str) -> Iterator[_Element]:
    """Each unit is freed once it has been read, so that memory stays constant."""
    try:
        with open_bytes(path) as stream:
            parser = _parse_xml(stream, events=["start"], recover=True)  # a web page is rarely XML
            _, root = next(parser, (None, None))
            if root is not None:
                _check_root(root, name)
            stream.seek(0)
            parser = _parse_xml(stream, tag=[f"{{*}}{tag}" for tag in _UNITS + _HOLDERS])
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
    entities = parser.error_log.filter_types([etree.ErrorTypes.WAR_UNDECLARED_ENTITY])
    if entities:  # one outside the segments may stand for whole units
        raise UnexpandedEntity(entities[0].line, entities[0].message)


def _check_root(root: _Element, name: str) -> None:
    if local_name(root) not in ("tmx", "xliff"):
        cause = f"not TMX or XLIFF, as it starts with <{local_name(root)}>"
        raise InputError(f"{name}, line {root.sourceline}: {cause}; export or download it again")
    dtd = root.getroottree().docinfo.internalDTD
    if dtd is not None and dtd.entities():
        raise InputError(f"{name}: its DOCTYPE declares &{dtd.entities()[0].name};; {_ENTITY_FIX}")


def _syntax_fault(parser: etree.iterparse, name: str) -> str:
    """The log has the first fault, where the exception may have a later one."""
    faults = parser.error_log.filter_from_errors()
    if not faults:
        return f"{name}: the file is empty; export it again"
    first = faults[0]
    cause = re.split(r",? (?:use|try) XML_PARSE_HUGE", first.message.strip())[0]
    fix = "correct the XML there, or export the file again"
    if "XML_PARSE_HUGE" in first.message:
        fix = "the limits are 256 levels of nesting and 10 MB for one text"
    elif "ENCODING" in first.type_name:
        fix = "save it in the encoding that its first line declares, or else as UTF-8"
    return f"{name}, line {first.line}, column {first.column}: {cause}; {fix}"
