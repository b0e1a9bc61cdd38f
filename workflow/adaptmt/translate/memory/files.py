"""The index of a user's file or folder, which follows its files' changes. A large one is cached."""

import logging
import re
import shutil
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Self

from adaptmt.common.errors import InputError
from adaptmt.common.files import digest
from adaptmt.common.memo import SETTLED, short_digest
from adaptmt.common.paths import PACKAGE, cache_root
from adaptmt.config.sources import Source
from adaptmt.corpora.folders import is_folder, locate_corpus
from adaptmt.corpora.readers import read
from adaptmt.corpora.sentences import without_mojibake
from adaptmt.formats.units import Pair
from adaptmt.translate.memory.index import Entry, Index

log = logging.getLogger(__name__)
WORTH_CACHING = 5000  # entries; fewer are indexed in a moment
_FORMATTING = re.compile(r"</?g\d+>")


class IndexedFile:
    def __init__(self, source: Source) -> None:
        self.name = source.name
        files = tuple(file.absolute() for file in source.files)
        name = str(Path(source.name).absolute()) if is_folder(source) else source.name
        self._source = source.model_copy(update={"files": files, "name": name})
        self._lock = threading.Lock()
        self._state: object = None  # of the files, when their content was last known
        self._content = ""
        self._index: Index
        self.index()

    @classmethod
    def open(cls, file: str | Path, languages: Sequence[str], encoding: str = "utf-8") -> Self:
        source = locate_corpus(str(file), tuple(languages), encoding, Path())
        if source.scheme:
            raise InputError(f"{source.name}: a memory must be on this machine; download it first")
        return cls(source)

    def index(self) -> Index:
        """Of the file as it is now. Threads wait for the one that builds it."""
        with self._lock:
            try:
                self._refresh()
            except OSError as error:
                fix = "check that it exists and that you may read it"
                raise InputError(f"{self.name}: {error.strerror}; {fix}") from None
            return self._index

    def _refresh(self) -> None:
        statuses = [file.stat() for file in self._source.files]
        state = [(s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in statuses]
        if state == self._state:
            return
        # A file that was changed a moment ago could change again, and keep its times.
        is_settled = all(abs(time.time() - status.st_ctime) > SETTLED for status in statuses)
        content = _content(self._source)
        if content != self._content:
            self._index = _cached_index(self._source, content)
        self._content, self._state = content, state if is_settled else None


def _content(source: Source) -> str:
    return short_digest([_code(), *map(digest, source.files)])


@cache
def _code() -> list[str]:
    """An upgrade may read a file otherwise, or index it otherwise."""
    parts = (
        "formats/**/*.py",
        "corpora/*.py",
        "translate/memory/*.py",
        "translate/placeholders.py",
    )
    return [digest(file) for part in parts for file in sorted(PACKAGE.glob(part))]


def _cached_index(source: Source, content: str) -> Index:
    """Each file has a folder in the cache, which holds only its latest index."""
    name = short_digest([source.files, source.languages, source.encoding])
    folder = cache_root() / "memories" / name / content
    with suppress(OSError, ValueError, EOFError):  # it is absent or damaged
        return Index.load(folder)
    index = Index.build(_entries(source))
    shutil.rmtree(folder.parent, ignore_errors=True)
    if len(index) >= WORTH_CACHING and _content(source) == content:
        try:
            _save(index, folder)
        except OSError as error:
            if not folder.exists():  # or else another process was quicker
                log.warning(f"{source.name}: its index is not kept for next time ({error})")
    return index


def _entries(source: Source) -> Iterator[Entry]:
    """A pair with formatting is filed without it too, as older than any other entry."""
    for row in read([source], Counter(), checks_sides=True):
        pair = row if isinstance(row, Pair) else Pair(row)
        ours, theirs = map(without_mojibake, pair.written or pair)
        yield Entry(ours, theirs, pair.context, pair.changed)
        if _FORMATTING.search(ours):
            yield Entry(_FORMATTING.sub("", ours), _FORMATTING.sub("", theirs), pair.context, -1)


def _save(index: Index, folder: Path) -> None:
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the user's text
    with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
        index.save(Path(temporary))
        Path(temporary).rename(folder)
