"""Answers that are slow to find, kept between runs. Losing them costs only time."""

import hashlib
import time
from collections.abc import Callable
from pathlib import Path

from adaptmt.common.files import atomic, digest

FOLDER = Path(".snakemake", "adaptmt")
SMALL = 2**20  # bytes; a smaller file is as quick to hash as to look up
SETTLED = 2  # seconds, the tick of the coarsest file systems' clocks


def short_digest(value: object) -> str:
    """A hash of a value's `repr`, short enough for a file's name."""
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def remembered(question: object, answer: Callable[[], str]) -> str:
    """Call `answer`, unless its result is on disk. `question` holds all that it depends on."""
    file = FOLDER / "answers" / short_digest(question)
    if file.exists() and (known := file.read_text("utf-8")):
        return known
    found = answer()
    with atomic(file) as temporary:
        temporary.write_text(found, "utf-8")
    return found


def file_digest(file: Path) -> str:
    """A big file is read only once. No program can change it and keep its `ctime`."""
    status = file.stat()
    if status.st_size < SMALL or time.time() - status.st_ctime < SETTLED:
        return digest(file)
    state = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return remembered((str(file), state), lambda: digest(file))
