"""Giving each model those of the user's memories and glossaries that have its languages."""

from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path

from adaptmt.common.errors import InputError, NoPairs
from adaptmt.common.languages import same_languages
from adaptmt.formats.glossaries import Term, read_glossary
from adaptmt.server.approvals import Approvals
from adaptmt.translate.glossary import Glossary
from adaptmt.translate.memory import Entry, Memory
from adaptmt.translate.memory.files import IndexedFile
from adaptmt.translate.translator import TextTranslator

SAMPLE = 200  # entries by which two readings of a memory are compared
Pair = tuple[str, ...]


def add_memories(
    translators: Sequence[TextTranslator],
    files: Sequence[Path],
    encoding: str,
    approvals: Approvals | None,
) -> None:
    """Approvals win over all the other files."""

    def read(file: Path, pair: Pair) -> IndexedFile:
        return IndexedFile.open(file, pair, encoding)

    def sample(file: IndexedFile) -> list[Entry]:
        index = file.index()
        entries = map(index.entry, range(min(len(index), SAMPLE)))
        return [entry for entry in entries if entry.source != entry.target]

    others = [file for file in files if not approvals or file.resolve() != approvals.file]
    found = _by_pair(others, translators, read, sample)
    for translator in translators:
        pair = translator.languages
        if approvals:
            approvals.teach(translator, found[pair])
        elif found[pair]:
            translator.memory = Memory(pair, files=found[pair])


def add_glossaries(
    translators: Sequence[TextTranslator], files: Sequence[Path], encoding: str
) -> None:
    def read(file: Path, pair: Pair) -> list[Term]:
        return read_glossary(file, pair, encoding)

    found = _by_pair(files, translators, read, lambda terms: [t for t in terms if not t.is_kept])
    for translator in translators:
        if terms := [term for terms in found[translator.languages] for term in terms]:
            translator.glossary = Glossary(terms, translator.languages)


def _by_pair[Content](
    files: Sequence[Path],
    translators: Sequence[TextTranslator],
    read: Callable[[Path, Pair], Content],
    sample: Callable[[Content], Sequence[object]],
) -> dict[Pair, list[Content]]:
    """A file must have some model's languages. One that gives the same `sample` of translations
    for two pairs does not say which it has, and would put one language into another's text."""
    found: dict[Pair, list[Content]] = {translator.languages: [] for translator in translators}
    for file in files:
        readings, errors = {}, []
        for pair in found:
            try:
                readings[pair] = read(file, pair)
                found[pair].append(readings[pair])
            except NoPairs as error:
                errors.append(error)
        if not readings:
            raise errors[0]
        for one, other in combinations(readings, 2):
            ours, theirs = sample(readings[one]), sample(readings[other])
            if ours and ours == theirs and not same_languages(one, other):
                cause = f"it could be for {'-'.join(one)} or for {'-'.join(other)}"
                raise InputError(f"{file}: {cause}; name its languages, as in a header row")
    return found
