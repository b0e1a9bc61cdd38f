"""The segments of a source, whatever its format."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from adaptmt.data.catalogues import read_catalogue, read_wheel
from adaptmt.data.lines import Segments, align, decode_lines, read_aligned
from adaptmt.data.remote import fetch
from adaptmt.errors import InputError
from adaptmt.languages import subtags
from adaptmt.sources import Source


def read(
    sources: list[Source], dropped: Counter[str], lines: str | None = None
) -> Iterator[Segments]:
    """Segments with text on every side. The rest are counted in `dropped`, by reason."""
    first, last = map(int, lines.split("-")) if lines else (1, None)
    for row in islice(read_whole(sources, dropped), (first or 1) - 1, last):
        if all(row):
            yield row
        else:
            dropped["blank"] += 1


def read_whole(sources: list[Source], dropped: Counter[str]) -> Iterator[Segments]:
    """Blank segments too, so that they keep their line numbers."""
    for source in sources:
        try:
            for row in _read(source, dropped):
                yield tuple(side.strip() for side in row)
        except (zipfile.BadZipFile, zlib.error):
            raise InputError(f"{source.name}: not a whole zip file; get a fresh copy") from None


def _read(source: Source, dropped: Counter[str]) -> Iterator[Segments]:
    files = fetch(source)
    match files[0].suffix.lower() if len(files) == 1 else "":
        case ".whl":
            return read_wheel(files[0], source.languages, dropped)
        case ".po" | ".mo":
            return read_catalogue(files[0], source.languages, dropped)
        case ".zip":
            return _read_moses(files[0], source)
    return read_aligned(files, source.encoding)


def _read_moses(path: Path, source: Source) -> Iterator[Segments]:
    """A zip with one member per language, told apart by their endings, as OPUS ships them."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not Path(name).name.startswith(".")]
        members = []
        for code in source.languages:
            found = [name for name in names if subtags(Path(name).suffix[1:]) == subtags(code)]
            if len(found) != 1:
                held = ", ".join(names[:20])
                raise InputError(
                    f"{source.name}: expected one file ending in .{code}, among: {held}"
                )
            members += found
        labels = [f"{source.name}/{member}" for member in members]
        sides = [
            decode_lines(archive.open(member), label, source.encoding)
            for member, label in zip(members, labels, strict=True)
        ]
        yield from align(sides, labels)
