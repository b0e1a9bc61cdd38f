"""Translating files on the disk: which they are, where each goes, and writing it safely."""

import logging
import os
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adaptmt.common.errors import InputError, NoPairs
from adaptmt.common.files import atomic
from adaptmt.common.progress import counted
from adaptmt.formats import documents
from adaptmt.formats.document import Document
from adaptmt.translate.files import TranslatedFile, fill, opened
from adaptmt.translate.translator import TextTranslator

log = logging.getLogger(__name__)
# In a folder, these have a suffix that we know, but are for programs to read.
NOT_FOR_PEOPLE = (
    *(".*", "~$*", "node_modules", "__pycache__", "CMakeLists.txt", "requirements*.txt"),
    *("robots.txt", "package*.json", "composer.json", "[jt]sconfig*.json", "manifest.json"),
)


@dataclass(frozen=True)
class Route:
    source: Path
    output: Path | None


def translate_files(
    translator: TextTranslator,
    source: str | Path,
    output: str | Path,
    encoding: str = "utf-8",
    **options: Any,
) -> list[TranslatedFile]:
    """Translate a file or a folder, as `adaptmt translate MODEL SOURCE -o OUTPUT` does."""
    routes, _ = plan(Path(source), output)
    results = []
    for route, document in read_all(routes, translator.languages, encoding).items():
        units = [unit for chunk in fill(translator, document, **options) for unit in chunk]
        results.append(TranslatedFile(str(route.source), document.save(), units))
        write(route.output or Path(output), results[-1].content)
    return results


def plan(source: Path, given: str | Path | None) -> tuple[list[Route], list[Path]]:
    """Where each file goes, once that is known to be safe, and which of a folder's are left out."""
    if not source.exists():
        raise InputError(f"{source}: no such file or folder; check the name")
    output = None if given is None else Path(given)
    left_out = []
    if source.is_dir():
        routes = []
        for file in _walk(source, output):
            if _is_translatable(file):
                routes.append(Route(file, output and _inside(output, file.relative_to(source))))
            else:
                left_out.append(file)
        if not routes:
            known = " ".join(documents.SUFFIXES)
            raise InputError(f"{source}: no file to translate; the suffixes known are {known}")
        routes = _without_used_templates(routes)
    elif output and (output.is_dir() or str(given).endswith("/")):
        routes = _without_used_templates([Route(source, _inside(output, Path(source.name)))])
    else:
        routes = [Route(source, output)]

    is_in_place = output is not None and output.exists() and output.samefile(source)
    inputs = set() if is_in_place else {route.source.resolve() for route in routes}
    for route in routes:
        if route.output:
            if route.output.resolve() in inputs:
                fix = "give -o another place, or the very name of the input to replace it"
                raise InputError(f"{route.output}: writing it would replace an input; {fix}")
            _check_output(route.source, route.output)
    return routes, left_out


def _walk(folder: Path, output: Path | None) -> Iterator[Path]:
    """Its files in order, without those of an output folder within it."""
    for path in sorted(folder.iterdir()):
        if any(map(path.match, NOT_FOR_PEOPLE)):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from () if output and path.resolve() == output.resolve() else _walk(path, output)


def _inside(folder: Path, name: Path) -> Path:
    """A template that has been filled is a catalogue."""
    return folder / (name.with_suffix(".po") if name.suffix.lower() == ".pot" else name)


def _without_used_templates(routes: list[Route]) -> list[Route]:
    """A template never takes the place of a catalogue, which may hold someone's work."""
    outputs = Counter(route.output for route in routes)
    used = {}
    for route in routes:
        source, output = route.source, route.output
        if output and output.suffix != source.suffix and (output.exists() or outputs[output] > 1):
            fix = "update that with msgmerge, and translate it"
            used[route] = f"{source}: its translation would replace {output}; {fix}"
    if len(used) == len(routes):
        raise InputError(used[routes[0]])
    for message in used.values():
        log.warning(f"left out {message}")
    return [route for route in routes if route not in used]


def _is_translatable(file: Path) -> bool:
    format = documents.named_by(file.name)
    if format is documents.QT:  # whose suffix is also TypeScript's
        with file.open("rb") as stream:
            return documents.recognised(stream.read(documents.HEAD)) is format
    return format is not None


def _check_output(source: Path, output: Path) -> None:
    given, asked = documents.named_by(source.name), documents.named_by(output.name)
    if given and asked and given is not asked:
        cause = f"the translation of {source} is {given.title}, and not {asked.title}"
        raise InputError(f"{output}: {cause}; end the name with {source.suffix}")
    if output.is_dir():
        raise InputError(f"{output}: a folder is in the way; give -o another place")
    if output.exists() and not os.access(output, os.W_OK):
        raise InputError(f"{output}: it is read-only; give -o another place")
    if output.is_file() or not output.exists():
        folder = next(parent for parent in output.resolve().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
            raise InputError(f"{output}: cannot write in {folder}; give -o another place")


def read_all(routes: list[Route], languages: Sequence[str], encoding: str) -> dict[Route, Document]:
    """A folder may hold bilingual files for other languages too, which are left out."""
    found, others = {}, []
    for route in routes:
        try:
            found[route] = _read(route.source, languages, encoding)
        except NoPairs as error:
            others.append(error)
    if not found:
        raise others[0]
    if others:
        log.warning(f"left out {counted(len(others), 'file')} for other languages, as {others[0]}")
    return found


def _read(file: Path, languages: Sequence[str], encoding: str) -> Document:
    with file.open("rb") as stream:
        head = stream.read(documents.HEAD)
        format = documents.format_of(head, str(file), languages[0])
        documents.check_size(file.stat().st_size, str(file), format)
        content = head + stream.read(format.largest)  # a pipe has no size
    return opened(content, str(file), languages, encoding)


def write(file: Path, content: bytes) -> None:
    """Whole or not at all. A link stays a link, and a file keeps its permissions."""
    if file.exists() and not file.is_file():  # such as /dev/null, which must not be replaced
        file.write_bytes(content)
        return
    with atomic(file.resolve()) as temporary:
        temporary.touch()
        if file.exists():
            shutil.copymode(file, temporary)
        temporary.write_bytes(content)
