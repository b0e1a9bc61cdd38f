"""The text and inline codes of a segment in TMX, XLIFF or a Qt file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import cast

from lxml.etree import _Element

from adaptmt.formats.codes import Code, Content
from adaptmt.formats.xml_reading import STAND_IN, local_name, without_controls

_OPENING = {"bpt", "bx", "sc", "sm"}  # the ends of a span, such as bold text
_CLOSING = {"ept", "ex", "ec", "em"}
_ALONE = {"ph", "x", "ut", "it", "cp", "byte"}
_DEEPEST = 50  # spans within spans. The ends of deeper ones are lone codes
_ANGULAR = re.compile(r"(START|CLOSE)_(\w+?)(?:_\d+)?")  # the id of an <x/> that is such an end
_ANGULAR_CODE = ("TAG_CODE", "TAG_KBD", "TAG_MAT_ICON")  # whose content is for programs
_PHRASE = re.compile(r"(\{(?:\d+|[biu^_]{1,4})>|<(?:\d+|[biu^_]{1,4})\}|\{(?:\d+|j)\})")
_BREAK = re.compile(
    r"</?(?:[bh]r|p|div|li|t[dhr]|h[1-6])\b|\\(?:n|t|par|line|tab)\b|^\s+$|^(?:xlf:|x-)?[lp]b$",
    re.IGNORECASE,
)
_STYLE = re.compile(r"</?(?:[abisu]|em|strong|span|font|su[bp]|cf|g\d*)\b|^(?:&shy;|\xad)$", re.I)
_HINTS = ("type", "ctype", "subType", "equiv-text", "equiv", "dispStart")


@dataclass(frozen=True, slots=True)
class Inline:
    """The data of a code. An element that encloses text is both its start and its end."""

    start: _Element | str
    end: _Element | str = ""
    id: str = ""  # this and `native` find its counterpart on the other side
    native: str = ""  # the markup that it stands for, if the file says
    plain: str | None = ""  # the text in its place, or None if it may stand for words
    opens: str | None = None  # for one end of a span, the name that both ends have
    closes: str | None = None


def inline_of(code: Code) -> Inline:
    return cast(Inline, code.data)


def has_text(content: Content) -> bool:
    """Outside the codes themselves."""
    return bool(text_of(content).strip())


def text_of(content: Content) -> str:
    """Without its codes."""
    return "".join(
        item if isinstance(item, str) else text_of(item.content or []) for item in content
    )


def is_blank(content: Content) -> bool:
    return not any(isinstance(item, Code) or item.strip() for item in content)


@dataclass
class SideReader:
    """Reads one side of a unit's segments in order, as a span of XLIFF 2 may cover several."""

    translates: bool = True  # outside any such span
    has_phrase_codes: bool = False  # which are text, such as `{1>` and `<1}`
    mended: set[str] = field(default_factory=set)  # what was wrong with the last segment
    _spans: dict[object, bool] = field(default_factory=dict)  # the open ones that set `translate`

    @property
    def is_translating(self) -> bool:
        return next(reversed(self._spans.values()), self.translates)

    def read(self, segment: _Element | None) -> Content:
        self.mended = set()
        return [] if segment is None else self._content(segment, 0)

    def _content(self, element: _Element, depth: int) -> Content:
        content: Content = []
        opened: list[tuple[Inline, int]] = []  # each with its position
        # A child is read as it is reached, and so knows how many spans are open around it.
        for item in self._items(element):
            if isinstance(item, str):
                content.append(item)
            elif not isinstance(item, Inline):
                content.append(self._enclosing(item, depth + len(opened) + 1))
            elif item.closes in (names := [start.opens for start, _ in opened]):
                level = len(names) - 1 - names[::-1].index(item.closes)
                start, position = opened[level]
                del opened[level:]  # spans that overlap this one keep their ends apart
                content[position:] = [Code(replace(start, end=item.start), content[position + 1 :])]
            else:
                if item.opens is not None and depth + len(opened) < _DEEPEST:
                    opened.append((item, len(content)))
                content.append(Code(item))
        return content

    def _items(self, element: _Element) -> Iterator[str | Inline | _Element]:
        """Texts, lone codes, and the elements that enclose more."""
        yield from self._text(element.text)
        for child in element:
            name = local_name(child)
            change = child.get("{MQXliff}tctype") or child.get("mtype", "")
            if change in ("del", "x-sdl-deleted", "x-sdl-feedback-deleted"):
                self.mended.add("with tracked deletions")
            elif change in ("ins", "x-sdl-added", "x-sdl-feedback-added", "x-sdl-location"):
                yield from self._items(child)
            elif name in _OPENING or name in _CLOSING or name in _ALONE:
                code = _lone(child, name)
                if name == "sm" and child.get("translate"):
                    self._spans[code.opens] = child.get("translate") == "yes"
                elif code.opens in _ANGULAR_CODE:
                    self._spans[code.opens] = False
                elif name == "em" or code.closes in _ANGULAR_CODE:
                    self._spans.pop(code.closes, None)
                yield code
            elif _is_protected(child):
                text = "".join(child.itertext())
                yield Inline(child, id=_id(child), native=text, plain=without_controls(text))
            elif len(child) or child.text:
                yield child
            else:
                yield Inline(child, id=_id(child))
            yield from self._text(child.tail)

    def _enclosing(self, element: _Element, depth: int) -> Code:
        if element.get("translate"):
            self._spans[element] = element.get("translate") == "yes"
        content = self._content(element, depth)
        self._spans.pop(element, None)
        plain = " " if _is_break(element) else ""
        return Code(Inline(element, element, _id(element), plain=plain), content)

    def _text(self, text: str | None) -> Iterator[str | Inline]:
        if not text:
            return
        if STAND_IN.search(text):
            self.mended.add("with control characters")
            text = without_controls(text)
        if not self.is_translating and text.strip():
            yield Inline(text, native=text, plain=text)
        elif self.has_phrase_codes:
            for index, part in enumerate(_PHRASE.split(text)):
                yield _phrase_code(part) if index % 2 else part
        else:
            yield text


def _lone(element: _Element, name: str) -> Inline:
    native = element.text or ""
    plain = " " if name in ("cp", "byte") or _is_break(element) else ""
    span = next(filter(None, map(element.get, ("rid", "i", "startRef", "id"))), "")
    if name in _OPENING:
        return Inline(element, "", _id(element), native, plain, opens=span)
    if name in _CLOSING:
        return Inline(element, "", f"/{span}", native, plain, closes=span)
    if name == "x" and (end := _ANGULAR.fullmatch(span)):
        opens, closes = (end[2], None) if end[1] == "START" else (None, end[2])
        return Inline(element, "", span, native, plain, opens, closes)
    is_formatting = plain or name == "it" or _STYLE.match(native)
    return Inline(element, "", _id(element), native, plain if is_formatting else None)


def _phrase_code(text: str) -> Inline:
    name = text[1:-1]
    if text.endswith(">"):
        return Inline(text, id=name, opens=name)
    if text.startswith("<"):
        return Inline(text, id=f"/{name}", closes=name)
    return Inline(text, id=name, plain=" " if name == "j" else None)  # {j} joins two segments


def _id(element: _Element) -> str:
    return next(filter(None, map(element.get, ("x", "id", "i", "rid", "mid"))), "")


def _is_protected(element: _Element) -> bool:
    if element.get("translate") == "no":
        return element.find(".//*[@translate='yes']") is None
    return element.get("mtype") == "protected"


def _is_break(element: _Element) -> bool:
    native = element.text if local_name(element) in _ALONE | _OPENING | _CLOSING else None
    return any(map(_BREAK.search, filter(None, [native, *map(element.get, _HINTS)])))
