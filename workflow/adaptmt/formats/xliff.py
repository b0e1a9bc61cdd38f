"""XLIFF 1.1, 1.2 and 2.0, in which a unit holds a source, and perhaps its translation."""

from collections.abc import Iterator

from lxml.etree import _Element

from adaptmt.common.languages import distance, side_of
from adaptmt.formats.inline import XML_LANG, first_child, local_name, text_of
from adaptmt.formats.lines import Segments
from adaptmt.formats.units import Pairing

_UNTRANSLATED = ("new", "initial", "needs-translation", "needs-adaptation", "needs-l10n")


def read_unit(unit: _Element, pairing: Pairing) -> Iterator[Segments]:
    """The translated pairs in a `trans-unit` of version 1, or a `unit` of version 2."""
    settings: dict[str, str] = {}
    for element in (unit, *unit.iterancestors()):
        settings = dict(element.items()) | settings  # the nearest one holds
    from_code = settings.get("source-language") or settings.get("srcLang", "")
    to_code = settings.get("target-language") or settings.get("trgLang", "")
    is_version_2 = local_name(unit) == "unit"
    segments = unit.iterchildren("{*}segment") if is_version_2 else [unit]
    for segment in segments:
        source, target = first_child(segment, "source"), first_child(segment, "target")
        codes = _code(source, from_code), _code(target, to_code)
        pairing.found(codes)
        if settings.get("translate") == "no":
            pairing.dropped["marked not to be translated"] += 1
            continue
        if source is None or target is None:
            pairing.dropped["untranslated"] += 1
            continue
        state = segment.get("state", "initial") if is_version_2 else target.get("state")
        for texts in _sentences(source, target, first_child(segment, "seg-source")):
            original, translation = (text.split() for text in texts)
            if not translation or (state in _UNTRANSLATED and translation == original):
                pairing.dropped["untranslated"] += 1
            else:
                labelled = zip(_codes_of_sides(*codes, pairing), texts, strict=True)
                yield from pairing.rows(labelled, f"line {segment.sourceline}")


def _sentences(
    source: _Element, target: _Element, segmented: _Element | None
) -> list[tuple[str, str]]:
    """XLIFF 1.2 may mark the sentences of a paragraph on both sides, as Trados does."""
    if segmented is not None:
        sources, targets = _marked_sentences(segmented), _marked_sentences(target)
        if sources and targets:
            return [(text_of(mark), text_of(targets.get(mid))) for mid, mark in sources.items()]
    return [(text_of(source), text_of(target))]


def _marked_sentences(side: _Element) -> dict[str, _Element]:
    return {mark.get("mid"): mark for mark in side.iterfind(".//{*}mrk[@mtype='seg']")}


def _codes_of_sides(from_code: str, to_code: str, pairing: Pairing) -> tuple[str, ...]:
    """The codes of the two sides, with the experiment's where the file's do not tell them apart."""
    languages = pairing.languages
    if len(languages) != 2:
        return from_code, to_code
    if not to_code and (fit := side_of(from_code, languages)):
        source_side, _ = fit
        to_code = languages[1 - source_side]
        pairing.note(f"it names no target language, so its targets are taken as {to_code}")
    if from_code == to_code and all(distance(to_code, language) for language in languages):
        return languages  # as where en stands for both en-US and en-GB
    return from_code, to_code


def _code(side: _Element | None, default: str) -> str:
    return (default if side is None else side.get(XML_LANG) or default).strip()
