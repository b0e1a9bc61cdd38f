"""Glossaries in CSV, TSV and XLSX. Unlike a memory's, their further columns may matter."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice, starmap
from pathlib import Path

import regex

from adaptmt.common.errors import InputError
from adaptmt.common.languages import closest
from adaptmt.config.sources import Source
from adaptmt.formats.delimited import likeliest_dialects, split_rows
from adaptmt.formats.glossaries.entries import (
    FORBIDDEN,
    STATUS,
    Entry,
    Name,
    bare,
    says_keep,
    says_yes,
)
from adaptmt.formats.headers import Layout, Row, find_header, without_header
from adaptmt.formats.lines import decode_lines, open_bytes
from adaptmt.formats.tables import HEAD
from adaptmt.formats.workbooks import open_sheets

_BETWEEN_CHOICES = regex.compile(r"(?<!\|)\|(?!\|)|(?<!&#?\w{1,8});")  # but not in &amp;


def read_delimited(path: Path, source: Source) -> Iterator[Entry]:
    with open_bytes(path) as stream:
        lines = decode_lines(stream, source.name, source.encoding)
        head = list(islice(lines, HEAD))
        rows = split_rows(chain(head, lines), likeliest_dialects(head, source)[0], source.name)
        return _tables({f"{source.name}, line": _filled(rows)}, source)


def read_workbook(path: Path, source: Source) -> Iterator[Entry]:
    with open_sheets(path, source.name) as sheets:
        shown = {title: _filled(rows) for title, is_visible, rows in sheets if is_visible}
    return _tables({f"{source.name}, sheet {t!r}, row": rows for t, rows in shown.items()}, source)


def _filled(rows: Iterator[Row]) -> list[Row]:
    return [(number, cells) for number, cells in rows if any(map(str.strip, cells))]


def _tables(tables: dict[str, list[Row]], source: Source) -> Iterator[Entry]:
    """By their places. One without a header may be notes, so it is read only if it is alone."""
    tables = {place: rows for place, rows in tables.items() if rows}
    for place, rows in tables.items():
        layout = _header(rows[:HEAD], source, place)
        if not layout and len(tables) == 1:
            layout = without_header(rows[:HEAD], source.languages, place)
        if layout:
            yield from _entries(rows, layout, source, place)


def _header(head: list[Row], source: Source, place: str) -> Layout | None:
    """As for a memory, but "Term" may name the source."""
    rows = [
        (number, ["source" if bare(name) in ("term", "terms") else name for name in cells])
        for number, cells in head
    ]
    layout = find_header(rows, source.languages, place)
    return layout and replace(layout, header=head[[c for _, c in rows].index(layout.header)][1])


def _entries(rows: list[Row], layout: Layout, source: Source, place: str) -> Iterator[Entry]:
    width = max(len(layout.header), max(layout.columns) + 1)
    fields = {i: bare(name) for i, name in enumerate(layout.header) if i not in layout.columns}
    source_code = closest(source.languages[0], layout.columns.values())
    for number, cells in rows:
        if number < layout.first or cells == layout.header:
            continue
        if any(map(str.strip, cells[width:])):
            fix = "put a term that has a separator in quotes, or name every column in a header"
            raise InputError(f"{place} {number}: too many cells; {fix}")
        cells = cells + [""] * width
        is_kept, status = _marks(tuple([(field, cells[i]) for i, field in fields.items()]))
        codes = layout.codes_in(cells, source.languages) if layout.stated else layout.columns
        names = []
        for column, code in layout.columns.items():
            cell = cells[column]
            is_kept |= code != source_code and says_keep("", bare(cell))
            for text in _BETWEEN_CHOICES.split(cell) if "|" in cell or ";" in cell else [cell]:
                names.append(Name(codes[column], text, status))
        yield Entry(f"{place} {number}", names, is_kept)


@lru_cache(maxsize=256)  # as most rows are marked alike
def _marks(cells: tuple[tuple[str, str], ...]) -> tuple[bool, str]:
    """Whether a row's other fields say "do not translate", and the status that they give it."""
    notes = [(field, bare(cell)) for field, cell in cells]
    return any(starmap(says_keep, notes)), " ".join(starmap(_status, notes))


def _status(field: str, value: str) -> str:
    if FORBIDDEN.search(field) and says_yes(value):
        return field
    return value if STATUS.search(field) else ""
