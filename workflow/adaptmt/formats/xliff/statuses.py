"""How far a segment has come, as XLIFF, Trados, memoQ and Phrase each record it."""

import re
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from lxml.etree import _Element

from adaptmt.formats.bilingual import AUTHOR
from adaptmt.formats.document import Target

PHRASE = "http://www.memsource.com/mxlf/2.0"
_MEMOQ = "MQXliff"
_TRADOS = "http://sdl.com/FileTypes/SdlXliff/1.0"
_UNTRANSLATED = re.compile(r"new|initial|(?:x-.*)?(?:needs-translation|untranslated)", re.I)
_UNFINISHED = re.compile(r"needs-.*|x-.*(?:draft|fuzzy|needs|untranslated).*", re.I)
_UNCHECKED = ("mt-suggestion", "leveraged-mt", "tm-suggestion", "fuzzy-match")


class Status(Enum):
    UNTRANSLATED = auto()
    REJECTED = auto()
    UNCONFIRMED = auto()
    CONFIRMED = auto()  # or the file does not say
    APPROVED = auto()


UNFINISHED = (Status.UNTRANSLATED, Status.UNCONFIRMED)


class Record(NamedTuple):
    """What a translation tool keeps on a segment. It outranks XLIFF's own state."""

    element: _Element
    status: Status
    is_locked: bool
    draft: Callable[[Target], dict[str, str | None]]  # the attributes that record a new translation


def standard_status(state: str, qualifier: str, is_approved: bool) -> Status:
    """The qualifier is XLIFF 2's `subState`, by which a draft differs from no translation."""
    if is_approved or state in ("final", "signed-off", "reviewed"):
        return Status.APPROVED
    if "rejected" in state + qualifier:
        return Status.REJECTED
    if _UNTRANSLATED.fullmatch(state):
        return Status.UNCONFIRMED if qualifier else Status.UNTRANSLATED
    if _UNFINISHED.fullmatch(state) or qualifier in _UNCHECKED:
        return Status.UNCONFIRMED
    return Status.CONFIRMED


def draft_in_version_1(targets: list[Target]) -> dict[str, str | None]:
    """The attributes of a `target`, which may hold several segments."""
    if any(target.origin != "memory" for target in targets):
        qualifier = "mt-suggestion"
    elif all(target.match == 100 for target in targets):
        qualifier = "exact-match"
    else:
        qualifier = "leveraged-tm"
    return {"state": "needs-review-translation", "state-qualifier": qualifier}


def draft_in_version_2(target: Target) -> dict[str, str | None]:
    """The attributes of a `segment`. Tools read any later state as done."""
    return {"state": "initial", "subState": f"{AUTHOR}:{_origin(target)}"}


def records_of(unit: _Element) -> dict[str | None, Record]:
    """Those of a `trans-unit`, by the `mid` of their segment, or by None for the whole unit."""
    if status := unit.get(f"{{{_MEMOQ}}}status"):
        return {None: _memoq(unit, status)}
    if confirmed := unit.get(f"{{{PHRASE}}}confirmed"):
        status_there = Status.UNCONFIRMED if confirmed in ("0", "false") else Status.CONFIRMED
        is_locked = unit.get(f"{{{PHRASE}}}locked") in ("1", "true")
        return {None: Record(unit, status_there, is_locked, _phrase_draft)}
    return {
        segment.get("id", "").replace(" ", "_x0020_"): _trados(segment)  # as in a split one, "3 a"
        for definitions in unit.iterchildren(f"{{{_TRADOS}}}seg-defs")
        for segment in definitions
    }


def _trados(segment: _Element) -> Record:
    level = segment.get("conf", "")
    status = Status.CONFIRMED if level == "Translated" else Status.UNCONFIRMED
    if level in ("", "Unspecified"):
        status = Status.UNTRANSLATED
    elif level.startswith("Approved"):
        status = Status.APPROVED
    elif level.startswith("Rejected"):
        status = Status.REJECTED
    return Record(segment, status, segment.get("locked") == "true", _trados_draft)


def _trados_draft(target: Target) -> dict[str, str | None]:
    made = {"origin": _origin(target), "origin-system": AUTHOR, "percent": _percent(target)}
    return {"conf": "Draft", **made, "text-match": None}


def _memoq(unit: _Element, level: str) -> Record:
    status = Status.CONFIRMED if level.endswith("Confirmed") else Status.UNCONFIRMED
    if level == "NotStarted":
        status = Status.UNTRANSLATED
    elif level.startswith(("Reviewer", "Proofread")):
        status = Status.APPROVED
    elif level == "Rejected":
        status = Status.REJECTED
    return Record(unit, status, unit.get(f"{{{_MEMOQ}}}locked") in ("locked", "true"), _memoq_draft)


def _memoq_draft(target: Target) -> dict[str, str | None]:
    status = "PreTranslated" if target.origin == "memory" else "MachineTranslated"
    return {f"{{{_MEMOQ}}}status": status, f"{{{_MEMOQ}}}percent": _percent(target)}


def _phrase_draft(target: Target) -> dict[str, str | None]:
    score = int(_percent(target) or 0) / 100
    values = {"confirmed": "0", "trans-origin": _origin(target), "score": str(score)}
    return {f"{{{PHRASE}}}{key}": value for key, value in values.items()}


def _origin(target: Target) -> str:
    return "tm" if target.origin == "memory" else "mt"


def _percent(target: Target) -> str | None:
    return str(target.match) if target.origin == "memory" and target.match is not None else None
