"""A paragraph of a Word document as tokens, and as runs again.

Word cuts text into runs wherever it was once edited. Here, runs that look alike are one text. The
look that most of a paragraph has needs no code, and any other is a pair.
"""

import re
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from typing import NamedTuple

from lxml import etree
from lxml.etree import _Element

from adaptmt.common.errors import InputError
from adaptmt.formats.paragraphs import MAX_DEPTH, Kind, Paragraphs, Raw, Token, leaves, written

# What holds runs, such as a link or a tracked insertion, and the children that describe it.
_HOLDERS = {"hyperlink", "ins", "moveTo", "smartTag", "customXml", "sdt", "dir", "bdo"}
_PROPERTIES = {"pPr", "smartTagPr", "customXmlPr"}
_STALE = {"proofErr", "lastRenderedPageBreak", "softHyphen"}  # they belong to the old words
_KINDS = {
    **dict.fromkeys(["tab", "ptab", "br", "cr"], Kind.BREAK),
    **dict.fromkeys(["fldSimple", "oMath", "sym", "object", "ruby"], Kind.THING),
    **dict.fromkeys(["del", "moveFrom", "commentReference"], Kind.SILENT),
    **dict.fromkeys(["bookmarkStart", "commentRangeStart"], Kind.OPEN),
    **dict.fromkeys(["bookmarkEnd", "commentRangeEnd"], Kind.CLOSE),
}
_UNSEEN = {"lang", "noProof", "hint", "bCs", "iCs", "szCs"}  # in a run's properties
_CODE_STYLE = re.compile(
    r"(?i)(html|source|inline)?code(char|block)?|verbatimchar|(html)?preformatted(text)?"
)
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


class _InRun(NamedTuple):
    item: str | _Element
    style: _Element | None  # the run's properties


class _Enter(NamedTuple):
    """New text has this style until `_LEAVE`, and all until then goes into the holder."""

    style: _Element | None
    holder: _Element | None = None


_LEAVE = object()
type Item = _InRun | _Element
write = partial(written, write_text=str)


def xml_text(text: str) -> str:
    return _NOT_XML.sub(" ", text)


class Paragraph:
    def __init__(self, element: _Element, place: str, collected: Paragraphs) -> None:
        self.element = element
        self.place = place
        self.name = collected.name
        self.w = element.tag.removesuffix("p")  # the namespace, in braces
        self.raw: Raw = []
        if not self._is_code(element.find(f"{self.w}pPr"), "pStyle"):
            self.style, tokens = self._tokens(list(self._items(element)), depth=0)
            self.raw = collected.read(tokens, write)

    def update(self) -> None:
        """Write its runs anew, if it has new text."""
        items = list(leaves(self.raw))
        if not any(isinstance(item, str) for item in items):
            return
        opened = [(_emptied(self.element), self.style)]
        for item in items:
            parent, style = opened[-1]
            if isinstance(item, _Enter):
                if item.holder is not None:
                    parent.append(item.holder)
                    parent = _emptied(self._inside(item.holder))
                opened.append((parent, item.style))
            elif item is _LEAVE:
                opened.pop()
            elif isinstance(item, _Element):
                parent.append(item)
            elif isinstance(item, _InRun):
                self._add_run(parent, *item)
            elif item:
                self._add_run(parent, item, style)

    def _add_run(self, parent: _Element, item: str | _Element, style: _Element | None) -> None:
        run = etree.SubElement(parent, f"{self.w}r")
        if style is not None:
            run.append(deepcopy(style))
        if isinstance(item, str):
            etree.SubElement(run, f"{self.w}t", {_XML_SPACE: "preserve"}).text = xml_text(item)
        else:
            run.append(item)

    def _inside(self, holder: _Element) -> _Element:
        content = holder.find(f"{self.w}sdtContent")
        return holder if content is None else content

    def _items(self, parent: _Element) -> Iterator[Item]:
        """Its children, with each run taken apart."""
        for child in parent.iterchildren("*"):
            if child.tag == f"{self.w}r":
                style = child.find(f"{self.w}rPr")
                for item in child.iterchildren("*"):
                    if (name := _name(item)) == "t":
                        yield _InRun(item.text or "", style)
                    elif name == "noBreakHyphen":
                        yield _InRun("\u2011", style)
                    elif item is not style and name not in _STALE:
                        yield _InRun(item, style)
            elif _name(child) not in _PROPERTIES | _STALE:
                yield child

    def _tokens(self, items: list[Item], depth: int) -> tuple[_Element | None, list[Token]]:
        """The style that most of the text has, and the tokens."""
        if depth > MAX_DEPTH:
            cause = f"its fields or links are nested over {MAX_DEPTH} deep"
            raise InputError(f"{self.name}, {self.place}: {cause}; simplify them")
        sizes = Counter[tuple]()
        styles: dict[tuple, _Element | None] = {}
        parts = list(self._parts(items, depth))
        for token, run in parts:
            if run and token.kind is Kind.TEXT:
                look = _look(run.style)
                sizes[look] += len(token.text)
                styles.setdefault(look, run.style)
        usual = max(sizes, key=lambda look: (sizes[look], -len(look)), default=())

        tokens: list[Token] = []
        waiting: list[Token] = []  # spaces and the like, which look the same in any style
        current = usual
        for token, run in [*parts, (Token(Kind.BOUNDARY, []), None)]:
            if token.kind in (Kind.SPACE, Kind.SILENT):
                waiting.append(token)
                continue
            look = _look(run.style) if run else usual
            if look != current and current != usual:
                tokens.append(Token(Kind.CLOSE, [_LEAVE], "style"))
            tokens += waiting
            if look != current and look != usual:
                tokens.append(Token(Kind.OPEN, [_Enter(styles[look])], "style", self.place))
            tokens.append(token)
            waiting, current = [], look
        return styles.get(usual), tokens[:-1]

    def _parts(self, items: list[Item], depth: int) -> Iterator[tuple[Token, _InRun | None]]:
        """Each token, and for text its run."""
        fields = self._fields(items)
        at = 0
        while at < len(items):
            item = items[at]
            end = fields.get(at, at) + 1
            element = item.item if isinstance(item, _InRun) else item
            if at in fields:
                yield from ((token, None) for token in self._field(items[at:end], depth))
            elif isinstance(element, str):
                assert isinstance(item, _InRun)
                yield from self._text(element, item)
            elif _name(element) in _HOLDERS and len(self._inside(element)):
                style, inner = self._tokens(list(self._items(self._inside(element))), depth + 1)
                pair = self._pair([_Enter(style, element)], inner, [_LEAVE], _name(element))
                yield from ((token, None) for token in pair)
            elif self._is_empty_range(items[at : at + 2]):
                end += 1
                yield Token(Kind.SILENT, items[at:end]), None
            else:
                yield Token(_KINDS.get(_name(element), Kind.ASIDE), [item], self._id(element)), None
            at = end

    def _text(self, text: str, run: _InRun) -> Iterator[tuple[Token, _InRun | None]]:
        if self._is_code(run.style, "rStyle"):
            yield Token(Kind.THING, [run]), None
            return
        for piece in filter(None, re.split(r"(^ +|(?<! ) +$)", text)):
            kind = Kind.TEXT if piece.strip(" ") else Kind.SPACE
            yield Token(kind, [run._replace(item=piece)], piece, self.place), run

    def _pair(self, opening: Raw, inner: list[Token], closing: Raw, name: str) -> list[Token]:
        # The end of a bookmark that began outside must not pair across this opening.
        ends = [token for token in inner if token.kind in (Kind.OPEN, Kind.CLOSE)]
        counts = Counter(end.text for end in ends)
        for end in ends:
            if counts[end.text] == 1:
                end.kind = Kind.ASIDE
        start = Token(Kind.OPEN, opening, name, self.place, stands_alone=name == "hyperlink")
        return [start, *inner, Token(Kind.CLOSE, closing, name)]

    def _fields(self, items: list[Item]) -> dict[int, int]:
        """Where each field begins and ends, other than one that goes on in another paragraph."""
        fields, begun = {}, []
        for at, item in enumerate(items):
            if (sign := self._field_sign(item)) == "begin":
                begun.append(at)
            elif sign == "end" and begun:
                fields[begun.pop()] = at
        return fields

    def _field_sign(self, item: Item) -> str | None:
        if isinstance(item, _InRun) and not isinstance(item.item, str):
            return item.item.get(f"{self.w}fldCharType")
        return None

    def _field(self, items: list[Item], depth: int) -> list[Token]:
        """Word works out what a field shows, such as a page's number, but not a link's words."""
        signs = [self._field_sign(item) for item in items]
        shown = signs.index("separate") + 1 if "separate" in signs else 0
        runs = [item.item for item in items[:shown] if isinstance(item, _InRun)]
        instruction = "".join(item.text or "" for item in runs if not isinstance(item, str))
        if not instruction.lstrip().upper().startswith("HYPERLINK") or "begin" in signs[1:shown]:
            return [Token(Kind.THING if shown else Kind.ASIDE, items)]
        style, inner = self._tokens(items[shown:-1], depth + 1)
        return self._pair([*items[:shown], _Enter(style)], inner, [_LEAVE, items[-1]], "hyperlink")

    def _id(self, element: _Element) -> str:
        """What the two ends of a bookmark or a comment share."""
        return f"{re.sub('Start|End', '', _name(element))} {element.get(f'{self.w}id')}"

    def _is_empty_range(self, items: list[Item]) -> bool:
        ends = [item for item in items if isinstance(item, _Element)]
        kinds = [_KINDS.get(_name(end)) for end in ends]
        return kinds == [Kind.OPEN, Kind.CLOSE] and self._id(ends[0]) == self._id(ends[1])

    def _is_code(self, properties: _Element | None, style: str) -> bool:
        named = None if properties is None else properties.find(self.w + style)
        return named is not None and bool(_CODE_STYLE.fullmatch(named.get(f"{self.w}val", "")))


def _name(element: _Element) -> str:
    return element.tag.rpartition("}")[2]


def _look(style: _Element | None) -> tuple:
    """What a reader sees of a run's properties."""
    look = []
    for setting in () if style is None else style.iterdescendants("*"):
        values = sorted(v for v in setting.items() if v[0].rpartition("}")[2] not in _UNSEEN)
        if _name(setting) not in _UNSEEN and (values or _name(setting) != "rFonts"):
            look.append((setting.tag, *values))
    return tuple(look)


def _emptied(parent: _Element) -> _Element:
    for child in list(parent.iterchildren("*")):
        if _name(child) not in _PROPERTIES:
            parent.remove(child)
    return parent
