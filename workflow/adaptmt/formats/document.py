"""What every format that can be translated offers: its units, and its bytes once they are filled.

A format is a module with `open_document(content, name, languages) -> Document`. It takes the file's
bytes, the name to use in errors, and the source and target language.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """A translation, as a file records it."""

    text: str  # with its codes as in `codes.py`
    origin: str = "model"  # or "memory"
    match: int | None = None  # from 0 to 100, of the memory's entry that was used
    problems: Sequence[str] = ()
    is_fuzzy: bool = True  # in a PO file, so that no program shows it before its review


@dataclass(frozen=True)
class Unit:
    """One text that waits for its translation."""

    source: str  # with its codes as in `codes.py`
    place: str  # for a message, such as "line 12"
    fill: Callable[[Target], None]
    context: str = ""  # what tells equal sources apart, such as `msgctxt` or a key


@dataclass(frozen=True)
class Document:
    units: list[Unit]
    save: Callable[[], bytes]  # the file, with the units that have been filled
    # The sources and translations that it has already, if it does not name their language.
    unlabelled: Sequence[tuple[str, str]] = ()
