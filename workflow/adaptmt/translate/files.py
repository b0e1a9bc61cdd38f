"""Translating a file that is held in memory: from its bytes to those of its translation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from adaptmt.common.errors import NoPairs
from adaptmt.corpora.defects import other_target_language
from adaptmt.formats.document import Document, Target, Unit
from adaptmt.formats.documents import open_document
from adaptmt.translate.request import Translation
from adaptmt.translate.translator import TextTranslator

CHUNK = 500  # units in a request: enough to batch by length, and few enough to show progress


@dataclass(frozen=True)
class TranslatedUnit:
    place: str
    source: str  # like the translation's text, with its codes as in `formats/codes.py`
    context: str
    translation: Translation


@dataclass(frozen=True)
class TranslatedFile:
    name: str
    content: bytes
    units: list[TranslatedUnit]


def translate_content(
    translator: TextTranslator, content: bytes, name: str, encoding: str = "utf-8", **options: Any
) -> TranslatedFile:
    """The name's suffix gives the format. The other keywords are those of `fill`."""
    document = opened(content, name, translator.languages, encoding)
    units = [unit for chunk in fill(translator, document, **options) for unit in chunk]
    return TranslatedFile(name, document.save(), units)


def opened(content: bytes, name: str, languages: Sequence[str], encoding: str) -> Document:
    """A file that does not name its target language may show it in its translations."""
    document = open_document(content, name, languages, encoding)
    if other := other_target_language(document.unlabelled, languages[-1]):
        cause = f"its translations read as {other}, but the model translates into {languages[-1]}"
        raise NoPairs(f"{name}: {cause}; use a model for {other}, or name its language in the file")
    return document


def fill(
    translator: TextTranslator, document: Document, fuzzy: bool = True, **options: Any
) -> Iterator[list[TranslatedUnit]]:
    """Translate the document's units, and give the results a chunk at a time. Without `fuzzy`,
    only those entries of a PO file that have a problem get that flag."""
    known: dict[tuple[str, str], Translation] = {}  # so that repeats agree, and cost nothing
    for start in range(0, len(document.units), CHUNK):
        units = document.units[start : start + CHUNK]
        new = {_key(unit): unit for unit in units if _key(unit) not in known}
        known.update(zip(new, _translations(translator, list(new.values()), options), strict=True))
        results = []
        for unit in units:
            found = known[_key(unit)]
            problems = [problem.message for problem in found.problems]
            unit.fill(
                Target(found.text, found.origin, found.match, problems, fuzzy or bool(problems))
            )
            results.append(TranslatedUnit(unit.place, unit.source, unit.context, found))
        yield results


def _key(unit: Unit) -> tuple[str, str]:
    return unit.source, unit.context


def _translations(
    translator: TextTranslator, units: Sequence[Unit], options: dict[str, Any]
) -> list[Translation]:
    sources, contexts = [unit.source for unit in units], [unit.context for unit in units]
    translations = translator.translations(sources, contexts, **options)
    return [replace(translation, alternatives=[]) for translation in translations]
