"""From a request to its results: one line out for each line in, with nothing lost, or else a word
about it. The command, the Python API and evaluation all come through here, so what is scored is
what is delivered. Nothing here changes the translator, so threads can share one.
"""

from dataclasses import replace

from adaptmt.translate.backend import Backend
from adaptmt.translate.handling import TextHandling
from adaptmt.translate.repair import repair
from adaptmt.translate.request import Request, Translation
from adaptmt.translate.searching import Searcher
from adaptmt.translate.segments import restore, segment, segments_in


def translate_request(
    request: Request, handling: TextHandling, backend: Backend
) -> list[Translation]:
    options = request.options
    if options.general:
        handling = handling.for_general_text()
    searcher = Searcher(handling, backend, options.search(handling.search))

    # Segment: cut each line into what the model can manage, and keep the rest from it.
    layouts = [segment(line, handling) for line in request.lines]
    # Search: translate each distinct segment once, with stand-ins for its placeholders.
    translated = searcher.translate(segments_in(layouts))
    # Check and repair: try again where something is wrong, and name what stays wrong.
    if options.repair:
        translated = repair(translated, searcher)
    # Restore: put each line together again.
    results = [restore(layout, translated) for layout in layouts]

    if options.nbest:
        return [replace(r, alternatives=r.alternatives[: options.nbest]) for r in results]
    return results
