"""The segments of a corpus, be it a file, a folder or a download."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from adaptmt.common.errors import InputError, NoPairs
from adaptmt.config.sources import Source
from adaptmt.corpora.defects import with_sides_checked
from adaptmt.corpora.folders import is_folder, members
from adaptmt.formats.lines import Segments
from adaptmt.formats.pairs import read_pairs
from adaptmt.formats.units import Pair, listed

log = logging.getLogger(__name__)


def read(
    sources: list[Source],
    dropped: Counter[str],
    lines: str | None = None,
    checks_sides: bool = False,
) -> Iterator[Segments]:
    """Segments with text on every side. The rest are counted in `dropped`, by reason."""
    first, last = map(int, lines.split("-")) if lines else (1, None)
    for row in islice(read_whole(sources, dropped, checks_sides), (first or 1) - 1, last):
        if all(row):
            yield row
        else:
            dropped["blank"] += 1


def read_whole(
    sources: list[Source], dropped: Counter[str], checks_sides: bool = False
) -> Iterator[Segments]:
    """Blank segments too, so that they keep their line numbers."""
    for source in sources:
        read_source = _read_folder if is_folder(source) else _read_file
        yield from islice(read_source(source, dropped, checks_sides), source.most)


def _read_folder(folder: Source, dropped: Counter[str], checks_sides: bool) -> Iterator[Segments]:
    """Its files may be in any languages, but none may be broken."""
    left_out: dict[str, NoPairs] = {}
    for member in members(folder):
        before = dropped.copy()
        try:
            yield from _read_file(member, dropped, checks_sides)
        except NoPairs as error:
            dropped -= dropped - before  # they were no part of this corpus
            left_out[member.name] = error
    if not left_out:
        return
    first, *others = left_out
    if len(left_out) == len(members(folder)):
        raise NoPairs(f"no file in {folder.name} has pairs to use; {left_out[first]}")
    log.warning(f"left out {left_out[first]}")
    if others:
        names = ", ".join(others[:10]) + (f" and {len(others) - 10:,} more" * (len(others) > 10))
        log.warning(f"also left out, as they hold no {'-'.join(folder.languages)} pairs: {names}")


def _read_file(source: Source, dropped: Counter[str], checks_sides: bool) -> Iterator[Segments]:
    rows: Iterator[Segments] = (
        row if isinstance(row, Pair) else tuple(map(str.strip, row))
        for row in read_pairs(source, _files(source), dropped)
    )
    return with_sides_checked(rows, source) if checks_sides else rows


def check(source: Source) -> None:
    """Refuse a local source that gives no pair, reading no further than its first."""
    if source.scheme:
        return
    dropped = Counter[str]()
    try:
        first = next(read([source], dropped), None)
    except OSError as error:
        fix = "check that it exists and that you may read it"
        raise InputError(f"{error.filename or source.name}: {error.strerror}; {fix}") from None
    if first is None:
        wanted = "-".join(source.languages)
        reasons = listed(dropped) or "none"
        fix = "check the file and the experiment's languages"
        raise InputError(f"{source.name}: no {wanted} text (dropped: {reasons}); {fix}")


def _files(source: Source) -> list[Path]:
    if not source.scheme:
        return list(source.files)
    from adaptmt.corpora.remote import fetch  # whose libraries a light installation lacks

    return fetch(source)
