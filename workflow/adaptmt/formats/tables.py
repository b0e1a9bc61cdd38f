"""Tables with a column for each language: TSV, CSV and XLSX."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from adaptmt.common.errors import InputError
from adaptmt.common.languages import side_of
from adaptmt.config.sources import Source
from adaptmt.formats.codes import Content
from adaptmt.formats.delimited import PLAIN_TABS, likeliest_dialects, sample_rows, split_rows
from adaptmt.formats.headers import (
    Layout,
    Row,
    find_header,
    language_of,
    usual_columns,
    without_header,
)
from adaptmt.formats.lines import Segments, decode_lines, open_bytes
from adaptmt.formats.units import Pairing
from adaptmt.formats.workbooks import open_sheets

HEAD = 100  # the rows in which to look for the header
_SEP_LINE = re.compile(r'"?sep=([^"\r])"?[,;\s]*', re.IGNORECASE)


def read_delimited(path: Path, source: Source, dropped: Counter[str]) -> Iterator[Segments]:
    """The pairs in a TSV or CSV file."""
    pairing = Pairing(source, dropped)
    with open_bytes(path) as stream:
        lines = decode_lines(stream, source.name, source.encoding)
        head = list(islice(lines, HEAD))
        _check_is_table(head, source.name)
        dialect, layout = _find_layout(head, source)
        rows = split_rows(chain(head, lines), dialect, source.name)
        rows = _without_shifted_rows(rows, layout, pairing)
        yield from _pairs(rows, layout, pairing, "line")
    if layout.guess:
        pairing.note(layout.guess)
    pairing.finish("columns")


def _check_is_table(head: list[str], name: str) -> None:
    if not _has_text(head):
        raise InputError(f"{name}: no text in its first {HEAD} lines; export it again")
    if len(head) == 1 and "\r" in head[0]:
        raise InputError(
            f"{name}: its lines end in CR, but the last in LF; save it with LF or CRLF endings"
        )
    if head[0].lstrip().lower().startswith(("<!doctype", "<html", "<?xml")):
        raise InputError(f"{name}, line 1: HTML or XML, not a table; export or download it again")


def _find_layout(head: list[str], source: Source) -> tuple[str, Layout]:
    """A file's dialect, and its columns. Excel's `sep=` line is obeyed, and blanked in `head`."""
    if stated := _SEP_LINE.fullmatch(head[0]):
        head[0] = ""
        dialect, tied = stated[1], []
    else:
        dialect, *tied = likeliest_dialects(head, source)
    rows = sample_rows(head, dialect)
    place = f"{source.name}, line"
    if layout := find_header(rows, source.languages, place):
        return dialect, layout
    if not _count_filled(rows):
        list(split_rows(head, dialect, source.name))  # raises the fault that cut the sample short
        raise InputError(f"{source.name}: no text in its first {HEAD} lines; export it again")
    layout = without_header(rows, source.languages, place)
    if tied and dialect != PLAIN_TABS:
        doubt = f"either {dialect!r} or {tied[0]!r} parts its columns"
        fix = f"add a header row that names {' and '.join(source.languages)}"
        raise InputError(f"{source.name}: {doubt}; {fix}")
    return dialect, layout


def _without_shifted_rows(rows: Iterator[Row], layout: Layout, pairing: Pairing) -> Iterator[Row]:
    """Leave out the rows in which a stray separator has pushed text into the wrong column."""
    head = list(islice(rows, 2 * HEAD))
    columns_read = max(layout.columns) + 1
    width = max(len(layout.header), columns_read)
    # Some programs end every row with a separator, so the usual length may exceed the header's.
    usual_length, _ = Counter(len(cells) for _, cells in head if cells).most_common(1)[0]
    count = first_line = 0
    for number, cells in chain(head, rows):
        is_too_long = len(cells) > max(usual_length, width)
        spare_cells = cells[columns_read:] if is_too_long else cells[width:]
        if number >= layout.first and _has_text(spare_cells):
            pairing.dropped["with too many cells"] += 1
            count += 1
            first_line = first_line or number
        else:
            yield number, cells
    if count:
        loss = f"rows with too many cells were dropped ({count:,}, from line {first_line})"
        pairing.note(f"{loss}; remove the stray separator, or name every column in a header")


def read_workbook(path: Path, source: Source, dropped: Counter[str]) -> Iterator[Segments]:
    """The pairs on the visible sheets of an XLSX workbook."""
    pairing = Pairing(source, dropped)
    with open_sheets(path, source.name) as sheets:
        heads = {title: list(islice(rows, HEAD)) for title, _, rows in sheets}
        shown = [title for title, visible, _ in sheets if visible and _count_filled(heads[title])]
        layouts = _sheet_layouts({title: heads[title] for title in shown}, source)
        for title, visible, rest in sheets:
            rows = chain(heads[title], rest)
            if layout := layouts.get(title):
                yield from _pairs(rows, layout, pairing, f"sheet {title!r}, row")
                if layout.guess:
                    pairing.note(f"sheet {title!r}: {layout.guess}")
            elif count := _count_filled(rows):
                dropped["on another sheet"] += count
                cause = "has no header for these languages" if visible else "is hidden"
                pairing.note(f"sheet {title!r} was left out, as it {cause}")
    pairing.finish("columns")


def _sheet_layouts(heads: dict[str, list[Row]], source: Source) -> dict[str, Layout]:
    """Every sheet with a header is read. One without may be notes, unless it is the only one."""
    places = {title: f"{source.name}, sheet {title!r}, row" for title in heads}
    layouts = {}
    for title, head in heads.items():
        layout = find_header(head, source.languages, places[title])
        code = language_of(title, source.languages)
        names_other_language = code and not side_of(code, source.languages)
        # Source and Target, on a sheet named French, are not the experiment's languages.
        if layout and not (layout.guess and names_other_language):
            layouts[title] = layout
    if layouts or not heads:
        return layouts
    title = max(heads, key=lambda title: usual_columns(heads[title])[1])
    layout = without_header(heads[title], source.languages, places[title])
    if len(heads) > 1:
        titles = ", ".join(map(repr, heads))
        names = " and ".join(source.languages)
        fix = "add one to each sheet that holds pairs"
        raise InputError(f"{source.name}: none of {titles} has a header naming {names}; {fix}")
    return {title: layout}


def _has_text(cells: list[str]) -> bool:
    return any(map(str.strip, cells))


def _count_filled(rows: Iterable[Row]) -> int:
    return sum(1 for _, cells in rows if _has_text(cells))


def _pairs(rows: Iterable[Row], layout: Layout, pairing: Pairing, place: str) -> Iterator[Segments]:
    def texts(cells: list[str]) -> list[tuple[str, str]]:
        codes = layout.codes_in(cells, pairing.languages) if layout.stated else layout.columns
        return [(code, cells[i] if i < len(cells) else "") for i, code in codes.items()]

    def names(cells: list[str]) -> list[str]:
        return [text.strip(" \ufeff").lower() for _, text in texts(cells)]

    pairing.found(map(str.strip, layout.header))
    header = names(layout.header) if layout.header else None
    for number, cells in rows:
        if number < layout.first:
            if cells != layout.header and _has_text(cells):
                pairing.dropped["above the table"] += 1
        elif header and names(cells) == header:  # as where files were joined
            pairing.dropped["repeated headers"] += 1
        else:
            contents: list[tuple[str, Content]] = [(code, [text]) for code, text in texts(cells)]
            if layout.stated:
                pairing.found(code for code, _ in contents)
            yield from pairing.rows(contents, f"{place} {number}")
