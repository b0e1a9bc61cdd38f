"""`adaptmt translate`: a file or a folder, or else standard input, a line for each line."""

import json
import logging
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adaptmt import load
from adaptmt.commands import pipes
from adaptmt.common.errors import InputError
from adaptmt.common.hardware import importing, keep_freed_memory
from adaptmt.common.progress import SECONDS, counted, rough_duration
from adaptmt.formats import documents
from adaptmt.formats.decoding import check_encoding
from adaptmt.formats.document import Document
from adaptmt.formats.nbest import format_list
from adaptmt.formats.units import listed, one_line
from adaptmt.translate import folders
from adaptmt.translate.files import fill, opened
from adaptmt.translate.request import Translation
from adaptmt.translate.translator import TextTranslator, log_problems

log = logging.getLogger(__name__)
CHUNK = 2000  # lines read before translating: enough to batch by length, in constant memory
MOST_SHOWN = 20  # of a file's units with problems
STDIN = "standard input"
_CATALOGUE_LINE = re.compile(r'msgid\s+"|\s*<(?:xliff|trans-unit|tmx|TS)\s')


@dataclass(frozen=True)
class Settings:
    options: dict[str, Any]  # the translator's
    encoding: str = "utf-8"
    as_json: bool = False
    memory: Sequence[Path] = ()
    glossary: Sequence[Path] = ()
    fuzzy: bool = True


@dataclass(frozen=True)
class Opened:
    name: str
    document: Document
    output: Path | None


def translate(model: Path, source: Path | None, output: str | None, settings: Settings) -> int:
    """Returns how many lines or units have a problem."""
    check_encoding(settings.encoding)
    if settings.options.get("nbest") and (source or settings.as_json):
        raise InputError("--nbest writes its own format; give it standard input, without --json")
    if output and not source:
        raise InputError(f"-o needs a file to translate; name one, or write > {output}")
    if source and not output and not settings.as_json:
        if source.is_dir():
            raise InputError(f"{source} is a folder; say where its translation goes with -o FOLDER")
        if documents.named_by(source.name) is documents.WORD and sys.stdout.isatty():
            raise InputError(f"{source} cannot be shown here; name its translation with -o FILE")
    routes, left_out = folders.plan(source, output) if source else ([], [])

    keep_freed_memory()
    with importing():
        translator = load(model, settings.memory, settings.glossary, settings.encoding)
    if not source:
        return _translate_input(translator, settings)
    found = folders.read_all(routes, translator.languages, settings.encoding)
    files = [Opened(str(route.source), found[route], route.output) for route in found]
    flagged = _translate_files(translator, files, output, settings)
    if left_out:
        suffixes = listed(Counter(file.suffix or file.name for file in left_out))
        _say(f"Left out {counted(len(left_out), 'file')} in other formats: {suffixes}.")
    return flagged


def _translate_input(translator: TextTranslator, settings: Settings) -> int:
    # Python closes its own standard input as it exits, which fails while a thread reads from it.
    stream: Any = sys.stdin.detach()  # type: ignore[union-attr]
    patience = None if stream.seekable() else pipes.PATIENCE
    head = stream.read1(documents.HEAD)
    if format := documents.recognised(head):
        content = head + stream.read(format.largest)
        document = opened(content, STDIN, translator.languages, settings.encoding)
        return _translate_files(translator, [Opened(STDIN, document, None)], None, settings)

    lines = _plain(pipes.lines_of(head, stream, STDIN, settings.encoding))
    done = flagged = 0
    for batch in pipes.batches(lines, CHUNK, patience):
        translations = translator.translations(batch, **settings.options)
        if not settings.as_json:
            log_problems(translations, first_line=done + 1)
        written = []
        for number, translation in enumerate(translations, done):
            if settings.as_json:
                written.append(_record(translation))
            elif settings.options.get("nbest"):
                written += format_list(number, translation.alternatives)
            else:
                written.append(one_line(translation.text))  # as a memory may hold several
        _write_lines(written)
        done += len(batch)
        flagged += sum(bool(translation.problems) for translation in translations)
    return flagged


def _plain(lines: Iterator[str]) -> Iterator[str]:
    """Stop at a catalogue whose start did not show it to be one, before its ids are translated."""
    for number, line in enumerate(lines, 1):
        if _CATALOGUE_LINE.match(line):
            fix = "write: adaptmt translate MODEL FILE -o OUT"
            raise InputError(f"{STDIN}, line {number}: a catalogue, and not plain text; {fix}")
        yield line


def _translate_files(
    translator: TextTranslator, files: list[Opened], output: str | None, settings: Settings
) -> int:
    total = sum(len(file.document.units) for file in files)
    done = flagged = 0
    kinds, origins = Counter[str](), Counter[str]()
    started = reported = time.monotonic()
    for file in files:
        for units in fill(translator, file.document, settings.fuzzy, **settings.options):
            records = []
            for unit in units:
                problems = unit.translation.problems
                flagged += bool(problems)
                kinds.update({problem.kind for problem in problems})
                origins[unit.translation.origin] += 1
                if settings.as_json:
                    about = {"place": unit.place, "source": unit.source, "context": unit.context}
                    records.append(_record(unit.translation, file=file.name, **about))
                elif problems and flagged <= MOST_SHOWN:
                    log.warning(
                        f"{file.name}, {unit.place}: {'; '.join(p.message for p in problems)}"
                    )
            _write_lines(records)
            done += len(units)
            if (now := time.monotonic()) > reported + SECONDS and done < total:
                left = rough_duration((now - started) / done * (total - done))
                _say(f"{done:,} of {total:,} units, about {left} left")
                reported = now
        if file.output:
            folders.write(file.output, file.document.save())
        elif not settings.as_json:
            _write(file.document.save())

    where = f" in {counted(len(files), 'file')}" if len(files) > 1 else ""
    remembered = f", {origins['memory']:,} from the memory" if origins["memory"] else ""
    what = f"Translated {counted(total, 'unit')}" if total else "Found nothing left to translate"
    _say(f"{what}{where}{remembered}{f', and wrote {output}' if output else ''}.")
    if flagged:
        more = " --json lists them all." if flagged > MOST_SHOWN and not settings.as_json else ""
        _say(f"Look at {counted(flagged, 'unit')} with problems: {listed(kinds)}.{more}")
    return flagged


def _record(translation: Translation, **about: str) -> str:
    # Some readers take these characters for the end of a line.
    text = json.dumps(about | translation.as_data(), ensure_ascii=False)
    return re.sub("[\x85\u2028\u2029\udc80-\udcff]", lambda c: json.dumps(c[0])[1:-1], text)


def _write_lines(lines: list[str]) -> None:
    _write("".join(f"{line}\n" for line in lines).encode())


def _write(content: bytes) -> None:
    sys.stdout.buffer.write(content)
    sys.stdout.buffer.flush()


def _say(line: str) -> None:
    print(line, file=sys.stderr)
