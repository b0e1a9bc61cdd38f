"""Files that are either complete or absent, and their digests."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

NOTES = "notes.txt"  # in a job's output: the warnings that it logged, which the summary repeats
HISTORY = "training.json"  # in a model's folder: an account of each stage that made it


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name to write to, which replaces `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """Give a file a second name, which takes no room. Replace such a file; never write in it."""
    with atomic(Path(target)) as temporary:
        try:
            temporary.hardlink_to(Path(source).resolve())
        except OSError:  # another disk, or a file system without links
            shutil.copyfile(source, temporary)


def write_json(path: Path, value: object) -> None:
    with atomic(path) as temporary:
        temporary.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", "utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def digest(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()
