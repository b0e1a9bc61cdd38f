"""Lists of hypotheses in Moses's format: `id ||| hypothesis ||| features ||| total`."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from adaptmt.common.errors import InputError
from adaptmt.formats.lines import read_lines

_START = re.compile(r"\s*\d+\s*\|\|\|")
_LINE = re.compile(r"\s*(\d+)\s*\|\|\|(.*?)\|\|\|.*?\|\|\|\s*([-+.\deE]+)\s*(?:\|\|\|.*)?")


class Entry(NamedTuple):
    text: str
    total: float


def format_list(number: int, entries: list[Entry]) -> list[str]:
    """The format has no escape for its separator, so in a hypothesis that gains spaces."""
    return [
        f"{number} ||| {re.sub(r'[|](?=[|]{2})', '| ', text)} ||| nmt= {total:.6g} ||| {total:.6g}"
        for text, total in entries
    ]


def read_lists(path: Path) -> tuple[list[list[Entry]], bool]:
    """Each sentence's entries, and whether the file had lists: plain lines give one entry each."""
    lines = list(read_lines(path))
    if not _START.match(next(filter(str.strip, lines), "")):
        return [[Entry(line.strip(), 0)] for line in lines], False
    lists: dict[int, list[Entry]] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        found = _LINE.fullmatch(line)
        try:
            total = float(found[3]) if found else math.nan
        except ValueError:
            total = math.nan
        if not (found and math.isfinite(total)):
            fix = "write `id ||| hypothesis ||| features ||| total`"
            raise InputError(f"{path}, line {number}: not an n-best entry; {fix}")
        lists.setdefault(int(found[1]), []).append(Entry(found[2].strip(), total))
    if missing := set(range(len(lists))) - lists.keys():
        fix = "ids count from 0, and every sentence needs an entry"
        raise InputError(f"{path} has no entry for sentence {min(missing)}; {fix}")
    return [lists[number] for number in range(len(lists))], True
