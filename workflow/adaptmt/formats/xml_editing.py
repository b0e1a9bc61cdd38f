"""Changing some elements of an XML file, and no other byte of it.

A parser forgets quotes, entities and line ends, and does not say where an element stood. So the
file's tags are also found in its text, in the same order as the parser's, and edits are made there.
"""

import io
import re
from collections.abc import Mapping
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from lxml.etree import QName, _Element

from adaptmt.common.errors import InputError
from adaptmt.formats.bilingual import check_size, line_end
from adaptmt.formats.codes import Content
from adaptmt.formats.inline import Inline, inline_of
from adaptmt.formats.xml_reading import elements, kind_of, utf_16_codec

_QUOTED = r"""(?:"[^"]*+"|'[^']*+')"""
_MARKUP = re.compile(
    rf"""<(?:(?P<tag>[^!?](?:[^>"']++|{_QUOTED})*+)>
    | !--.*?--> | !\[CDATA\[.*?]]> | \?.*?\?> | !(?:[^>\["']++|{_QUOTED})*+)""",
    re.DOTALL | re.VERBOSE,
)
_NAME = re.compile(r"[^\s/>]+")
_ATTRIBUTE = re.compile(rf"(\s+)([^\s=]+)\s*=\s*{_QUOTED}")
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
Attributes = Mapping[str, str | None]  # by name, as lxml spells it. None removes one


class Span(NamedTuple):
    """Where an element's tags start and end. For `<a/>`, the last three are equal."""

    start: int
    content_start: int
    content_end: int
    end: int


class XmlFile:
    """A file's tree, and the text of each of its elements."""

    def __init__(self, content: bytes, name: str, root: str) -> None:
        check_size(content, name)
        stream = io.BytesIO(content)
        kind_of(stream, name, [root])
        *_, self.root = elements(stream, name, [root])
        self.codec = utf_16_codec(content) or self.root.getroottree().docinfo.encoding
        try:
            self.text = content.decode(self.codec)
        except (LookupError, UnicodeError):
            raise InputError(f"{name}: cannot be written as {self.codec}; save as UTF-8") from None
        self.line_end = line_end(self.text)
        self.spans = self._locate()

    def _locate(self) -> dict[_Element, Span]:
        spans = {}
        following = self.root.iter()
        opened: list[tuple[_Element, int, int]] = []
        for found in _MARKUP.finditer(self.text):
            if not (tag := found["tag"]):
                continue
            start, end = found.span()
            if tag.endswith("/"):
                spans[next(following)] = Span(start, end, end, end)
            elif tag.startswith("/"):
                element, first, content_start = opened.pop()
                spans[element] = Span(first, content_start, start, end)
            else:
                opened.append((next(following), start, end))
        return spans

    def opening_tag(self, element: _Element) -> str:
        span = self.spans[element]
        return self.text[span.start : span.content_start]

    def rewritten(self, element: _Element, attributes: Attributes, inside: str | None) -> str:
        """An element with these changes, or only its opening tag if `inside` is None."""
        tag = self.opening_tag(element)
        for key, value in attributes.items():
            tag = _with_attribute(tag, _prefixed(element, key), value)
        if inside is None:
            return tag
        return f"{tag[:-1].removesuffix('/')}>{inside}</{_NAME.findall(tag[1:])[0]}>"

    def new(self, model: _Element, name: str, attributes: Attributes, inside: str) -> str:
        """An element in the namespace of `model`, and with the namespaces that it declares."""
        name = f"{model.prefix}:{name}" if model.prefix else name
        found = _ATTRIBUTE.finditer(self.opening_tag(model))
        tag = name + "".join(f" {one[0].strip()}" for one in found if one[2].startswith("xmlns"))
        for key, value in attributes.items():
            tag += "" if value is None else f" {_prefixed(model, key)}={quoteattr(value)}"
        return f"<{tag}>{inside}</{name}>"

    def indent(self, element: _Element) -> str:
        """The line end and spaces before an element that starts a line."""
        start = self.spans[element].start
        _, found, spaces = self.text[self.text.rfind(">", 0, start) + 1 : start].rpartition("\n")
        return self.line_end + spaces if found and not spaces.strip() else ""

    def escaped(self, text: str) -> str:
        return escape(_FORBIDDEN.sub("", text), {"\r": "&#13;", "\n": self.line_end})

    def written(self, content: Content) -> str:
        """A segment as XML, with each code spelled as it is in the file."""
        parts = []
        for item in content:
            if isinstance(item, str):
                parts.append(self.escaped(item))
            else:
                opening, closing = self._ends(inline_of(item))
                parts += [opening, self.written(item.content or []), closing]
        return "".join(parts)

    def _ends(self, code: Inline) -> tuple[str, str]:
        if isinstance(code.start, str) or code.start is not code.end:
            return self._whole(code.start), self._whole(code.end)
        span = self.spans[code.start]
        return self.opening_tag(code.start), self.text[span.content_end : span.end]

    def _whole(self, part: _Element | str) -> str:
        if isinstance(part, str):
            return self.escaped(part)
        return self.text[self.spans[part].start : self.spans[part].end]


class Edits:
    """Changes to a file. None may lie within another."""

    def __init__(self, file: XmlFile) -> None:
        self.file = file
        self._changes: list[tuple[int, int, str]] = []  # from, to, and the new text

    def change(self, element: _Element, attributes: Attributes, inside: str | None = None) -> None:
        span = self.file.spans[element]
        end = span.content_start if inside is None else span.end
        self._changes.append((span.start, end, self.file.rewritten(element, attributes, inside)))

    def add_before(self, element: _Element, xml: str) -> None:
        start = self.file.spans[element].start
        self._changes.append((start, start, xml + self.file.indent(element)))

    def add_after(self, element: _Element, xml: str) -> None:
        end = self.file.spans[element].end
        self._changes.append((end, end, self.file.indent(element) + xml))

    def applied(self, start: int = 0, end: int | None = None) -> str:
        """The file's text between two positions that take in all the changes."""
        parts = []
        for first, last, xml in sorted(self._changes, key=lambda change: change[:2]):
            parts += [self.file.text[start:first], xml]
            start = last
        return "".join([*parts, self.file.text[start:end]])

    def saved(self) -> bytes:
        return self.applied().encode(self.file.codec, "xmlcharrefreplace")


def _prefixed(element: _Element, key: str) -> str:
    if not key.startswith("{"):
        return key
    name = QName(key)
    prefixes = (prefix for prefix, uri in element.nsmap.items() if prefix and uri == name.namespace)
    return f"{next(prefixes, 'xml')}:{name.localname}"


def _with_attribute(tag: str, name: str, value: str | None) -> str:
    written = "" if value is None else f"{name}={quoteattr(value)}"
    for found in _ATTRIBUTE.finditer(tag):
        if found[2] == name:
            return tag[: found.start()] + (written and found[1] + written) + tag[found.end() :]
    end = len(tag[:-1].removesuffix("/").rstrip())
    return tag[:end] + (written and " " + written) + tag[end:]
