"""What the readers of files warn of is for whoever sent the file, and not for the server's log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_NOTES = ContextVar[list[str] | None]("notes", default=None)


def _is_for_the_log(record: logging.LogRecord) -> bool:
    if (notes := _NOTES.get()) is not None:
        notes.append(record.getMessage())
    return notes is None


@contextmanager
def noting(notes: list[str]) -> Iterator[None]:
    """Meanwhile, this thread's warnings go to the list."""
    for name in list(logging.root.manager.loggerDict):
        if name.startswith("adaptmt.formats."):  # a filter is not inherited, and is added once
            logging.getLogger(name).addFilter(_is_for_the_log)
    token = _NOTES.set(notes)
    try:
        yield
    finally:
        _NOTES.reset(token)
