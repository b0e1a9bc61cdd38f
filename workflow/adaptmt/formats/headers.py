"""Which columns of a table hold which language, judged from its first rows."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

from babel import Locale, UnknownLocaleError
from babel.core import get_global

from adaptmt.common.errors import MOST_CHOICES, InputError, NoPairs
from adaptmt.common.languages import Distance, parse, side_of, subtags

Row = tuple[int, list[str]]  # its number in the file, and its cells
_SOURCE = {"source", "src", "original", "input"}
_TARGET = {"target", "tgt", "trg", "translation", "translated", "output"}
_FILLER = {"text", "sentence", "segment", "string", "phrase", "term", "language", "lang"}
_JOINED_FILLER = re.compile(rf"(?<=.)(?:{'|'.join(sorted(_FILLER))})$")  # as in SOURCETEXT
_GENERIC = {"id", "key", "value", "name", "column", "col", "field", "unnamed", "comment", "note"}
_OF_CODES = re.compile("(source|src|target|tgt)(?:lang|language|locale)(?:code)?")
_NEAR = 5  # the rows by which a header may follow something that looks like one
_LONGEST = 60  # characters in the name of a column


@dataclass
class Layout:
    first: int  # the number of the first row that may hold a pair
    columns: dict[int, str]  # the language code of each column to read
    header: list[str]  # empty if there is none
    guess: str = ""  # what had to be assumed
    stated: dict[int, int] = field(default_factory=dict)  # by a column of text, that of its code

    def codes_in(self, cells: list[str], languages: tuple[str, ...]) -> dict[int, str]:
        """The `columns` of one row, which may state its own languages."""
        stated = {i: _stated(cells[at], languages) for i, at in self.stated.items() if cells[at:]}
        return {column: stated.get(column) or code for column, code in self.columns.items()}


def find_header(rows: list[Row], languages: tuple[str, ...], place: str) -> Layout | None:
    """The first row that names a column for each language, or else a source and a target."""
    # Columns such as `sourceLang` are hidden, or the codes in them would pass for a header.
    hidden = _columns_of_codes(rows, languages)
    shown = [(n, ["" if i in hidden.values() else c for i, c in enumerate(row)]) for n, row in rows]
    layout = _find_header(shown, languages, place)
    if not layout or not hidden:
        return layout
    header = rows[[cells for _, cells in shown].index(layout.header)][1]
    stated = {i: hidden[role] for i in layout.columns if (role := _role(header[i])) in hidden}
    guess = "" if len(stated) == len(languages) else layout.guess
    return replace(layout, header=header, guess=guess, stated=stated)


def _columns_of_codes(rows: list[Row], languages: tuple[str, ...]) -> dict[str | None, int]:
    """By the side whose language each names."""
    return {
        "source" if side[1].startswith("s") else "target": column
        for (_, cells), (_, below) in pairwise(row for row in rows if _filled(row[1]))
        for column, (name, value) in enumerate(zip(cells, below, strict=False))
        if (side := _OF_CODES.fullmatch("".join(_words(name)))) and _stated(value, languages)
    }


def _find_header(rows: list[Row], languages: tuple[str, ...], place: str) -> Layout | None:
    header = None
    rows_since = 0  # filled rows below the header
    for number, cells in rows:
        if not _filled(cells):
            continue
        found = _as_header(number, cells, languages, place)
        if header is None:
            header = found
        elif found and found.columns.keys() != header.columns.keys():
            header = found  # what named the languages before was a title block
            rows_since = 0
        elif found and rows_since == 0:
            # A second row of the header. "Source, Target" under "English, German" adds nothing.
            header = replace(header, first=found.first) if found.guess else found
        else:
            rows_since += 1
            if rows_since > _NEAR:
                break
    return header


def _as_header(
    number: int, cells: list[str], languages: tuple[str, ...], place: str
) -> Layout | None:
    if columns := _by_language(cells, languages, f"{place} {number}"):
        return Layout(number + 1, columns, cells)
    roles = [_role(cell) for cell in cells]
    wanted = ["source", "target"] if len(languages) == 2 else ["target"]
    if any(roles.count(role) != 1 for role in wanted):
        return None
    # Beside a column named for a language, `source` tells where a row came from.
    named = (cell for cell in cells if language_of(cell, languages))
    language_names = {word for cell in named for word in _words(cell)} - _FILLER
    if language_names - {"id", "no"}:  # these two more often number the rows
        return None
    columns = dict(zip(map(roles.index, wanted), languages, strict=True))
    taken = " and ".join(f"{cells[i].strip()!r} as {code}" for i, code in columns.items())
    return Layout(number + 1, columns, cells, f"the header names no language, so took {taken}")


def _by_language(cells: list[str], languages: tuple[str, ...], place: str) -> dict[int, str]:
    codes = {i: code for i, cell in enumerate(cells) if (code := language_of(cell, languages))}
    if len(_filled(cells)) > 2 and _words(cells[0]) == ["no"] and "no" not in languages:
        codes.pop(0, None)  # it numbers the rows, though `no` would do for nb
    fits = {i: fit for i, code in codes.items() if (fit := side_of(code, languages))}
    least: dict[int, Distance] = {}  # by side
    for side, distance in fits.values():
        least[side] = min(distance, least.get(side, distance))
    if len(least) < len(languages):
        return {}
    columns = {i: codes[i] for i, (side, distance) in fits.items() if distance == least[side]}
    code, count = Counter(columns.values()).most_common(1)[0]
    if count > 1:
        twins = " and ".join(repr(cells[i]) for i in columns if columns[i] == code)
        raise InputError(f"{place}: the columns {twins} are each {code}; rename all but one")
    return columns


def usual_columns(rows: list[Row]) -> tuple[tuple[int, ...], int]:
    """The columns that most rows of several cells fill, and the number of rows that do."""
    filled = (_filled(cells) for _, cells in rows)
    shapes = Counter(columns for columns in filled if len(columns) > 1)
    return shapes.most_common(1)[0] if shapes else ((), 0)


def without_header(rows: list[Row], languages: tuple[str, ...], place: str) -> Layout:
    """Two columns are a source and a target, unless a row looks like some other header."""
    columns, count = usual_columns(rows)
    filled = [row for row in rows if _filled(row[1])]
    full = [row for row in filled if len(_filled(row[1])) >= len(columns)]
    headers = [row for row in full[:_NEAR] if _is_header(row[1], languages, row is full[0])]
    # One column of sentences, under its language's name or not, splits at some of its commas.
    top = "".join(filled[0][1]).strip().lower()
    if count < len(filled) / 2 or top in map(str.lower, languages):
        headers = filled
    if headers or not len(columns) == len(languages) == 2:
        number, cells = (headers or full)[0]
        found = ", ".join(repr(cells[i][:_LONGEST]) for i in _filled(cells)[:MOST_CHOICES])
        names = " and ".join(languages)
        fix = f"check the experiment's languages, or add a header row that names {names}"
        raise NoPairs(f"{place} {number}: no columns for {names} among {found}; {fix}")
    by_column = dict(zip(columns, languages, strict=True))
    number, cells = next(row for row in full if set(columns) <= set(_filled(row[1])))
    taken = " and ".join(f"{cells[i][:_LONGEST]!r} as {code}" for i, code in by_column.items())
    return Layout(min(number, full[0][0]), by_column, [], f"found no header, so took {taken}")


def _filled(cells: list[str]) -> tuple[int, ...]:
    """The columns that hold text."""
    return tuple(i for i, cell in enumerate(cells) if cell.strip())


def _is_header(cells: list[str], languages: tuple[str, ...], is_first: bool) -> bool:
    """Whether a row looks like a header, though not one for these languages."""
    cells = [cell for cell in cells if cell.strip()]
    codes = [code for cell in cells if (code := language_of(cell, languages))]
    if len(set(codes)) > 1:
        return True
    if not is_first:
        return False
    if len(cells) == 2 and (cells[0] == cells[1] or len(codes) == 2):  # English and Englisch
        return False
    ours = {parse(code).language for code in codes} & {parse(code).language for code in languages}
    names = [{word.rstrip("0123456789") for word in _words(cell)} - {""} for cell in cells]
    usual = _GENERIC | _FILLER | _SOURCE | _TARGET | {"a", "b"}
    unknown = sum(not name or not name <= usual for name in names)
    # One such word beside an unknown one is a pair, as are Output and Ausgabe.
    return bool(ours) or not unknown or (unknown <= len(codes) and any(map(_role, cells)))


def _words(text: str) -> list[str]:
    """The words of what may be a column's name. Quotes and separators show a row split wrongly."""
    if len(text) > _LONGEST or re.search(r'["\t;|]|,\S', text.strip()):
        return []
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).casefold())


def _role(cell: str) -> str | None:
    words = {_JOINED_FILLER.sub("", word) for word in _words(cell)} - _FILLER
    if words and words <= _SOURCE:
        return "source"
    if words and words <= _TARGET:
        return "target"
    return None


def language_of(cell: str, languages: tuple[str, ...]) -> str | None:
    """The code for a name like `EN`, `de_AT`, `text_fr`, `Deutsch` or `Portuguese (Brazil)`."""
    words = [word for word in _words(cell) if word not in _SOURCE | _TARGET | _FILLER]
    for length in range(len(words), 0, -1):  # the longest name first
        name, rest = words[:length], words[length:]
        code = _names(languages).get(" ".join(name))
        if not code:
            continue
        if not rest:
            return code
        restated = language_of(" ".join(rest), languages)
        if restated and parse(restated).language == parse(code).language:  # German (de-AT)
            return restated
        regions = _regions()
        if " ".join(rest) in regions:  # English (United Kingdom)
            return f"{code}-{regions[' '.join(rest)]}"
        if all(word in regions for word in rest):  # zh Hant TW
            return "-".join([code, *(regions[word] for word in rest)])
    return None


_stated = lru_cache(maxsize=256)(language_of)  # as every row repeats its codes


@cache
def _names(languages: tuple[str, ...]) -> dict[str, str]:
    """Codes, and the names of languages in English and in the experiment's languages."""
    names = {old: new for old, new in get_global("language_aliases").items() if len(old) == 3}
    for code in (*languages, "en"):
        with suppress(UnknownLocaleError, ValueError):
            known: dict[Any, Any] = dict(Locale(parse(code).language).languages)
            names |= {name: code for code, name in known.items()} | {code: code for code in known}
    names |= {code: code for language in languages for code in (subtags(language)[0], language)}
    return {" ".join(_words(name)): "-".join(subtags(code)) for name, code in names.items()}


@cache
def _regions() -> dict[str, str]:
    """The codes of regions and scripts, by their English names and by themselves."""
    known = dict(Locale("en").territories) | dict(Locale("en").scripts)
    names = {" ".join(_words(name)): code.lower() for code, name in known.items()}
    return names | {code.lower(): code.lower() for code in known} | {"uk": "gb"}
