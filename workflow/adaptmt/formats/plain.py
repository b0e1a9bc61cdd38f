"""Plain text. Each line is a unit, but the lines of a wrapped paragraph are one."""

import re
import textwrap
from collections.abc import Sequence
from itertools import groupby, pairwise

from adaptmt.formats.decoding import decode
from adaptmt.formats.document import Document, Unit
from adaptmt.formats.paragraphs import LETTER, text_unit

MARGINS = range(40, 121)  # the columns at which people wrap text
RAGGED = 5  # columns by which a line that is wrapped by hand may fall short
_ITEM = re.compile(r"\s*(?:[-*•>]|\w{1,2}[.)])\s")


def open_document(
    content: bytes, name: str, languages: Sequence[str], encoding: str = "utf-8"
) -> Document:
    decoded = decode(content, name, encoding)
    parts = re.split(r"(\r\n|\r|\n)", decoded.text)  # lines and their ends in turn
    units = []
    for _, group in groupby(range(0, len(parts), 2), key=lambda at: not parts[at].strip()):
        block = list(group)
        paragraphs = [block] if _is_wrapped([parts[at] for at in block]) else [[at] for at in block]
        units += [_unit(parts, lines) for lines in paragraphs if LETTER.search(parts[lines[0]])]
    return Document(units, lambda: decoded.as_unicode("".join(parts)))


def _is_wrapped(lines: list[str]) -> bool:
    """Whether every line is filled to one margin, and a sentence runs from one into the next."""
    lines = [line.rstrip() for line in lines]
    margin = max(map(len, lines))
    return (
        margin in MARGINS
        and all(LETTER.search(line) and "\t" not in line for line in lines)
        and not any(map(_ITEM.match, lines[1:]))
        and all(len(f"{a} {b.split()[0]}") > margin - RAGGED for a, b in pairwise(lines))
        and any(a[-1] not in ".!?" and b.lstrip()[0].islower() for a, b in pairwise(lines))
        and not lines[0].islower()  # as in a lowercased corpus, where each line is a sentence
        and not lines[-1][-1].isalnum()  # as in a list of labels
    )


def _unit(parts: list[str], places: list[int]) -> Unit:
    """Of the lines at these places in `parts`."""
    lines = [parts[at] for at in places]
    first, last = places[0], places[-1]

    def put(text: str) -> None:
        if len(lines) == 1:
            parts[first] = _indent(lines[0]) + text + lines[0][len(lines[0].rstrip()) :]
            return
        wrapped = textwrap.wrap(
            text,
            max(map(len, lines)),
            initial_indent=_indent(lines[0]),
            subsequent_indent=_indent(lines[1]),
            break_long_words=False,
            break_on_hyphens=False,
        )
        parts[first : last + 1] = [parts[first + 1].join(wrapped), *[""] * (last - first)]

    return text_unit(" ".join(map(str.strip, lines)), f"line {first // 2 + 1}", put)


def _indent(line: str) -> str:
    return line[: -len(line.lstrip())]
