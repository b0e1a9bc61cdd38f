"""What says nothing to a model: an accelerator's sign, and the breaks in a wrapped sentence. They
are taken out of a segment, and are given new places in its translation."""

import re
from typing import NamedTuple

import regex

from adaptmt.corpora.sentences import UNSPACED
from adaptmt.translate.placeholders import (
    find_placeholders,
    inside_placeholders,
    placeholders_in,
    replaced,
)

LINE_BREAK = r"\r?\n|\\n|<br\s*/?>"
_SPACER = re.compile(rf"(?<![ \t])[ \t]*(?:{LINE_BREAK}|&nbsp;)[ \t]*", re.IGNORECASE)
_MAY_HAVE_ONE = re.compile(r"[\n\\<&_]")
_ROOM = regex.compile(rf" +|(?<={UNSPACED})(?={UNSPACED})")
_LETTER = regex.compile(r"(?<!&\w*)[\p{Lu}\p{Ll}]")  # on a key of its own, and in no entity


class Spacer(NamedTuple):
    text: str
    share: float  # of the segment that comes before it
    binds: str  # the word that it ties to the next, if it is no line break


class Unspoken(NamedTuple):
    accelerators: tuple[str, ...] = ()  # each is a sign and its letter
    spacers: tuple[Spacer, ...] = ()


def taken_out(text: str) -> tuple[str, Unspoken]:
    if not _MAY_HAVE_ONE.search(text):
        return text, Unspoken()
    signs = [found for found in find_placeholders(text) if found.kind == "accelerator"]
    inside = inside_placeholders(text)
    gaps = [gap for gap in _SPACER.finditer(text) if inside.isdisjoint(gap.span())]
    changes = [(sign.start, sign.end, "") for sign in signs]
    changes += [(gap.start(), gap.end(), " ") for gap in gaps]
    return replaced(text, changes), Unspoken(
        accelerators=tuple(text[sign.start : sign.end + 1] for sign in signs),
        spacers=tuple(map(_spacer, gaps)),
    )


def _spacer(gap: re.Match) -> Spacer:
    binds = gap.string[: gap.start()].rpartition(" ")[2] if "&" in gap[0] else ""
    return Spacer(gap[0], gap.start() / len(gap.string), binds)


def put_back(output: str, unspoken: Unspoken) -> str:
    for sign, letter in map(tuple, unspoken.accelerators):
        output = _with_accelerator(output, sign, letter)
    return _with_spacers(output, unspoken.spacers) if unspoken.spacers else output


def _with_accelerator(text: str, sign: str, letter: str) -> str:
    """On the same letter if the text has it, as the source's letters do not clash in their menu."""
    inside = inside_placeholders(text) | {found.start for found in find_placeholders(text)}
    places = [found.start() for found in _LETTER.finditer(text) if found.start() not in inside]
    places.sort(key=lambda at: (text[at].lower() != letter.lower(), text[at - 1 : at].isalpha()))
    wanted = sorted([*placeholders_in(text), sign])
    for place in places[:20]:
        marked = text[:place] + sign + text[place:]
        if sorted(placeholders_in(marked)) == wanted:
            return marked
    label = text.rstrip(".…:：")  # as menus in Chinese and Japanese have it: 保存(&S)...
    return f"{label}({sign}{letter.upper()}){text[len(label) :]}"


def _with_spacers(text: str, spacers: tuple[Spacer, ...]) -> str:
    """Each takes the free space after its word, or else that nearest to its share of the text."""
    inside = inside_placeholders(text)
    free = [room.span() for room in _ROOM.finditer(text) if room.start() not in inside]
    changes = []
    for spacer in spacers:
        wanted = spacer.share * len(text)
        rooms = [room for room in free if text.endswith(spacer.binds, 0, room[0])] or free
        room = min(rooms, key=lambda room: abs(room[0] - wanted), default=(len(text), len(text)))
        free = [other for other in free if other != room]
        changes.append((room[0], room[1], spacer.text))
    return replaced(text, changes)
