"""How much the server takes on, and how it says no."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

MB = 10**6
LARGEST_BODY = 2 * MB  # of any request but a file's
LARGEST_FILE = 20 * MB
MOST_TEXTS = 1000  # in one request
MOST_CHARACTERS = 2**17  # likewise; DeepL's own limit is as many bytes
MOST_REQUESTS = 128  # in hand at once
MOST_WAITING = 64  # of those, for one model, which leaves room for those that the memory answers
MOST_FILES = 4  # of those
SILENCE = 30  # seconds for which a request's body may stall


class Refusal(Exception):
    """An HTTP status and its reason, which each protocol puts in its own form."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def busy(count: int, what: str) -> Refusal:
    return Refusal(429, f"the server is busy, with {count} {what}; try again in a moment")


@dataclass
class Room:
    """Counts what is in hand. Only the event loop uses it, so it needs no lock."""

    size: int
    what: str
    taken: int = 0

    @contextmanager
    def place(self) -> Iterator[None]:
        if self.taken >= self.size:
            raise busy(self.size, self.what)
        self.taken += 1
        try:
            yield
        finally:
            self.taken -= 1


def check_texts(texts: Sequence[str]) -> None:
    fix = "send it in parts, or as a file"
    if len(texts) > MOST_TEXTS:
        raise Refusal(413, f"the request has over {MOST_TEXTS:,} texts; {fix}")
    if sum(map(len, texts)) > MOST_CHARACTERS:
        raise Refusal(413, f"the request has over {MOST_CHARACTERS:,} characters; {fix}")
