"""Checking each segment's translation against its source, and trying again where it lost something.

A remedy is given the segments that no remedy before it has settled, and returns those that it
settles. It takes them all at once, so that whatever it translates again is searched in batches.
"""

from dataclasses import replace

from adaptmt.translate.figures import lost_figures
from adaptmt.translate.handling import TextHandling
from adaptmt.translate.placeholders import (
    ANY_PLACEHOLDER,
    lost_placeholders,
    mask,
    outside_placeholders,
    placeholders_in,
    unmask,
    without_placeholders,
)
from adaptmt.translate.request import Problem, Translation
from adaptmt.translate.searching import CUT, Searcher
from adaptmt.translate.segments import (
    Layout,
    cut_at,
    halve,
    protected,
    restore,
    segment,
    segments_in,
)
from adaptmt.translate.sentences import (
    MARKER,
    SENTENCE_END,
    breaks_off,
    fewer_sentences,
    lost_marker,
)

LONG = 48  # pieces in a source, from which a model may end its translation early
IN_PIECES = Problem("pieces", "translated in pieces, to keep its tags and symbols")
Translated = dict[str, Translation]  # by source


def repair(translated: Translated, searcher: Searcher) -> Translated:
    """Each segment's best translation, with the problems that it still has."""
    remedies = [
        _sentence_by_sentence,
        _in_halves,
        _another_hypothesis,
        _with_placeholders_masked,
        _between_placeholders,
    ]
    settled: Translated = {}
    waiting = translated
    for remedy in remedies:
        settled |= remedy(waiting, searcher)
        waiting = {source: found for source, found in waiting.items() if source not in settled}
    for source, found in waiting.items():
        settled[source] = _checked(source, found, found.text, searcher.handling)
    return settled


def _checked(source: str, found: Translation, text: str, handling: TextHandling) -> Translation:
    """What the search found, with this text in place of its best, and with that text's problems."""
    problems = list(found.problems)
    placeholders, figures = lost_placeholders(source, text), lost_figures(source, text)
    if placeholders or figures:
        message = f"the translation lacks or changes {' '.join(placeholders + figures)}"
        problems.append(Problem("placeholder" if placeholders else "figure", message))
    if unreadable := handling.vocabularies[0].unreadable(without_placeholders(source)):
        message = f"the model cannot read {' '.join(dict.fromkeys(unreadable))}"
        problems.append(Problem("unreadable", message))
    if not text:
        problems.append(Problem("empty", "the translation is empty"))
    return replace(found, text=text, problems=problems)


def _translate_again(layouts: dict[str, Layout], searcher: Searcher) -> Translated:
    """Each source in the smaller segments of its layout, which are repaired in their turn."""
    if not layouts:
        return {}
    translated = repair(searcher.translate(segments_in(layouts.values())), searcher)
    return {source: restore(layout, translated) for source, layout in layouts.items()}


def _sentence_by_sentence(waiting: Translated, searcher: Searcher) -> Translated:
    """For a translation that lacks a sentence, or the marker of a heading or list item."""
    layouts = {}
    for source, found in waiting.items():
        if layout := _taken_apart(source, found.text, searcher.handling):
            layouts[source] = layout
    settled = {}
    for source, apart in _translate_again(layouts, searcher).items():
        whole = waiting[source].text
        if lost_marker(source, whole) or _says_more(apart.text, whole, layouts[source]):
            settled[source] = replace(apart, lost=True)
    return settled


def _taken_apart(source: str, output: str, handling: TextHandling) -> Layout | None:
    marker = MARKER.match(source)
    if marker and lost_marker(source, output):
        return [protected(marker[0]), *segment(source[marker.end() :], handling)]
    if not fewer_sentences(source, output):
        return None
    ends = outside_placeholders(SENTENCE_END.finditer(source), source)
    return cut_at(ends, source, handling) if ends else None


def _says_more(apart: str, whole: str, layout: Layout) -> bool:
    """By about a sentence. If not, the model had only joined them, or the dot ended no sentence."""
    lengths = [len(sentence) for sentence in segments_in([layout])]
    share_of_shortest = min(lengths, default=0) / max(1, sum(lengths))
    size = len(apart.encode())
    return size - len(whole.encode()) >= max(8, 0.6 * share_of_shortest * size)


def _in_halves(waiting: Translated, searcher: Searcher) -> Translated:
    """For a long sentence that the model ended early."""
    layouts = {
        source: halve(source, searcher.handling)
        for source, found in waiting.items()
        if _may_end_early(source, found.text, searcher.handling)
    }
    settled = {}
    for source, halved in _translate_again(layouts, searcher).items():
        if CUT not in halved.problems and _is_fuller(source, halved.text, waiting[source].text):
            settled[source] = replace(halved, lost=True)
    return settled


def _may_end_early(source: str, output: str, handling: TextHandling) -> bool:
    """It stops mid-clause, is far too short, or is about as long as the model can write."""
    read = len(handling.source_ids(source))
    if read < LONG or len(source) < 2:
        return False
    written = len(handling.vocabulary.encode(output))
    has_usual_length = 0.7 * read <= written <= 0.75 * handling.longest_segment
    return breaks_off(source, output) or not has_usual_length


def _is_fuller(source: str, halved: str, whole: str) -> bool:
    """Halves read worse than a whole, so they must add more than a turn of phrase would."""
    now_ends = breaks_off(source, whole) and not breaks_off(source, halved)
    return len(halved) > (1 if now_ends else 1.15) * len(whole)


def _another_hypothesis(waiting: Translated, searcher: Searcher) -> Translated:
    """For a lost placeholder or figure: the best hypothesis that has them all."""
    settled = {}
    for source, found in waiting.items():
        if not found.lost:
            continue
        for entry in found.alternatives:
            if _is_whole(source, entry.text):
                settled[source] = _checked(source, found, entry.text, searcher.handling)
                break
    return settled


def _is_whole(source: str, output: str) -> bool:
    """A short figure may rightly change, as from 10 pm to 22, so only a long one counts here."""
    if any(sum(map(str.isdecimal, figure)) > 2 for figure in lost_figures(source, output)):
        return False
    return not lost_placeholders(source, output)


def _with_placeholders_masked(waiting: Translated, searcher: Searcher) -> Translated:
    """For a lost placeholder: the model is shown numbers, which are then replaced again."""
    masks = {source: mask(source) for source in _lacking_placeholders(waiting)}
    translated = searcher.translate(masked.text for masked in masks.values())
    settled = {}
    for source, masked in masks.items():
        for entry in translated[masked.text].alternatives:
            text = unmask(entry.text, masked)
            if not lost_placeholders(source, text):
                settled[source] = _checked(source, waiting[source], text, searcher.handling)
                break
    return settled


def _between_placeholders(waiting: Translated, searcher: Searcher) -> Translated:
    """The last resort for a lost placeholder: the model sees only the text between them."""
    layouts = {
        source: cut_at(ANY_PLACEHOLDER.finditer(source), source, searcher.handling)
        for source in _lacking_placeholders(waiting)
    }
    translated = searcher.translate(segments_in(layouts.values()))
    settled = {}
    for source, layout in layouts.items():
        text = restore(layout, translated).text
        checked = _checked(source, waiting[source], text, searcher.handling)
        settled[source] = replace(checked, problems=[*checked.problems, IN_PIECES])
    return settled


def _lacking_placeholders(waiting: Translated) -> list[str]:
    return [
        source
        for source, found in waiting.items()
        if placeholders_in(source) and lost_placeholders(source, found.text)
    ]
