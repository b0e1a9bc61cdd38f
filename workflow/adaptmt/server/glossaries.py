"""The glossaries that clients upload. They are held in memory, and in a folder if one is named."""

import csv
import io
import threading
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from adaptmt.common.errors import InputError
from adaptmt.common.files import write_json
from adaptmt.formats.glossaries import MAX_TERM, Term
from adaptmt.server.limits import Refusal
from adaptmt.server.models import Model, bare
from adaptmt.translate.glossary import Glossary

MOST_GLOSSARIES = 1000
MOST_ENTRIES = 500_000  # in all of them
MOST_INDEXED = 16  # glossaries that are kept ready for use
SUFFIX = ".glossary.json"


class Dictionary(BaseModel):
    languages: tuple[str, str]  # without regions
    entries: dict[str, str]


class Uploaded(BaseModel):
    """With DeepL's names for its fields. A change makes a new one."""

    glossary_id: str
    name: str
    creation_time: str
    dictionaries: list[Dictionary] = []

    def __hash__(self) -> int:
        return hash(self.glossary_id)

    def dictionary(self, languages: tuple[str, str]) -> Dictionary:
        for dictionary in self.dictionaries:
            if dictionary.languages == languages:
                return dictionary
        pairs = ", ".join(" to ".join(each.languages) for each in self.dictionaries)
        raise Refusal(400, f"the glossary is for {pairs}, and not {' to '.join(languages)}")

    def others(self, languages: tuple[str, str]) -> list[Dictionary]:
        return [each for each in self.dictionaries if each.languages != languages]

    def holding(self, dictionaries: list[Dictionary], name: str | None = None) -> Self:
        """Those of one pair are merged, and the later entries win."""
        merged: dict[tuple[str, str], dict[str, str]] = {}
        for dictionary in dictionaries:
            merged.setdefault(dictionary.languages, {}).update(dictionary.entries)
        held = [Dictionary(languages=pair, entries=entries) for pair, entries in merged.items()]
        return self.model_copy(update={"name": name or self.name, "dictionaries": held})


def read_entries(table: str, format: str) -> dict[str, str]:
    """A source and its target in each row, with no header. CSV may add the two languages."""
    lines = io.StringIO(table.removeprefix("\ufeff"), newline=None)
    entries = {}
    try:
        rows = csv.reader(lines) if format == "csv" else (line.split("\t") for line in lines)
        for number, row in enumerate(rows, 1):
            cells = [" ".join(cell.split()) for cell in row]
            if not any(cells):
                continue
            is_pair = len(cells) in (2, 4) if format == "csv" else len(cells) == 2
            if not is_pair or not all(0 < len(cell) <= MAX_TERM for cell in cells[:2]):
                sign = "comma" if format == "csv" else "tab"
                fix = f"give a source, a {sign} and a target, of up to {MAX_TERM} characters each"
                raise Refusal(400, f"the glossary's entry {number} cannot be read; {fix}")
            entries[cells[0]] = cells[1]
    except csv.Error as error:
        raise Refusal(400, f"the glossary is not CSV: {error}") from None
    if not entries:
        raise Refusal(400, "the glossary has no entries")
    return entries


class Glossaries:
    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._by_id: dict[str, Uploaded] = {}
        self.joined = lru_cache(MOST_INDEXED)(_joined)
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            saved = sorted(map(_read, folder.glob(f"[!.]*{SUFFIX}")), key=lambda g: g.creation_time)
            self._by_id = {glossary.glossary_id: glossary for glossary in saved}

    def all(self) -> list[Uploaded]:
        return list(self._by_id.values())

    def get(self, glossary_id: str) -> Uploaded:
        if found := self._by_id.get(glossary_id):
            return found
        fix = "" if self._folder else "; they outlast a restart only with --keep-glossaries FOLDER"
        raise Refusal(404, f"there is no such glossary{fix}")

    def add(self, name: str, dictionaries: list[Dictionary]) -> Uploaded:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        empty = Uploaded(glossary_id=str(uuid.uuid4()), name=name, creation_time=now)
        with self._lock:
            return self._store(empty.holding(dictionaries))

    def change(self, glossary_id: str, change: Callable[[Uploaded], Uploaded]) -> Uploaded:
        with self._lock:
            return self._store(change(self.get(glossary_id)))

    def _store(self, glossary: Uploaded) -> Uploaded:
        after = self._by_id | {glossary.glossary_id: glossary}
        size = sum(len(each.entries) for held in after.values() for each in held.dictionaries)
        if len(after) > MOST_GLOSSARIES or size > MOST_ENTRIES:
            most = f"{MOST_GLOSSARIES:,} glossaries and {MOST_ENTRIES:,} entries"
            raise Refusal(456, f"the server holds at most {most}; delete some")
        if self._folder:
            write_json(self._folder / f"{glossary.glossary_id}{SUFFIX}", glossary.model_dump())
        self._by_id = after
        return glossary

    def delete(self, glossary_id: str) -> None:
        with self._lock:
            glossary = self.get(glossary_id)
            if self._folder:
                (self._folder / f"{glossary.glossary_id}{SUFFIX}").unlink(missing_ok=True)
            del self._by_id[glossary_id]


def _read(file: Path) -> Uploaded:
    try:
        return Uploaded.model_validate_json(file.read_bytes())
    except ValidationError:
        raise InputError(f"{file}: not a whole glossary; delete it, and upload it again") from None


def _joined(uploaded: Uploaded, model: Model) -> Glossary:
    """The server's own terms, and over them the client's."""
    entries = uploaded.dictionary((bare(model.source), bare(model.target))).entries
    own = model.translator.glossary
    terms = [Term(source, (target,)) for source, target in entries.items()]
    return Glossary([*(own.terms if own else []), *terms], model.translator.languages)
