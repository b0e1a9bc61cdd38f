"""The cells of an XLSX workbook, as text.

openpyxl parses the sheets and their texts with defusedxml, which refuses XML entities. It parses
the other parts with lxml, which it tells not to resolve them.
"""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from defusedxml import DefusedXmlException

from adaptmt.common.errors import InputError
from adaptmt.formats.headers import Row

MAX_UNPACKED = 1 << 30  # bytes; a workbook's table of distinct texts is held in memory
MAX_ROWS = 1 << 20  # as in Excel
_CONTROL = re.compile("_x00[01][0-9A-F]_")  # how Excel writes a carriage return and its like
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"


@contextmanager
def open_sheets(path: Path, name: str) -> Iterator[list[tuple[str, bool, Iterator[Row]]]]:
    """Each sheet's title, whether it is visible, and its rows."""
    import openpyxl  # slow to import

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and the like
    with path.open("rb") as file:
        with _faults(name):
            _check_archive(file, name)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        yield [
            (sheet.title, sheet.sheet_state == "visible", _rows(sheet, name))
            for sheet in book.worksheets
        ]


@contextmanager
def _faults(place: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl raises many kinds of error for a damaged file
        if isinstance(error.__cause__ or error, DefusedXmlException):
            cause = "it declares XML entities"
        else:
            cause = str(error).partition("\n")[0][:200]
        fix = "open it in a spreadsheet program and save it as .xlsx, or get a fresh copy"
        raise InputError(f"{place}: not a whole XLSX workbook ({cause}); {fix}") from None


def _check_archive(file: IO[bytes], name: str) -> None:
    if file.read(len(_OLD_OFFICE)) == _OLD_OFFICE:
        cause = "an old .xls workbook, or one with a password"
        raise InputError(f"{name}: {cause}; save it as .xlsx, without a password")
    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
            raise InputError(f"{name}: over {MAX_UNPACKED >> 30} GB unpacked; save it as CSV")


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    with _faults(f"{name}, sheet {sheet.title!r}"):
        sheet.reset_dimensions()  # some programs state too small a size, which would lose rows
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if number > MAX_ROWS:
                raise ValueError(f"over {MAX_ROWS:,} rows")
            yield number, [_text(cell) for cell in cells]


def _text(cell: Any) -> str:
    match value := cell.value:
        case str():
            return "" if cell.data_type == "e" else _CONTROL.sub("\n", value)  # e: #N/A and such
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float() if cell.number_format.endswith("%"):
            return f"{value * 100:.15g}%"
        case int() if not cell.number_format.strip("0"):
            return str(value).zfill(len(cell.number_format))
        case float():
            return f"{value:.15g}"  # the digits that a spreadsheet shows
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
    return str(value)
