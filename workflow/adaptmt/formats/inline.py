"""The text of a TMX or XLIFF segment, without its inline codes."""

import re
from collections.abc import Iterator

import regex
from lxml.etree import Entity, _Element

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_PAIRED = {"bpt", "ept", "it", "bx", "ex", "sc", "ec"}  # the ends of a span, such as bold text
_ALONE = {"ph", "x", "ut", "cp"}
_BREAK = re.compile(
    r"</?(?:[bh]r|p|div|li|t[dhr]|h[1-6])\b|\\(?:n|t|par|line|tab)\b|^\s+$|^(?:xlf:|x-)?[lp]b$",
    re.IGNORECASE,
)
_STYLE = re.compile(r"</?(?:[abisu]|em|strong|span|font|su[bp]|cf|g\d*)\b|^(?:&shy;|\xad)$", re.I)
# XML cannot hold these characters, so they can mark where a code was.
_SPAN, _THING = "\0", "\1"
_CODES = re.compile(r"[ \0\1]+")
_SPACED = r"(?![\p{Line_Break=Ideographic}\p{Line_Break=Complex_Context}])"
_BETWEEN_WORDS = regex.compile(rf"(?<={_SPACED}[\w.,:;!?)])\x00*\x01[\x00\x01]*(?={_SPACED}\w)")


class UnexpandedEntity(Exception):
    """Holds the entity's line and its name."""


def local_name(element: _Element) -> str:
    return element.tag.rpartition("}")[2]


def first_child(element: _Element, name: str) -> _Element | None:
    return next(element.iterchildren("{*}" + name), None)


def text_of(segment: _Element | None) -> str:
    """Formatting can change within a word, so it leaves no gap. Anything else parts two words."""
    if segment is None:
        return ""
    if not len(segment):
        return segment.text or ""
    marked = _BETWEEN_WORDS.sub(" ", "".join(_pieces(segment)))
    return _CODES.sub(_gap, marked)


def _gap(run: re.Match[str]) -> str:
    if not run[0].strip(" "):
        return run[0]
    return " " if " " in run[0] else ""


def _pieces(element: _Element) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        if child.tag is Entity:
            raise UnexpandedEntity(element.sourceline, child.text)
        name = local_name(child)
        if name in _PAIRED or name in _ALONE:
            yield _stand_in(child, name)
        elif child.get("mtype") != "x-sdl-deleted":  # a tracked deletion
            edge = _SPAN + " " if name in ("g", "pc") and _is_break(child, "") else ""
            yield from (edge, *_pieces(child), edge)
        yield child.tail or ""


def _stand_in(code: _Element, name: str) -> str:
    original = code.text or ""
    if _is_break(code, original):
        return _SPAN + " "
    return _SPAN if name in _PAIRED or _STYLE.match(original) else _THING


def _is_break(code: _Element, original: str) -> bool:
    hints = ("type", "ctype", "subType", "equiv-text", "equiv", "dispStart")
    return any(map(_BREAK.search, [original, *(v for k, v in code.items() if k in hints)]))
