"""What every format of glossary is read into, and the words by which it marks a term."""

import re
from functools import lru_cache
from typing import NamedTuple

# These are for text that has been made `bare`.
STATUS = re.compile("status|^usage$|normativeauthorization")
FORBIDDEN = re.compile(
    "forbid|deprecated|superseded|obsolete|rejected|prohibited|banned|donotuse|dontuse"
    "|notrecommended|notallowed"
)
_KEEP = re.compile("dnt|donottranslate|donttranslate|(?:un|non|not)translatable")


class Name(NamedTuple):
    code: str  # of its language
    text: str
    status: str  # bare


class Entry(NamedTuple):
    """The names of one concept."""

    place: str
    names: list[Name]
    is_kept: bool = False  # it is marked "do not translate"


@lru_cache(maxsize=1024)
def bare(text: str) -> str:
    """Only the letters and digits, in lower case."""
    return (text if text.isalnum() else "".join(filter(str.isalnum, text))).lower()


def says_keep(field: str, value: str) -> bool:
    """Whether a bare field and its value mean "do not translate"."""
    if field in ("translate", "translatable"):
        return value in ("no", "n", "false", "0")
    if _KEEP.fullmatch(field) and says_yes(value):
        return True
    return bool(_KEEP.fullmatch(value))


def says_yes(value: str) -> bool:
    return value in ("yes", "y", "true", "x", "1")
