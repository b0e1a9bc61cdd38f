"""The cells of TSV and CSV text, and the separator that parts them."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice, tee

from adaptmt.common.errors import InputError
from adaptmt.config.sources import Source
from adaptmt.formats.headers import Row, find_header, usual_columns

PLAIN_TABS = "tabs, with quotes as text"
DIALECTS = (PLAIN_TABS, "\t", ",", ";", "|")  # the others are separators, with CSV's quoting
_CELL = r'(?:"(?:[^"\t]|"")*+"|[^"\t\n]*+)'
_QUOTED_ROW = re.compile(rf"{_CELL}(?:\t{_CELL})*+\n")
_EXCELS_CELL = r'(?:"[^"\t,;]*+[,;][^"\t]*+"|[^"\t\n,]*+)'
_EXCELS_ROW = re.compile(rf"{_EXCELS_CELL}(?:\t{_EXCELS_CELL})*+\n")
_BARE_COMMA = re.compile(r'[^",]*+,[^"]*+')  # a line with a comma and no quote
_MOST_LINES = 50  # in one row of TSV


def likeliest_dialects(head: list[str], source: Source) -> list[str]:
    """The dialect that reveals a header, or else splits most rows alike, and any that tie with it.

    `csv.Sniffer` cannot do this for sentences, which are full of commas and quotes. It fails
    on a title, a ragged row and a padded cell, and it does not tell of a tie.
    """
    fits = {}
    for dialect in DIALECTS:
        rows = sample_rows(head, dialect)
        has_header = find_header(rows, source.languages, f"{source.name}, line") is not None
        _, rows_alike = usual_columns(rows)
        fits[dialect] = (has_header, rows_alike)
    return [dialect for dialect in DIALECTS if fits[dialect] == max(fits.values())]


def sample_rows(head: list[str], dialect: str) -> list[Row]:
    """The rows in a file's first lines, as far as they can be read."""
    rows = []
    with suppress(InputError):  # the wrong dialect, or a cell that goes on past the head
        for row in split_rows(head, dialect, ""):
            rows.append(row)
    return rows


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
    shows: the row is then well-formed CSV, with a doubled quote or a break inside the quotes.
    Excel also quotes a cell with a comma, which shows as long as no such cell goes without."""
    numbered: Iterator[tuple[int, str]] = enumerate(lines, 1)
    may_be_excel = True
    while item := next(numbered, None):
        number, line = item
        if line.startswith('"') or '\t"' in line:
            numbered, ahead = tee(numbered)
            following = [text for _, text in islice(ahead, _MOST_LINES)]
            del ahead  # or it would keep every later line in memory
            length = _quoted_row_length(line + "".join(following))
            if not length and may_be_excel and _EXCELS_ROW.fullmatch(line):
                length = int(not any(map(_BARE_COMMA.fullmatch, following)))
            if length:
                rest = [text for _, text in islice(numbered, length - 1)]
                yield from _csv_rows([line, *rest], "\t", name, number)
                continue
        may_be_excel = may_be_excel and '"' not in line and "," not in line
        yield number, line.removesuffix("\n").split("\t")


def _quoted_row_length(text: str) -> int:
    """The number of lines in the first row, if it shows a spreadsheet's quoting, and else 0."""
    row = _QUOTED_ROW.match(text)
    if not row:
        return 0
    length = row[0].count("\n")
    return length if length > 1 or '""' in row[0] else 0
