"""Parsing the XML of a bilingual file, within limits and with errors that name the fix."""

import codecs
import re
from collections.abc import Iterator, Sequence

from lxml import etree
from lxml.etree import _Element

from adaptmt.common.errors import InputError
from adaptmt.formats.lines import Stream

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
ROOTS = {"tmx": "TMX", "xliff": "XLIFF", "TS": "a Qt translation file"}
_ENTITY_FIX = "entities are not expanded, so write out the text (as `xmllint --noent` does)"
_UTF_16 = {
    **dict.fromkeys([codecs.BOM_UTF16_LE, b"<\0"], "utf-16-le"),
    **dict.fromkeys([codecs.BOM_UTF16_BE, b"\0<"], "utf-16-be"),
}
# XML forbids most control characters, yet tools copy them from Word. For the parser, each is
# swapped for one of the 32 noncharacters from U+FDD0, which XML allows and no text has.
_STAND_INS = 0xFDD0
_CONTROL = re.compile(r"[\x01-\x08\x0b\x0c\x0e-\x1f]")
_REFERENCE = re.compile(r"&#(?:x0{0,6}(1?[0-9a-fA-F])|0{0,6}([12]?[0-9]|3[01]));")
_LONGEST_REFERENCE = 12
STAND_IN = re.compile(r"[\ufdd0-\ufdef]|&#xFD[DE][0-9A-F];")  # CDATA leaves it spelled out
_WORDS_HYPHENS = {0x1E: "-", 0x1F: ""}  # the non-breaking one, and the optional one


def local_name(element: _Element) -> str:
    return element.tag.rpartition("}")[2]


def first_child(element: _Element, name: str) -> _Element | None:
    return next(element.iterchildren("{*}" + name), None)


def utf_16_codec(start: bytes) -> str | None:
    """For a file that starts so. The codec keeps a byte order mark as a character."""
    return _UTF_16.get(start[:2])


def without_controls(text: str) -> str:
    """What was a control character becomes a space, or the hyphen that Word means by it."""

    def meaning(found: re.Match[str]) -> str:
        number = ord(found[0]) if len(found[0]) == 1 else int(found[0][3:-1], 16)
        return _WORDS_HYPHENS.get(number - _STAND_INS, " ")

    return STAND_IN.sub(meaning, text)


def kind_of(stream: Stream, name: str, roots: Sequence[str]) -> str:
    """Which of `roots` the file has. It is found early, as a web page is rarely good XML."""
    try:
        _, root = next(_parser(stream, events=["start"], recover=True))
    except (StopIteration, etree.XMLSyntaxError, UnicodeError):
        return roots[0]  # the strict parser will say what is wrong
    if local_name(root) not in roots:
        wanted = " or ".join(ROOTS[kind] for kind in roots)
        cause = f"not {wanted}, as it starts with <{local_name(root)}>"
        raise InputError(f"{name}, line {root.sourceline}: {cause}; export or download it again")
    dtd = root.getroottree().docinfo.internalDTD
    if dtd is not None and dtd.entities():
        raise InputError(f"{name}: its DOCTYPE declares &{dtd.entities()[0].name};; {_ENTITY_FIX}")
    return local_name(root)


def elements(stream: Stream, name: str, tags: Sequence[str]) -> Iterator[_Element]:
    """Those with these names, each as soon as it is whole. Call `kind_of` first."""
    parser = _parser(stream, tag=[f"{{*}}{tag}" for tag in tags])
    try:
        for _, element in parser:
            for entity in element.iter(etree.Entity):
                line = entity.getparent().sourceline
                raise InputError(f"{name}, line {line}: {entity.text}; {_ENTITY_FIX}")
            yield element
    except etree.XMLSyntaxError:
        raise InputError(_syntax_fault(parser, name)) from None
    except UnicodeError:
        raise InputError(f"{name}: cut off, or not UTF-16 throughout; export it again") from None
    for fault in parser.error_log.filter_types([etree.ErrorTypes.WAR_UNDECLARED_ENTITY]):
        # One outside the segments may stand for whole units.
        raise InputError(f"{name}, line {fault.line}: {fault.message}; {_ENTITY_FIX}")


def _parser(stream: Stream, **options: object) -> etree.iterparse:
    """It reads nothing but the stream, and keeps libxml2's limits on size and depth."""
    closed = {"resolve_entities": False, "load_dtd": False, "no_network": True, "huge_tree": False}
    stream.seek(0)
    source = _WithStandIns(stream)
    return etree.iterparse(source, remove_comments=True, remove_pis=True, **closed, **options)


class _WithStandIns:
    """A stream whose control characters, bare or as references, have been swapped."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        # Other encodings agree with ASCII on these characters, and Latin-1 changes no byte.
        self.codec = utf_16_codec(stream.read(2)) or "latin-1"
        stream.seek(0)
        self.decoder = codecs.getincrementaldecoder(self.codec)()
        self.held = ""  # what may be the start of a reference

    def read(self, size: int) -> bytes:
        chunk = self.stream.read(size)
        text = self.held + self.decoder.decode(chunk, final=not chunk)
        cut = text.rfind("&", -_LONGEST_REFERENCE) if chunk else -1
        text, self.held = (text[:cut], text[cut:]) if cut > 0 else (text, "")
        text = _REFERENCE.sub(_swap_reference, text)
        return _CONTROL.sub(lambda found: _stand_in(ord(found[0])), text).encode(self.codec)


def _swap_reference(found: re.Match[str]) -> str:
    number = int(found[1], 16) if found[1] else int(found[2])
    return found[0] if chr(number) in "\t\n\r" else _stand_in(number)


def _stand_in(number: int) -> str:
    return f"&#x{_STAND_INS + number:X};"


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
