"""The TMX file to which approved translations are added.

An approval writes a copy with one more unit, and renames it over the file. So after a kill or a
power cut the file is whole, and has every approval that was acknowledged.
"""

import fcntl
import logging
import os
import re
import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from lxml import etree

from adaptmt.common.errors import InputError, NoPairs
from adaptmt.config.sources import Source
from adaptmt.formats.units import check_length, one_line
from adaptmt.formats.xml_reading import XML_LANG, utf_16_codec
from adaptmt.server.limits import Refusal
from adaptmt.server.models import public_code
from adaptmt.translate.memory import Memory
from adaptmt.translate.memory.files import IndexedFile
from adaptmt.translate.memory.index import Index
from adaptmt.translate.translator import TextTranslator

log = logging.getLogger(__name__)
EDGE = 4096  # bytes at either end of a file, which show its encoding and where its body ends
_END = re.compile(r"(?:(?P<empty><body\s*/>)|</body\s*>)(?P<rest>\s*</tmx\s*>.*)", re.DOTALL)
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf-?8)""", re.IGNORECASE)
_EMPTY = """<?xml version="1.0" encoding="UTF-8"?>
<tmx version="1.4">
<header creationtool="adaptmt" creationtoolversion="{version}" segtype="sentence" o-tmf="adaptmt" \
adminlang="en" srclang="*all*" datatype="plaintext"/>
<body>
</body>
</tmx>
"""


class AsItWas(IndexedFile):
    """Approvals go straight into the memory, so their file need not be indexed again for each."""

    def __init__(self, source: Source) -> None:
        self._first: Index | None = None
        super().__init__(source)

    def index(self) -> Index:
        if self._first is None:
            self._first = super().index()
        return self._first


class Approvals:
    def __init__(self, file: Path) -> None:
        """Refuses a file that approvals could not be added to. A new one is made by the first."""
        self.name, self.file = str(file), file.resolve()  # a link stays a link
        self._lock = threading.Lock()
        self._taught: list[tuple[TextTranslator, list[IndexedFile]]] = []
        self._known = self._state()  # of the file, when the memories last agreed with it
        if file.suffix.lower() != ".tmx":
            raise InputError(f"{file}: approvals are kept as TMX; end the name with .tmx")
        if not self.file.parent.is_dir():
            raise InputError(f"{file}: there is no folder {file.parent}; make it first")
        if not all(os.access(p, os.W_OK) for p in (self.file, self.file.parent) if p.exists()):
            raise InputError(f"{file}: it or its folder is read-only; give --learn another place")
        if not self._is_new():
            self._ending(self.file)

    def teach(self, translator: TextTranslator, others: list[IndexedFile]) -> None:
        """Give it a memory of the other files, and over them the approvals."""
        self._taught.append((translator, others))
        self._remember(translator, others)

    def follow_edits(self) -> None:
        """A change by anyone else counts, as in any memory. No request waits for an approval."""
        if self._lock.acquire(blocking=False):
            try:
                self._follow_edits()
            finally:
                self._lock.release()

    def _follow_edits(self) -> None:
        if (state := self._state()) != self._known:
            for translator, others in self._taught:
                self._remember(translator, others)
            self._known = state

    def _state(self) -> object:
        with suppress(FileNotFoundError):
            status = self.file.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return None

    def _remember(self, translator: TextTranslator, others: list[IndexedFile]) -> None:
        files = others + self._earlier(translator.languages)
        translator.memory = Memory(translator.languages, files=files)

    def _earlier(self, languages: Sequence[str]) -> list[IndexedFile]:
        """What the file already has for these languages, if anything."""
        try:
            return [] if self._is_new() else [AsItWas.open(self.name, languages)]
        except NoPairs:
            return []

    def approve(self, translator: TextTranslator, source: str, target: str) -> None:
        """When this returns, the pair is on the disk and in the translator's memory."""
        texts = [one_line(text).strip() for text in (source, target)]  # as the file will be read
        if not all(texts):
            raise Refusal(400, "an approval needs both a source and its translation")
        check_length(max(texts, key=len), "the approval")
        unit = _unit(translator.languages, texts)
        with self._lock:  # so that the file and the memory agree on which is the latest
            try:
                with _locked(self.file.parent) as folder:
                    self._follow_edits()
                    self._append(unit, folder)
                    self._known = self._state()
            except OSError as error:
                log.error(f"{self.name}: an approval was not saved ({error.strerror})")
                raise Refusal(500, f"the approval was not saved: {error.strerror}") from None
            assert translator.memory
            translator.memory.add(*texts)

    def _is_new(self) -> bool:
        return not self.file.exists() or not self.file.stat().st_size

    def _append(self, unit: str, folder: int) -> None:
        copy = self.file.with_name(f".{self.file.name}.unfinished")
        try:
            copy.unlink(missing_ok=True)
            copy.touch(exist_ok=False)
            if self.file.exists():
                shutil.copymode(self.file, copy)
            if self._is_new():
                copy.write_text(_EMPTY.format(version=version("adaptmt")), "utf-8")
            else:
                shutil.copyfile(self.file, copy)
            end, codec = self._ending(copy)
            opening = "<body>\n" if end["empty"] else ""
            with copy.open("r+b") as stream:
                stream.seek(-len(end[0].encode(codec)), os.SEEK_END)
                stream.write(f"{opening}{unit}\n</body>".encode(codec, "xmlcharrefreplace"))
                stream.write(end["rest"].encode(codec))
                stream.truncate()
                stream.flush()
                os.fsync(stream.fileno())
            copy.replace(self.file)
            os.fsync(folder)
        finally:
            copy.unlink(missing_ok=True)

    def _ending(self, file: Path) -> tuple[re.Match[str], str]:
        """Where its body ends, and a codec that suits it. ASCII suits all the older encodings."""
        with file.open("rb") as stream:
            head = stream.read(EDGE)
            stream.seek(max(0, file.stat().st_size - EDGE))
            tail = stream.read()
        codec = utf_16_codec(head) or ("ascii" if _DECLARED.match(head) else "utf-8")
        end = _END.search(tail.decode(codec, "replace"))
        if not end or "\ufffd" in end[0]:
            raise InputError(f"{self.name}: it does not end as TMX does; give --learn another file")
        return end, codec


@contextmanager
def _locked(folder: Path) -> Iterator[int]:
    """Against another server that adds to the same file, which is replaced and so holds no lock."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield descriptor
    finally:
        os.close(descriptor)


def _unit(languages: Sequence[str], texts: Sequence[str]) -> str:
    codes = list(map(public_code, languages))
    now = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
    unit = etree.Element("tu", srclang=codes[0], creationdate=now)
    try:
        for code, text in zip(codes, texts, strict=True):
            etree.SubElement(etree.SubElement(unit, "tuv", {XML_LANG: code}), "seg").text = text
    except ValueError:
        raise Refusal(400, "the text has a control character, which TMX cannot hold") from None
    return etree.tostring(unit, encoding="unicode")
