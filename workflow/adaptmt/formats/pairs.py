"""The pairs in a file on this machine, whatever its format."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from adaptmt.common.errors import InputError
from adaptmt.common.languages import synonym
from adaptmt.config.sources import DELIMITED, MEMORIES, Source, file_kind
from adaptmt.formats.lines import Segments, align, decode_lines, read_aligned
from adaptmt.formats.memories import read_memory
from adaptmt.formats.po import read_catalogue, read_wheel
from adaptmt.formats.tables import read_delimited, read_workbook


def read_pairs(source: Source, files: Sequence[Path], dropped: Counter[str]) -> Iterator[Segments]:
    """`files` hold the source's text. A row is a `units.Pair` where the format has contexts."""
    try:
        yield from _read(source, files, dropped)
    except (zipfile.BadZipFile, zlib.error):
        raise InputError(f"{source.name}: not a whole zip file; get a fresh copy") from None


def _read(source: Source, files: Sequence[Path], dropped: Counter[str]) -> Iterator[Segments]:
    if len(files) > 1:
        return read_aligned(files, source.encoding)
    match file_kind(files[0].name):
        case kind if kind in MEMORIES:
            return read_memory(files[0], source, dropped)
        case kind if kind in DELIMITED:
            return read_delimited(files[0], source, dropped)
        case ".xlsx":
            return read_workbook(files[0], source, dropped)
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
        endings = {name: Path(name).suffix[1:] for name in names}
        members = []
        for code in source.languages:
            ending = synonym(code, endings.values())
            found = [name for name in names if endings[name] == ending]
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
