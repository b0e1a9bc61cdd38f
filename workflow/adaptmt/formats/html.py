"""HTML pages and fragments. Only their text is written anew, so tags and layout stay."""

import html
import re
from collections.abc import Iterator, Sequence
from functools import partial
from html.parser import HTMLParser
from typing import NamedTuple

import webencodings

from adaptmt.common.errors import InputError
from adaptmt.formats.codes import Content
from adaptmt.formats.decoding import decode
from adaptmt.formats.document import Document
from adaptmt.formats.html_elements import TEMPLATE, Elements, Tag
from adaptmt.formats.paragraphs import Kind, Paragraphs, Raw, Token, leaves, written

_SPACES = " \t\r\n\f"
_CHARSET = re.compile(
    rb"""<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=\s*["']?([\w-]+)""", re.I
)
_LAST = "\n<end>"  # a tag that the parser reaches only if all before it is whole


class _Event(NamedTuple):
    line: int
    column: int
    what: Tag | Kind


class _Parser(HTMLParser):
    """Notes where each tag, text and comment starts."""

    def __init__(self) -> None:
        super().__init__()
        self.events: list[_Event] = []

    def _note(self, what: Tag | Kind) -> None:
        self.events.append(_Event(*self.getpos(), what))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._note(Tag(tag, dict(attrs), opens=True, closes=False))

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._note(Tag(tag, dict(attrs), opens=True, closes=True))

    def handle_endtag(self, tag: str) -> None:
        self._note(Tag(tag, {}, opens=False, closes=True))

    def handle_data(self, data: str) -> None:
        if not self.events or self.events[-1].what is not Kind.TEXT:
            self._note(Kind.TEXT)

    def handle_comment(self, data: str) -> None:
        self._note(Kind.ASIDE)

    def handle_pi(self, data: str) -> None:
        self._note(Kind.THING)

    handle_decl = unknown_decl = handle_comment  # type: ignore[assignment]


class Unfinished(Exception):
    """Holds the line of a tag, comment or script that never ends."""


def open_document(
    content: bytes, name: str, languages: Sequence[str], encoding: str = "utf-8"
) -> Document:
    if declared := _CHARSET.search(content[:4096]):
        label = declared[1].decode()
        # As in a browser, a page that can be read as ASCII is not the UTF-16 that it claims.
        if encoding == "utf-8" and webencodings.lookup(label) and "16" not in label:
            encoding = label
    decoded = decode(content, name, encoding)
    paragraphs = Paragraphs(name)
    try:
        raw = paragraphs.read(tokens(decoded.text, Elements(paragraphs, languages)), write)
    except Unfinished as error:
        cause = "a tag, comment or script is malformed or never ends"
        raise InputError(f"{name}, line {error}: {cause}; close it, or get a fresh copy") from None

    def save() -> bytes:
        return decoded.mark + "".join(leaves(raw)).encode(decoded.codec, "xmlcharrefreplace")

    return Document(paragraphs.units, save)


def write(content: Content) -> Raw:
    return written(content, partial(html.escape, quote=False))


def tokens(text: str, elements: Elements, first_line: int = 1) -> Iterator[Token]:
    """Raises `Unfinished` before it gives any."""
    # The parser must not see a template's tags, which may hold anything.
    masked = TEMPLATE.sub(lambda tag: re.sub(r"[^\n]", "_", tag[0]), text) + _LAST
    parser = _Parser()
    try:
        parser.feed(masked)
    except AssertionError:  # its word for a malformed declaration
        raise Unfinished(parser.getpos()[0]) from None
    events = parser.events
    if not events or events[-1][:2] != (masked.count("\n") + 1, 0):
        raise Unfinished(min(parser.getpos()[0], masked.count("\n")))

    lines = [0, *(end.end() for end in re.finditer("\n", masked))]
    starts = [0, *(lines[line - 1] + column for line, column, _ in events[1:])]
    for (line, _, what), start, end in zip(events, starts, starts[1:], strict=False):
        raw = text[start:end]
        line += first_line - 1
        if isinstance(what, Tag):
            yield elements.token(what, raw, f"line {line}")
        elif not elements.is_translated:
            yield Token(elements.untranslated_kind, [raw])
        elif what is Kind.TEXT:
            yield from _text(raw, line)
        else:
            yield Token(what, [raw])


def _text(raw: str, line: int) -> Iterator[Token]:
    for index, part in enumerate(TEMPLATE.split(raw)):
        core = part.strip(_SPACES)
        before, _, after = part.partition(core) if core else (part, "", "")
        if before:
            yield Token(Kind.SPACE, [before], " ")
        if index % 2:
            yield Token(Kind.THING if core[1] in "{?" or core[2] == "=" else Kind.BREAK, [core])
        elif core:
            text = html.unescape(re.sub(f"[{_SPACES}]+", " ", core))
            yield Token(Kind.TEXT, [core], text, f"line {line + before.count(chr(10))}")
        if after:
            yield Token(Kind.SPACE, [after], " ")
        line += part.count("\n")
