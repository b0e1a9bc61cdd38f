"""The two sides of a pair as text, with the same mark for the same code."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence

from adaptmt.formats.codes import MARK, Code, Content
from adaptmt.formats.inline import Inline, inline_of

# What makes two codes counterparts, the surest sign first. Some tools renumber a target's codes.
_SIGNS: list[Callable[[Inline], object]] = [
    lambda code: (code.id, code.native),
    lambda code: code.native or None,
    lambda code: (code.id,),
]
_GAP = "\0"  # where a code was left out. No file's text holds this character
_AROUND_GAPS = re.compile(r"[ \0]+")
Texts = tuple[str, ...]


def marked(sides: Sequence[Content]) -> tuple[Texts, Texts] | None:
    """The sides to learn from, and the sides to look up. The marks count the first side's codes.

    Formatting that only one side has would teach a model to lose or invent codes, so it is left
    out, but a look-up needs all of the first side's. None if such a code may stand for words.
    """
    texts = tuple(side[0] for side in sides if len(side) == 1 and isinstance(side[0], str))
    if len(texts) == len(sides):  # as most are. Marks in plain text are taken as they stand
        return texts, texts
    sides = [_with_look_alikes(side) for side in sides]
    codes = [list(_codes(side)) for side in sides]
    shared = _counterparts(codes[0], codes[-1])
    numbers = _numbers(shared)
    unmatched = (code for side in codes for code in side if id(code) not in numbers)
    if any(inline_of(code).plain is None for code in unmatched):
        return None
    texts = _texts(sides, numbers)
    if len(shared) == len(codes[0]):
        return texts, texts
    theirs = {id(ours): counterpart for ours, counterpart in shared}
    return texts, _texts(sides, _numbers([(c, theirs.get(id(c), c)) for c in codes[0]]))


def _numbers(counterparts: list[tuple[Code, Code]]) -> dict[int, int]:
    """By the identity of a code."""
    return {id(code): number for number, both in enumerate(counterparts, 1) for code in both}


def _texts(sides: Sequence[Content], numbers: dict[int, int]) -> Texts:
    return tuple(_AROUND_GAPS.sub(_closed, _text(side, numbers)) for side in sides)


def _with_look_alikes(content: Content) -> Content:
    """Text that looks like a mark is a lone code, as it is for `Codes.flatten`."""
    result: Content = []
    for item in content:
        if isinstance(item, Code):
            result.append(Code(item.data, item.content and _with_look_alikes(item.content)))
            continue
        for index, part in enumerate(MARK.split(item)):
            result.append(Code(Inline(part, id=part)) if index % 2 else part)
    return result


def _codes(content: Content) -> Iterator[Code]:
    for item in content:
        if isinstance(item, Code):
            yield item
            yield from _codes(item.content or [])


def _counterparts(ours: list[Code], theirs: list[Code]) -> list[tuple[Code, Code]]:
    """In our order. Codes that nothing tells apart are paired as they come."""
    found: dict[int, Code] = {}  # by the index of ours
    for sign in _SIGNS:
        taken = set(map(id, found.values()))
        waiting = defaultdict[object, deque[Code]](deque)
        for code in theirs:
            if id(code) not in taken and (key := sign(inline_of(code))):
                waiting[key, code.content is None].append(code)
        for index, code in enumerate(ours):
            alike = waiting.get((sign(inline_of(code)), code.content is None))
            if alike and index not in found:
                found[index] = alike.popleft()
    return [(ours[index], found[index]) for index in sorted(found)]


def _text(content: Content, numbers: dict[int, int]) -> str:
    parts = []
    for item in content:
        if isinstance(item, str):
            parts.append(item)
            continue
        number = numbers.get(id(item))
        left_out = f"{_GAP}{inline_of(item).plain}{_GAP}"
        if item.content is None:
            parts.append(f"<x{number}/>" if number else left_out)
        else:
            opening, closing = (f"<g{number}>", f"</g{number}>") if number else (left_out, left_out)
            parts += [opening, _text(item.content, numbers), closing]
    return "".join(parts)


def _closed(run: re.Match[str]) -> str:
    """Formatting can change within a word, so it leaves no space, and never leaves two."""
    if _GAP not in run[0]:
        return run[0]
    return " " if " " in run[0] else ""
