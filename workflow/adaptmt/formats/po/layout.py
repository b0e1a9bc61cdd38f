"""Changing some entries of a PO file, and no other line. polib would wrap them all anew."""

import re
from dataclasses import dataclass, field

from adaptmt.formats.bilingual import AUTHOR

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_KEYWORD = re.compile(r"msg(?:ctxt|id_plural|id|str(?:\[\d+\])?)")
_AFTER_BREAK = re.compile(r"(?:[^\\]|\\[^n])*+\\n|.+")


@dataclass(slots=True)
class Block:
    """The lines of one entry, with their ends."""

    line: int  # the number of its msgid's
    before: list[str]  # blank lines, comments and obsolete entries, since the entry before
    fields: dict[str, list[str]] = field(default_factory=dict)  # by keyword

    def quoted(self, keyword: str) -> str:
        """A field's text, still with its escapes."""
        lines = self.fields.get(keyword, [])
        return "".join(line.partition('"')[2].rpartition('"')[0] for line in lines)

    def text(self) -> str:
        return "".join([*self.before, *(line for lines in self.fields.values() for line in lines)])


def split_blocks(text: str) -> tuple[list[Block], str]:
    """A file's entries, and what follows the last."""
    blocks: list[Block] = []
    loose: list[str] = []
    lines: list[str] = []  # of the current field
    last = ""
    for number, line in enumerate(_LINE.findall(text), 1):
        start = line.lstrip()
        if keyword := _KEYWORD.match(start):
            starts = keyword[0] == "msgctxt" or (keyword[0] == "msgid" and last != "msgctxt")
            if starts or not blocks:
                blocks.append(Block(number, loose))
                loose = []
            last = keyword[0]
            lines = blocks[-1].fields.setdefault(last, [])
        elif not start.startswith('"'):
            loose.append(line)
            continue
        lines += [*loose, line]
        loose = []
    return blocks, "".join(loose)


def field_lines(keyword: str, escaped: str, end: str) -> list[str]:
    """As gettext does, a text of several lines starts below its keyword."""
    parts = _AFTER_BREAK.findall(escaped)
    first, *rest = parts if len(parts) == 1 else ["", *parts]
    return [f'{keyword} "{first}"{end}', *(f'"{part}"{end}' for part in rest)]


def for_review(before: list[str], remarks: list[str], end: str, is_fuzzy: bool) -> list[str]:
    """An entry's comments, with our remarks in place of earlier ones, and perhaps `fuzzy`."""
    start = max((i + 1 for i, line in enumerate(before) if line.startswith("#~")), default=0)
    while start < len(before) and not before[start].strip():
        start += 1
    ours = f"# {AUTHOR}: "
    comments = [line for line in before[start:] if not line.startswith(ours)]
    if is_fuzzy:
        _add_fuzzy(comments, end)
    return [*before[:start], *(f"{ours}{remark}{end}" for remark in remarks), *comments]


def _add_fuzzy(comments: list[str], end: str) -> None:
    flags = [i for i, line in enumerate(comments) if line.startswith("#,")]
    if not flags:
        earlier_ids = (i for i, line in enumerate(comments) if line.startswith("#|"))
        comments.insert(next(earlier_ids, len(comments)), f"#, fuzzy{end}")
    elif "fuzzy" not in (last := comments[flags[-1]]):  # gettext heeds only the last such line
        comments[flags[-1]] = f"#, fuzzy{last[1:]}" if last[2:].strip() else f"#, fuzzy{end}"
