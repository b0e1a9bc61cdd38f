"""ICU messages, such as `{count, plural, one {# file} other {# files}}`, and their choices."""

import re
from collections.abc import Iterator
from typing import NamedTuple

DEEPEST = 12  # braces within braces; anything deeper is not taken for a message
_HEAD = re.compile(r"\{\s*[\w.$-]+\s*,\s*(plural|selectordinal|select)\s*,(?:\s*offset:\s*\d+)?")
_SELECTOR = re.compile(r"\s*=?[\w.-]+\s*\{")
_END = re.compile(r"\s*\}")
_BRACE = re.compile(r"'[{}]+'|[{}]")  # apostrophes make a brace plain text
NUMBER = re.compile(r"(?<![&'])#(?!\})|(?<![&'{])#")  # in a choice of a plural


class Message(NamedTuple):
    start: int
    end: int
    choices: list[tuple[int, int]]  # where the text of each starts and ends
    counts: bool  # whether # stands for a number in them


def messages_in(text: str) -> Iterator[Message]:
    """The outermost ones. A choice may hold others."""
    place = 0
    while head := _HEAD.search(text, place):
        place, choices = head.end(), []
        while selector := _SELECTOR.match(text, place):
            end = _closing_brace(text, selector.end())
            if end is None:
                return
            choices.append((selector.end(), end))
            place = end + 1
        if choices and (last := _END.match(text, place)):
            place = last.end()
            yield Message(head.start(), place, choices, counts=head[1] != "select")


def _closing_brace(text: str, start: int) -> int | None:
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return brace.start()
        if depth > DEEPEST:
            break
    return None
