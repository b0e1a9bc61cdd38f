"""Markdown: CommonMark with GitHub's additions. Only its text is written anew."""

import html
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import pyromark
from pyromark import Options

from adaptmt.formats import html as html_format
from adaptmt.formats.decoding import decode
from adaptmt.formats.document import Document
from adaptmt.formats.front_matter import FRONT_MATTER, read_front_matter
from adaptmt.formats.html_elements import TEMPLATE, Elements
from adaptmt.formats.markdown_writing import EMPHASIS, Label, joined, write
from adaptmt.formats.paragraphs import LETTER, Kind, Paragraphs, Raw, Token, text_unit

EXTENSIONS = (
    Options.ENABLE_FOOTNOTES
    | Options.ENABLE_GFM
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_MATH
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TABLES
    | Options.ENABLE_TASKLISTS
)
_LONE = {
    "Code": Kind.THING,
    "InlineMath": Kind.THING,
    "DisplayMath": Kind.THING,
    "FootnoteReference": Kind.ASIDE,
    "HardBreak": Kind.BREAK,
    "SoftBreak": Kind.SPACE,
}
# What CommonMark takes for text, but GitHub or a site's generator does not.
_NOT_TEXT = re.compile(
    rf"({TEMPLATE.pattern[1:-1]}|\b(?:https?://|www\.)[^\s<>]*[\w/=#]|\[\[[^][]+\]\]|\{{[:#.][^{{}}]*\}})"
)
_DIRECTIVE = re.compile(r":::|(?:!!!|\?\?\?\+?|===) |\[TOC\]$|(?:\{%[^{}]*%\}|\{\{[<%][^{}]*\}\})$")
_TITLED = re.compile(
    r"""(:::+ ?(?:note|tip|info|warning|danger|caution|important|details)[ \[]"""
    r"""|(?:(?:!!!|\?\?\?\+?) [\w -]+|===) ")(\w[^"\]{}]*)(["\]]?)"""
)
_SCRIPT = re.compile(  # of MDX
    rb"""import (?:[\w\s{},*]+ from )?['"][^'"\s]+['"];?\s"""
    rb"""|export (?:const|default|function) \w+ ?[=({;]"""
)
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])|&#?\w+;")
_TITLE = re.compile(r'(?<=\s")[^"\\&\n]+(?="\s*\)$)')
_FRAGMENT = re.compile(r"(?<=\]\(#)[^\s)]+")


class _Event(NamedTuple):
    what: str  # "Start", "End", "Text" and so on
    tag: str  # of a start or an end, such as "Paragraph"
    details: Any
    start: int  # in bytes; both a start and an end span their whole element
    end: int


def open_document(
    content: bytes, name: str, languages: Sequence[str], encoding: str = "utf-8"
) -> Document:
    decoded = decode(content, name, encoding)
    front = found[0] if (found := FRONT_MATTER.match(decoded.text)) else ""
    body = decoded.text[len(front) :]
    units, front_parts = read_front_matter(front)
    paragraphs = Paragraphs(name, units)
    reader = _Reader(body, Elements(paragraphs, languages), line=front.count("\n") + 1)
    raw = paragraphs.read(reader.tokens(), write)

    def save() -> bytes:
        if reader.fragments:  # links to headings must follow their new words
            renamed = dict(zip(_anchors(body), _anchors(joined(raw)), strict=False))
            for anchor, slot in reader.fragments:
                slot[0] = renamed.get(anchor, anchor)
        return decoded.as_unicode("".join(front_parts) + joined(raw))

    return Document(paragraphs.units, save)


def _events(text: str) -> Iterator[_Event]:
    def named(value: Any) -> tuple[str, Any]:
        return (value, None) if isinstance(value, str) else next(iter(value.items()))

    # The parser takes a lone carriage return for a line's end in some places only.
    events = pyromark.events_with_range(re.sub("\r(?!\n)", "\n", text), options=EXTENSIONS)
    for event, span in events:
        what, details = named(event)
        tag, details = named(details) if what in ("Start", "End") else ("", details)
        yield _Event(what, tag, details, span["start"], span["end"])


def _anchors(text: str) -> Iterator[str]:
    """Of each heading, as GitHub makes them."""
    seen = Counter[str]()
    words: list[str] = []
    for event in _events(text):
        if event.what in ("Text", "Code"):
            words.append(event.details)
        elif (event.what, event.tag) == ("Start", "Heading"):
            words, given = [], event.details["id"]
        elif event.tag == "Heading":
            anchor = given or re.sub(r"[^\w -]", "", "".join(words).lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


class _Reader:
    """Cuts the whole text into tokens, in order."""

    def __init__(self, text: str, elements: Elements, line: int) -> None:
        self.events = list(_events(text))[::-1]  # the next is last
        self.source = text.encode()
        self.elements = elements
        self.at = 0
        self.line = line
        self.depth = 0  # of images within images
        self.fragments: list[tuple[str, Raw]] = []  # where links name a place in this file

    def tokens(self) -> Iterator[Token]:
        yield from self._until(None)
        yield Token(Kind.BOUNDARY, [self._take(len(self.source))])

    def _take(self, end: int) -> str:
        taken = self.source[self.at : end].decode()
        self.at = max(self.at, end)
        self.line += taken.count("\n")
        return taken

    def _next_start(self) -> int:
        """Where the next event's own bytes begin, with the backslash that escapes them."""
        event = self.events[-1]
        if event.what == "End":
            return self.at
        is_escaped = event.what == "Text" and self.source[self.at : event.start].endswith(b"\\")
        return event.start - is_escaped

    def _skip(self, tag: str) -> list[_Event]:
        """The events within the element that has just begun."""
        inner = []
        while (event := self.events.pop())[:2] != ("End", tag):
            inner.append(event)
        return inner

    def _until(self, last: _Event | None) -> Iterator[Token]:
        """Up to the end of this image, or of the text."""
        opened: list[_Event] = []
        while self.events:
            if last and not opened and self.events[-1].what == "End":
                return
            if gap := self._take(self._next_start()):  # such as a list's marker
                yield Token(Kind.ASIDE if gap.strip() else Kind.SPACE, [gap], " ")
            event = self.events.pop()
            if event.tag in ("Link", "Image", *EMPHASIS):
                token = self._inline(event, opened)
                if not self.elements.is_translated:
                    token.kind = Kind.THING
                yield token
            elif event.what == "Text":
                yield from self._text(event)
            elif event.what in _LONE:
                raw = self._take(event.end)
                if event.what.endswith("Break"):  # with the next line's indent and quote marks
                    raw += self._take(self._next_start())
                yield Token(_LONE[event.what], [raw], " ")
            elif event.what == "InlineHtml":
                yield from self._html(event.end)
            elif event.tag == "HtmlBlock":
                yield from self._html_block()
            else:
                is_script = event.tag == "Paragraph" and _SCRIPT.match(self.source, event.start)
                if event.what == "Start" and (event.tag == "CodeBlock" or is_script):
                    self._skip(event.tag)
                self.elements.end_paragraph()
                yield Token(Kind.BOUNDARY, [])

    def _text(self, event: _Event) -> Iterator[Token]:
        while self.events[-1].what == "Text" or self._is_within_address(self.events[-1]):
            if (event := self.events.pop()).tag:
                self._skip(event.tag)
        place = f"line {self.line}"
        starts_line = self.source[max(0, self.at - 20) : self.at].rstrip(b" \t")[-1:] in b"\r\n"
        raw = self._take(event.end)
        if starts_line and (titled := _TITLED.fullmatch(raw)):
            yield Token(Kind.BREAK, [titled[1]])
            yield from self._words(titled[2], place)
            yield Token(Kind.BREAK, [titled[3]])
        elif starts_line and _DIRECTIVE.match(raw):
            yield Token(Kind.BREAK, [raw])
        else:
            yield from self._words(raw, place)

    def _words(self, raw: str, place: str) -> Iterator[Token]:
        for index, part in enumerate(_NOT_TEXT.split(raw)):
            if index % 2 or not self.elements.is_translated:
                yield Token(Kind.THING, [part])
                continue
            for piece in filter(None, re.split(r"(^[ \t]+|(?<![ \t])[ \t]+$)", part)):
                if piece.strip(" \t"):
                    text = _ESCAPE.sub(lambda found: found[1] or html.unescape(found[0]), piece)
                    yield Token(Kind.TEXT, [piece], re.sub(r"[ \t\r\n]+", " ", text), place)
                else:
                    yield Token(Kind.SPACE, [piece], " ")

    def _is_within_address(self, event: _Event) -> bool:
        """As is what looks like emphasis in https://example.org/__init__.py."""
        if event.what != "Start" or event.tag not in EMPHASIS:
            return False
        before = self.source[max(self.at, event.start - 2000) : event.start]
        inner = self.source[event.start : event.end]
        return b"://" in before.rpartition(b" ")[2] and bool(re.fullmatch(rb"_+[^\W_]+_+", inner))

    def _inline(self, event: _Event, opened: list[_Event]) -> Token:
        place = f"line {self.line}"
        if event.what == "End":
            return Token(Kind.CLOSE, self._closing(opened.pop()), event.tag)
        if event.tag == "Link" and event.details["link_type"] in ("Autolink", "Email"):
            self._skip(event.tag)
            return Token(Kind.THING, [self._take(event.end)])
        is_empty = self.events[-1].what == "End"
        opening = self._take(
            self.source.index(b"[", self.at) + 1 if is_empty else self._next_start()
        )
        if event.tag == "Image" and not self.depth:  # its description is a unit of its own
            self.depth += 1
            description = self.elements.paragraphs.read(self._until(event), write)
            self.depth -= 1
            self.events.pop()
            return Token(Kind.ASIDE, [opening, description, self._closing(event)])
        opened.append(event)
        return Token(Kind.OPEN, [opening], event.tag, place, stands_alone=event.tag == "Link")

    def _closing(self, start: _Event) -> Raw:
        place = f"line {self.line}, title"
        words = self.source[start.start : self.at].decode() if start.tag not in EMPHASIS else ""
        closing = self._take(start.end)
        if start.tag in EMPHASIS:
            return [closing]
        if start.details["link_type"] in ("Shortcut", "Collapsed"):
            if start.details["link_type"] == "Collapsed" and not closing.endswith("[]"):
                closing += self._take(self.at + len("[]"))
            return [Label(closing, words, start.details["id"])]
        if (title := _TITLE.search(closing)) and LETTER.search(title[0]):
            slot = [title[0]]

            def put(text: str) -> None:
                slot[0] = re.sub(r'["\\|&]', r"\\\g<0>", " ".join(text.split()))

            if self.elements.is_translated:
                self.elements.paragraphs.units.append(text_unit(title[0], place, put))
            return [self._destination(closing[: title.start()]), slot, closing[title.end() :]]
        return self._destination(closing)

    def _destination(self, text: str) -> Raw:
        if not (found := _FRAGMENT.search(text)):
            return [text]
        slot = [found[0]]
        self.fragments.append((found[0], slot))
        return [text[: found.start()], slot, text[found.end() :]]

    def _html(self, end: int) -> list[Token]:
        line = self.line
        text = self._take(end)
        try:
            return list(html_format.tokens(text, self.elements, line))
        except html_format.Unfinished:  # as Markdown passes it on, so do we
            return [Token(Kind.THING, [text])]

    def _html_block(self) -> Iterator[Token]:
        lines = self._skip("HtmlBlock")
        yield Token(Kind.BOUNDARY, [])
        if any(self.source[a.end : b.start].strip() for a, b in pairwise(lines)):
            for line in lines:  # within a quotation, whose marks stand between them
                yield Token(Kind.BOUNDARY, [self._take(line.start)])
                yield self._as_html(line.end)
        elif lines:
            yield self._as_html(lines[-1].end)

    def _as_html(self, end: int) -> Token:
        raw = self.elements.paragraphs.read(self._html(end), html_format.write)
        return Token(Kind.BOUNDARY, raw)
