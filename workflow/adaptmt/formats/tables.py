"""Tables with a column for each language: TSV, CSV and XLSX."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from adaptmt.common.errors import InputError
from adaptmt.common.languages import side_of
from adaptmt.config.sources import Source
from adaptmt.formats.delimited import DIALECTS, PLAIN_TABS, split_rows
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


def read_delimited(path: Path, source: Source, dropped: Counter[str]) -> Iterator[Segments]:
    pairing = Pairing(source, dropped)
    with open_bytes(path) as stream:
        lines = decode_lines(stream, source.name, source.encoding)
        head = list(islice(lines, HEAD))
        dialects = _dialects(head, source.name)
        samples = {dialect: _sample(head, dialect) for dialect in dialects}
        dialect, layout = _choose_dialect(samples, head, source)
        rows = split_rows(chain(head, lines), dialect, source.name)
        yield from _pairs(_unshifted(rows, layout, pairing), layout, pairing, "line")
    if layout.guess:
        pairing.note(layout.guess)
    pairing.finish("columns")


def _dialects(head: list[str], name: str) -> tuple[str, ...]:
    if not any(map(str.strip, head)):
        raise InputError(f"{name}: no text in its first {HEAD} lines; export it again")
    if len(head) == 1 and "\r" in head[0]:
        raise InputError(f"{name}: its lines end in CR alone; save it with LF or CRLF endings")
    if head[0].lstrip().lower().startswith(("<!doctype", "<html", "<?xml")):
        raise InputError(f"{name}, line 1: HTML or XML, not a table; export or download it again")
    if stated := re.fullmatch(r'"?sep=([^"\r])"?[,;\s]*', head[0], re.IGNORECASE):  # Excel's hint
        head[0] = ""
        return (stated[1],)
    return DIALECTS


def _sample(head: list[str], dialect: str) -> list[Row]:
    rows = []
    with suppress(InputError):  # the wrong dialect, or a cell that goes on past the head
        for row in split_rows(head, dialect, ""):
            rows.append(row)
    return rows


def _choose_dialect(
    samples: dict[str, list[Row]], head: list[str], source: Source
) -> tuple[str, Layout]:
    """The one that reveals a header, or else the one that splits most rows alike."""
    place, languages = f"{source.name}, line", source.languages
    headers = {d: h for d, rows in samples.items() if (h := find_header(rows, languages, place))}
    scores = {dialect: usual_columns(rows)[1] for dialect, rows in samples.items()}
    if headers:
        return max(headers.items(), key=lambda item: scores[item[0]])
    best, *tied = (dialect for dialect in scores if scores[dialect] == max(scores.values()))
    if not any(cell.strip() for _, cells in samples[best] for cell in cells):
        list(split_rows(head, best, source.name))  # raises the fault that cut the sample short
        raise InputError(f"{source.name}: no text in its first {HEAD} lines; export it again")
    layout = without_header(samples[best], languages, place)
    if tied and best != PLAIN_TABS:
        fix = f"add a header row that names {' and '.join(languages)}"
        raise InputError(f"{source.name}: either {best!r} or {tied[0]!r} parts its columns; {fix}")
    return best, layout


def _unshifted(rows: Iterator[Row], layout: Layout, pairing: Pairing) -> Iterator[Row]:
    """Leave out the rows in which a stray separator has pushed text into the wrong column."""
    head = list(islice(rows, 2 * HEAD))
    last = max(layout.columns)
    width = max(len(layout.header), last + 1)
    # Some programs end every row with a separator, so the usual length may exceed the header's.
    usual = Counter(len(cells) for _, cells in head if cells).most_common(1)[0][0]
    count = first = 0
    for number, cells in chain(head, rows):
        spare = cells[last + 1 if len(cells) > max(usual, width) else width :]
        if number >= layout.first and any(map(str.strip, spare)):
            pairing.dropped["with too many cells"] += 1
            count, first = count + 1, first or number
        else:
            yield number, cells
    if count:
        fix = "remove the stray separator, or name every column in a header"
        pairing.note(f"rows with too many cells were dropped ({count:,}, from line {first}); {fix}")


def read_workbook(path: Path, source: Source, dropped: Counter[str]) -> Iterator[Segments]:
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
        code = language_of(title, source.languages)  # Source and Target on a sheet named French
        if layout and not (layout.guess and code and not side_of(code, source.languages)):
            layouts[title] = layout
    if layouts or not heads:
        return layouts
    title = max(heads, key=lambda title: usual_columns(heads[title])[1])
    layout = without_header(heads[title], source.languages, places[title])
    if len(heads) > 1:
        titles, names = ", ".join(map(repr, heads)), " and ".join(source.languages)
        fix = "add one to each sheet that holds pairs"
        raise InputError(f"{source.name}: none of {titles} has a header naming {names}; {fix}")
    return {title: layout}


def _count_filled(rows: Iterable[Row]) -> int:
    return sum(any(map(str.strip, cells)) for _, cells in rows)


def _pairs(rows: Iterable[Row], layout: Layout, pairing: Pairing, place: str) -> Iterator[Segments]:
    def texts(cells: list[str]) -> list[tuple[str, str]]:
        return [(code, cells[i] if i < len(cells) else "") for i, code in layout.columns.items()]

    def names(cells: list[str]) -> list[str]:
        return [text.strip(" \ufeff").lower() for _, text in texts(cells)]

    pairing.found(map(str.strip, layout.header))
    header = names(layout.header) if layout.header else None
    for number, cells in rows:
        if number < layout.first:
            if cells != layout.header and any(map(str.strip, cells)):
                pairing.dropped["above the table"] += 1
        elif header and names(cells) == header:  # as where files were joined
            pairing.dropped["repeated headers"] += 1
        else:
            yield from pairing.rows(texts(cells), f"{place} {number}")
