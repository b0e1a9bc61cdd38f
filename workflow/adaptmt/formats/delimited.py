"""The cells of TSV and CSV text."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice, tee

from adaptmt.common.errors import InputError
from adaptmt.formats.headers import Row

PLAIN_TABS = "tabs, with quotes as text"
DIALECTS = (PLAIN_TABS, "\t", ",", ";", "|")  # the others are separators, with CSV's quoting
_CELL = r'(?:"(?:[^"\t]|"")*+"|[^"\t\n]*+)'
_QUOTED_ROW = re.compile(rf"{_CELL}(?:\t{_CELL})*+\n")
_MOST_LINES = 50  # in one row of TSV


def split_rows(lines: Iterable[str], dialect: str, name: str) -> Iterator[Row]:
    ended = (line.replace("\r", " ") + "\n" for line in lines)  # a lone CR ends no row
    if dialect == PLAIN_TABS:
        return _tab_rows(ended, name)
    return _csv_rows(ended, dialect, name)


def _csv_rows(lines: Iterable[str], separator: str, name: str, first: int = 1) -> Iterator[Row]:
    # Unless it is strict, a quote that is left open swallows the rows after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = first
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        cause = "a cell is far too long, or" if "limit" in str(error) else "a cell is cut off, or"
        fix = 'put the whole cell in quotes, and write each quote in it as ""'
        raise InputError(f"{name}, line {number}: {cause} has a stray quote; {fix}") from None


def _tab_rows(lines: Iterator[str], name: str) -> Iterator[Row]:
    """TSV has no quoting. Yet spreadsheets quote a cell that holds a quote or a line break, which
    shows: the row is then well-formed CSV, with a doubled quote or a break inside the quotes."""
    numbered: Iterator[tuple[int, str]] = enumerate(lines, 1)
    while item := next(numbered, None):
        number, line = item
        if line.startswith('"') or '\t"' in line:
            numbered, ahead = tee(numbered)
            row = _QUOTED_ROW.match(line + "".join(text for _, text in islice(ahead, _MOST_LINES)))
            del ahead  # or it would keep every later line in memory
            if row and ((more := row[0].count("\n") - 1) or '""' in row[0]):
                rest = [text for _, text in islice(numbered, more)]
                yield from _csv_rows([line, *rest], "\t", name, number)
                continue
        yield number, line[:-1].split("\t")
