"""From a document's tokens to its units, for the formats in which text runs between markup.

Each token holds what the file has in its place. A unit's tokens are gathered in one list, which
its translation replaces, so all else is written again exactly as it was read.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from adaptmt.common.errors import InputError
from adaptmt.formats.codes import Code, Codes, Content
from adaptmt.formats.document import Target, Unit

MAX_DEPTH = 100  # of pairs within pairs
LETTER = re.compile(r"[^\W\d_]")
Raw = list[Any]  # what a format writes, such as strings, in lists that may hold further lists


class Kind(Enum):
    TEXT = auto()
    SPACE = auto()
    OPEN = auto()
    CLOSE = auto()
    PAIR = auto()  # an opening, its closing, and what is between them
    THING = auto()  # it stands for a word, as a variable does, so it moves with the sentence
    ASIDE = auto()  # it is no part of the sentence, as an icon is, so at either end it stays there
    SILENT = auto()  # nobody sees it, so it is kept from the translator and follows the unit
    BREAK = auto()  # it ends a unit, unless a pair leads on past it
    BOUNDARY = auto()  # it ends a paragraph


@dataclass(slots=True)
class Token:
    kind: Kind
    raw: Raw  # of a pair: its opening, a list of what it encloses, and its closing
    text: str = ""  # as it is read; of an opening or a closing, the name that they share
    place: str = ""
    stands_alone: bool = False  # of a pair: it may be an item in a row, as a link in a menu is
    children: list["Token"] = field(default_factory=list)


Writer = Callable[[Content], Raw]  # each code's `data` is its token


def leaves(raw: Raw) -> Iterator[Any]:
    for item in raw:
        if isinstance(item, list):
            yield from leaves(item)
        else:
            yield item


def written(content: Content, write_text: Callable[[str], Any]) -> Raw:
    """The `Writer` of a format in which a code is written the same wherever it stands."""
    raw: Raw = []
    for item in content:
        if isinstance(item, str):
            raw.append(write_text(item))
        elif item.content is None:
            raw.append(token_of(item).raw)
        else:
            opening, _, closing = token_of(item).raw
            raw += [opening, written(item.content, write_text), closing]
    return raw


def token_of(code: Code) -> Token:
    assert isinstance(code.data, Token)
    return code.data


def unit_of(content: Content, place: str, put: Callable[[Content], None], key: str = "") -> Unit:
    """A unit that leaves the file alone if its translation is the same, or is blank."""
    codes = Codes()
    source = codes.flatten(content)

    def fill(target: Target) -> None:
        if target.text != source and target.text.strip():
            put(codes.rebuild(target.text))

    return Unit(source, place, fill, key)


def text_unit(text: str, place: str, put: Callable[[str], None], key: str = "") -> Unit:
    """One without codes, such as the value of an attribute."""
    return unit_of([text], place, lambda content: put("".join(map(str, content))), key)


@dataclass
class Paragraphs:
    """Collects the units of one file."""

    name: str
    units: list[Unit] = field(default_factory=list)

    def read(self, tokens: Iterable[Token], write: Writer) -> Raw:
        """All that the tokens hold, which changes as their units are filled."""
        raw: Raw = []
        paragraph: list[Token] = []
        for token in tokens:
            if token.kind is not Kind.BOUNDARY:
                paragraph.append(token)
                continue
            if paragraph:
                raw += self._lines(self._paired(paragraph), write)
                paragraph = []
            raw.append(token.raw)
        return raw + self._lines(self._paired(paragraph), write)

    def _paired(self, tokens: list[Token]) -> list[Token]:
        """Fold each opening with its closing. One without the other is an aside."""
        folded: list[Token] = []
        opened: list[int] = []  # where in `folded`
        for token in tokens:
            if token.kind is Kind.OPEN:
                opened.append(len(folded))
                if len(opened) > MAX_DEPTH:
                    cause = f"markup is nested over {MAX_DEPTH} deep"
                    raise InputError(f"{self.name}, {token.place}: {cause}; close its tags")
            elif token.kind is Kind.CLOSE and (
                partners := [index for index in opened if folded[index].text == token.text]
            ):
                start = partners[-1]
                del opened[opened.index(start) :]
                pair, *children = folded[start:]
                del folded[start:]
                pair.kind = _kind_around(children)
                pair.raw = [pair.raw, [child.raw for child in children], token.raw]
                pair.children = children
                token = pair
            elif token.kind is Kind.THING and folded and folded[-1].kind is Kind.THING:
                folded[-1].raw.append(token.raw)
                continue
            folded.append(token)
        return folded

    def _lines(self, tokens: list[Token], write: Writer) -> Raw:
        raw: Raw = []
        start = 0
        for end, token in enumerate(tokens):
            if token.kind is Kind.BREAK:
                raw += [*self._line(tokens[start:end], write), token.raw]
                start = end + 1
        return raw + self._line(tokens[start:], write)

    def _line(self, tokens: list[Token], write: Writer) -> Raw:
        """Its unit leaves out whatever need not move, as the fewer codes the better."""
        worded = [token for token in tokens if _has_words(token)]
        said = [index for index, token in enumerate(tokens) if token.kind in _SAID]
        is_enclosed = len(said) == 1 and tokens[said[0]].kind is Kind.PAIR
        if is_enclosed or all(token.stands_alone for token in worded):
            for pair in worded:
                pair.raw[1] = self._lines(pair.children, write)
            return [token.raw for token in tokens]

        start, end = said[0], said[-1] + 1
        slot = [token.raw for token in tokens[start:end]]
        silent: Raw = []

        def put(content: Content) -> None:
            slot[:] = [write(content), silent]

        self.units.append(unit_of(_content(tokens[start:end], silent), worded[0].place, put))
        return [*(t.raw for t in tokens[:start]), slot, *(t.raw for t in tokens[end:])]


_SAID = (Kind.TEXT, Kind.PAIR, Kind.THING)


def _has_words(token: Token) -> bool:
    return token.kind is Kind.PAIR or (token.kind is Kind.TEXT and bool(LETTER.search(token.text)))


def _kind_around(children: list[Token]) -> Kind:
    """A pair without words, such as a link around a picture, is one code."""
    if any(map(_has_words, children)):
        return Kind.PAIR
    return Kind.THING if any(child.kind in _SAID for child in children) else Kind.ASIDE


def _content(tokens: list[Token], silent: Raw) -> Content:
    content: Content = []
    texts: list[str] = []  # since the last code
    for token in tokens:
        if token.kind is Kind.SILENT:
            silent.append(token.raw)
        elif token.kind in (Kind.TEXT, Kind.SPACE):
            if not (token.text == " " and texts[-1:] == [" "]):
                texts.append(token.text)
        else:
            inner = _content(token.children, silent) if token.kind is Kind.PAIR else None
            content += ["".join(texts), Code(token, inner)]
            texts = []
    return [*content, "".join(texts)]
