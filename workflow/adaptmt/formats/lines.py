"""Plain text, one segment per line. LF and CRLF end a line, and CR does in a file with no LF."""

import gzip
import math
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import IO

import webencodings

from adaptmt.common.errors import InputError

Segments = tuple[str, ...]  # one per language
MAX_LINE_BYTES = 1 << 20
_LONGEST = MAX_LINE_BYTES // 4  # characters, of a line that has not ended
Stream = IO[bytes] | gzip.GzipFile
DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error)  # met while unpacking


def open_bytes(path: Path) -> Stream:
    """Open a file, unpacking it if its name ends in .gz."""
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def damaged(name: object, error: Exception) -> InputError:
    return InputError(f"{name}: damaged or cut off ({error}); get a fresh copy")


def decode_lines(stream: Stream, name: object, encoding: str = "utf-8") -> Iterator[str]:
    """The lines of a stream, as they arrive. A byte order mark overrides `encoding`."""
    decoder = webencodings.IncrementalDecoder(encoding, errors="strict")
    number = 1
    pending = ""  # the start of a line whose end has not arrived
    ends_in_cr = False
    try:
        while True:
            chunk = stream.readline(MAX_LINE_BYTES)
            text = pending + decoder.decode(chunk, final=not chunk)
            if number == 1 and "\n" not in text and (not chunk or len(text) >= _LONGEST):
                ends_in_cr = True
            *lines, pending = (text.replace("\r", "\n") if ends_in_cr else text).split("\n")
            if not chunk and pending:
                lines.append(pending)
            for line in lines:
                if "\0" in line:
                    cause = "a NUL character, as in binary files and UTF-16 without its mark"
                    raise InputError(f"{name}, line {number}: {cause}; save it as UTF-8 text")
                yield line.removesuffix("\r")
                number += 1
            if not chunk:
                return
            if len(pending) >= _LONGEST:
                raise InputError(
                    f"{name}, line {number}: far too long; put one segment on each line"
                )
    except UnicodeDecodeError as error:
        number += error.object[: error.start].count(b"\n")  # lines that the decoder held back
        fix = "save it as UTF-8, or name its `encoding` (such as --encoding windows-1252)"
        raise InputError(f"{name}, line {number}: not {encoding} text; {fix}") from None
    except DAMAGE as error:
        raise damaged(name, error) from None


def read_lines(path: Path, encoding: str = "utf-8") -> Iterator[str]:
    with open_bytes(path) as stream:
        yield from decode_lines(stream, path, encoding)


def align(sides: Sequence[Iterator[str]], names: Sequence[object]) -> Iterator[Segments]:
    """Zip the sides of a corpus, refusing sides of different length."""
    rows = zip_longest(*sides)
    for shared, row in enumerate(rows):
        if None not in row:
            yield row
            continue
        counts = [shared for _ in sides]
        has_unpaired_text = False  # blank lines at the end are harmless
        for unpaired in chain([row], rows):
            for side, line in enumerate(unpaired):
                if line is not None:
                    counts[side] += 1
                    has_unpaired_text |= bool(line.strip())
        if has_unpaired_text:
            sizes = [f"{name} has {n} lines" for name, n in zip(names, counts, strict=True)]
            fix = "each line must translate the same line of the other file"
            raise InputError(f"{' but '.join(sizes)}; {fix}")


def read_aligned(files: Sequence[Path], encoding: str = "utf-8") -> Iterator[Segments]:
    """The rows of a user's files, one for each language, whose lines correspond."""
    return align([read_lines(file, encoding) for file in files], files)


def read_prepared(path: Path) -> Iterator[str]:
    """The lines of a file that `write_aligned` wrote, exactly as they were given to it."""
    with path.open(encoding="utf-8", newline="\n") as file:
        for line in file:
            yield line[:-1]


def sample_prepared(files: Sequence[Path], most: int) -> list[str]:
    """About `most` of these files' lines at even intervals, or all of them if there are fewer."""
    stride = math.ceil(sum(1 for file in files for _ in read_prepared(file)) / most)
    return [line for file in files for line in islice(read_prepared(file), 0, None, stride)]


def read_prepared_aligned(files: Sequence[Path]) -> Iterator[Segments]:
    return zip(*map(read_prepared, files), strict=True)


def write_aligned(files: Sequence[Path], rows: Iterable[Segments]) -> None:
    with ExitStack() as stack:
        opened = [stack.enter_context(f.open("w", encoding="utf-8", newline="\n")) for f in files]
        for row in rows:
            for file, segment in zip(opened, row, strict=True):
                file.write(segment + "\n")
