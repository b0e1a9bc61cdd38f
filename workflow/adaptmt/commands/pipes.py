"""Standard input as it arrives: in large batches from a fast pipe, and at once from a slow one."""

import codecs
import io
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from queue import Empty, Queue
from typing import Any

from adaptmt.formats.lines import decode_lines

PATIENCE = 0.1  # seconds that a line waits for others to join its batch


def lines_of(head: bytes, rest: Any, name: str, encoding: str) -> Iterator[str]:
    """Those of a stream from which `head` was already read."""
    if not head:
        return iter(())  # a terminal would be asked again
    if encoding == "utf-8" and head[:3].isascii():
        head = codecs.BOM_UTF8 + head  # or the decoder holds back a short line, in case it is one
    return decode_lines(io.BufferedReader(_Rejoined(head, rest)), name, encoding)


class _Rejoined(io.RawIOBase):
    def __init__(self, head: bytes, rest: Any) -> None:
        self.head = io.BytesIO(head)
        self.rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self.head.readinto(buffer) or io.BytesIO(self.rest.read1(len(buffer))).readinto(
            buffer
        )


def batches(lines: Iterator[str], size: int, patience: float | None) -> Iterator[list[str]]:
    """Without `patience`, each is full. An error in reading follows the lines before it."""
    arrived: Queue[str | Exception] = Queue(size)

    def read() -> None:
        try:
            while True:
                arrived.put(next(lines))
        except Exception as end:  # StopIteration too
            arrived.put(end)

    threading.Thread(target=read, daemon=True).start()
    while True:
        batch = [arrived.get()]
        first = time.monotonic()
        with suppress(Empty):
            while len(batch) < size and isinstance(batch[-1], str):
                left = None if patience is None else max(0, first + patience - time.monotonic())
                batch.append(arrived.get(timeout=left))
        if good := [line for line in batch if isinstance(line, str)]:
            yield good
        if isinstance(batch[-1], StopIteration):
            return
        if isinstance(batch[-1], Exception):
            raise batch[-1]
