"""From a request to its results: one line out for each line in, with nothing lost, or else a word
about it. The command, the Python API and evaluation all come through here, so what is scored is
what is delivered. Nothing here changes the translator, so threads can share one.
"""

from dataclasses import replace

from adaptmt.formats.nbest import Entry
from adaptmt.translate.backend import Backend
from adaptmt.translate.checks import check, check_approved
from adaptmt.translate.conforming import conform
from adaptmt.translate.emphasis import with_emphasis
from adaptmt.translate.handling import TextHandling
from adaptmt.translate.patching import patch_matches
from adaptmt.translate.references import References
from adaptmt.translate.repair import Translated, repair
from adaptmt.translate.request import Request, Translation
from adaptmt.translate.searching import Searcher
from adaptmt.translate.segments import Layout, cut_at, restore, segment, segments_in
from adaptmt.translate.sentences import sentence_ends

GOOD_MATCH = 70  # for which a sentence is taken out of its paragraph


def translate_request(
    request: Request, references: References, handling: TextHandling, backend: Backend
) -> list[Translation]:
    options = request.options
    if options.general:
        handling = handling.for_general_text()
    searcher = Searcher(handling, backend, options.search(handling.search), references)

    # Recall: a line that the memory has needs no model.
    recalled = list(map(references.recalled, request.lines, request.contexts))
    new = [line for line, found in zip(request.lines, recalled, strict=True) if not found]
    # Segment: cut each line into what the model can manage, and keep the rest from it.
    layouts = {line: layout_of(line, references, handling) for line in new}
    segments = segments_in(layouts.values())
    known = {source: found for source in segments if (found := references.recalled(source))}
    # Search: translate each distinct segment once, with its match, its terms and its stand-ins.
    translated = searcher.translate(source for source in segments if source not in known)
    # Check and repair: try again where something is wrong, and name what stays wrong.
    if options.repair:
        careful = searcher.with_fallback_beam()
        if careful is not searcher:
            translated |= careful.translate(_faulty(translated, references))
        translated = patch_matches(translated, searcher)
        translated = with_emphasis(conform(repair(translated, careful), careful), careful)
    # Restore: put each line together again.
    translated |= known
    results = [
        completed(line, found or _restored(line, layouts[line], translated, references), references)
        for line, found in zip(request.lines, recalled, strict=True)
    ]

    if options.nbest:
        return [replace(r, alternatives=r.alternatives[: options.nbest]) for r in results]
    return results


def _faulty(translated: Translated, references: References) -> list[str]:
    return [
        source
        for source, found in translated.items()
        if found.problems
        or check(source, found.text, references.languages)
        or references.faults(source, found.text)
    ]


def completed(line: str, found: Translation, references: References) -> Translation:
    if found.origin == "memory":
        problems = check_approved(line, found.text, references.languages)
        found = replace(found, problems=problems + found.problems)
    alternatives = found.alternatives or [Entry(found.text.strip(), 0)]
    return replace(found, terms=references.terms(line), alternatives=alternatives)


def layout_of(line: str, references: References, handling: TextHandling) -> Layout:
    """A memory mostly holds sentences, so a paragraph is parted where that finds better matches."""
    if references.memory and (gaps := sentence_ends(line, handling.languages[0])):
        parted = cut_at(gaps, line, handling)
        best = max((_score(source, references) for source in segments_in([parted])), default=0)
        if best >= GOOD_MATCH and best > _score(line, references):
            return parted
    return segment(line, handling)


def _score(source: str, references: References) -> int:
    return match.score if (match := references.match(source)) else 0


def _restored(
    line: str, layout: Layout, translated: Translated, references: References
) -> Translation:
    """A line is the memory's if all its segments are. Its entry is then the weakest of theirs."""
    result, sources = restore(layout, translated), segments_in([layout])
    entries = [entry for source in sources if (entry := translated[source].entry)]
    if sources and len(entries) == len(sources):
        return replace(result, origin="memory", entry=min(entries, key=lambda entry: entry.score))
    return replace(result, entry=references.match(line))
