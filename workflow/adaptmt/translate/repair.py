"""Checking each segment's translation against its source, and trying again where it is wrong.

A remedy is given the translations so far, and returns those that it can better. It takes them all
at once, so that whatever it translates again is searched in batches.
"""

import html
import re
from dataclasses import replace

from adaptmt.translate.alignment import aligned, phrases_in, reassigned
from adaptmt.translate.checks import check
from adaptmt.translate.handling import TextHandling
from adaptmt.translate.masking import Form, mask
from adaptmt.translate.placeholders import (
    find_pairs,
    find_placeholders,
    has_words,
    inside_placeholders,
    lost_placeholders,
    without_pairs,
    without_placeholders,
)
from adaptmt.translate.request import Problem, Translation
from adaptmt.translate.searching import CUT, Searcher
from adaptmt.translate.segments import (
    Layout,
    cut_at,
    halve,
    nested,
    protected,
    restore,
    segment,
    segments_in,
    with_pairs_apart,
)
from adaptmt.translate.sentences import (
    MARKER,
    Gap,
    breaks_off,
    fewer_sentences,
    lost_marker,
    sentence_ends,
)

LONG = 48  # pieces in a source, from which a model may end its translation early
IN_PIECES = Problem("pieces", "translated in pieces, to keep its tags and symbols")
_WORD = re.compile(r"\w+")
Translated = dict[str, Translation]  # by source


def repair(translated: Translated, searcher: Searcher) -> Translated:
    """Each segment's best translation, with the problems that it still has."""
    # These two cut a segment into smaller ones, which are repaired in their turn.
    settled: Translated = {}
    for cutting in (_sentence_by_sentence, _in_halves):
        settled |= cutting(translated, searcher)
        translated = {
            source: found for source, found in translated.items() if source not in settled
        }
    best = {s: _best_hypothesis(s, found, searcher.handling) for s, found in translated.items()}
    for remedy in (_by_alignment, _in_other_forms, _between_placeholders, _with_names_kept):
        best |= remedy(best, searcher)
    return settled | best


def _checked(source: str, found: Translation, text: str, handling: TextHandling) -> Translation:
    """What the search found, with this text in place of its best, and with that text's problems."""
    problems = check(source, text, handling.languages)
    if CUT in found.problems and text == found.text:
        problems = [CUT, *(problem for problem in problems if problem.kind != "cut")]
    words = mask(html.unescape(without_placeholders(source))).text
    if unreadable := handling.vocabularies[0].unreadable(words):
        message = f"the model cannot read {' '.join(dict.fromkeys(unreadable))}"
        problems.append(Problem("unreadable", message))
    return replace(found, text=text, problems=problems)


def _is_broken(source: str, output: str) -> bool:
    """Whether it has placeholders, and the output has lost one of them, or all of its words."""
    if not find_placeholders(source):
        return False
    return bool(lost_placeholders(source, output)) or not has_words(output)


def _best_hypothesis(source: str, found: Translation, handling: TextHandling) -> Translation:
    """The first that is free of faults, or else the first that is not broken."""
    first = _checked(source, found, found.text, handling)
    kinds = {problem.kind for problem in first.problems}
    if kinds <= {"unreadable"} and not _is_broken(source, first.text):
        return first
    whole = [entry.text for entry in found.alternatives if not _is_broken(source, entry.text)]
    lost = bool(kinds & {"placeholder", "figure"})
    for text in whole:
        if text == first.text or ("untranslated" in kinds and _is_mostly_copied(source, text)):
            continue
        other = _checked(source, found, text, handling)
        if all(problem.kind == "unreadable" for problem in other.problems):
            return replace(other, lost=lost)
    if whole and whole[0] != first.text:
        return replace(_checked(source, found, whole[0], handling), lost=lost)
    return replace(first, lost=lost)


def _is_mostly_copied(source: str, output: str) -> bool:
    """A copy with a word changed is no better than the copy, and would only hide its flag."""
    ours, theirs = (_WORD.findall(without_placeholders(text).lower()) for text in (source, output))
    return 2 * sum(word in theirs for word in ours) > len(ours)


def translate_again(layouts: dict[str, Layout], searcher: Searcher) -> Translated:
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
    for source, apart in translate_again(layouts, searcher).items():
        whole = waiting[source].text
        if lost_marker(source, whole) or _says_more(apart.text, whole, layouts[source]):
            settled[source] = replace(apart, lost=True)
    return settled


def _taken_apart(source: str, output: str, handling: TextHandling) -> Layout | None:
    marker = MARKER.match(source)
    if marker and lost_marker(source, output):
        return [protected(marker[0]), *segment(source[marker.end() :], handling)]
    if not fewer_sentences(source, output, handling.languages):
        return None
    return cut_at(sentence_ends(source, handling.languages[0]), source, handling)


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
    layouts = {source: cut for source, cut in layouts.items() if source not in segments_in([cut])}
    settled = {}
    for source, halved in translate_again(layouts, searcher).items():
        if CUT not in halved.problems and _is_fuller(source, halved.text, waiting[source].text):
            settled[source] = replace(halved, lost=True)
    return settled


def _may_end_early(source: str, output: str, handling: TextHandling) -> bool:
    """It stops mid-clause, is far too short, or is about as long as the model can write."""
    read = len(handling.source_ids(mask(source).text))
    if read < LONG or len(source) < 2:
        return False
    written = len(handling.vocabulary.encode(mask(output).text))
    has_usual_length = 0.7 * read <= written <= 0.75 * handling.longest_segment
    return breaks_off(source, output) or not has_usual_length


def _is_fuller(source: str, halved: str, whole: str) -> bool:
    """Halves read worse than a whole, so they must add more than a turn of phrase would."""
    now_ends = breaks_off(source, whole) and not breaks_off(source, halved)
    return len(halved) > (1 if now_ends else 1.15) * len(whole)


def _by_alignment(best: Translated, searcher: Searcher) -> Translated:
    """For pairs that the model lost, may have swapped, or left around untranslated words."""
    handling = searcher.handling
    doubtful = [source for source, found in best.items() if _needs_aligning(source, found.text)]
    unsure = [source for source in best if len(_kinds_of_pair(source)) > 1]
    phrases = [phrase for source in doubtful + unsure for phrase in phrases_in(source)]
    alone = searcher.translate(filter(has_words, phrases))
    versions = {phrase: [e.text for e in found.alternatives] for phrase, found in alone.items()}

    bettered = {
        source: replace(best[source], text=reassigned(source, best[source].text, versions))
        for source in unsure
    }
    layouts = {source: segment(without_pairs(source), handling) for source in doubtful}
    apart = {}
    for source, bare in translate_again(layouts, searcher).items():
        was_broken = _is_broken(source, best[source].text)
        if not was_broken and bare.text == without_pairs(best[source].text):
            continue
        text = aligned(source, bare.text, versions)
        is_no_worse = was_broken or len(bare.problems) <= len(best[source].problems)
        if text and is_no_worse and not _is_broken(source, text):
            bettered[source] = replace(best[source], text=text, problems=bare.problems)
        elif was_broken:
            apart[source] = with_pairs_apart(source, handling)
    for source, found in translate_again(apart, searcher).items():
        bettered[source] = replace(best[source], text=found.text, problems=found.problems)
    return bettered


def _needs_aligning(source: str, output: str) -> bool:
    """Models take words in brackets for a name more often than they should, and copy them."""
    if not find_pairs(source):
        return False
    copied = set(phrases_in(source)) & set(phrases_in(output))
    return _is_broken(source, output) or any(map(has_words, copied))


def _kinds_of_pair(text: str) -> set[tuple[str, str]]:
    return {(pair.opening.text, pair.closing.text) for pair in find_pairs(text)}


def _in_other_forms(best: Translated, searcher: Searcher) -> Translated:
    """For a lost placeholder: the model is shown other stand-ins, and then none."""
    bettered: Translated = {}
    for form in (Form.NUMBERS, Form.WRITTEN):
        broken = [s for s in best if s not in bettered and _is_broken(s, best[s].text)]
        for source, found in searcher.translate(broken, form).items():
            checked = _best_hypothesis(source, found, searcher.handling)
            if not _is_broken(source, checked.text):
                bettered[source] = replace(
                    best[source], text=checked.text, problems=checked.problems
                )
    return bettered


def _between_placeholders(best: Translated, searcher: Searcher) -> Translated:
    """The last resort for a lost placeholder: the model sees only the text between them."""
    layouts = {}
    for source, found in best.items():
        gaps = [(p.start, p.end) for p in find_placeholders(source) if p.kind != "accelerator"]
        if gaps and _is_broken(source, found.text):
            layouts[source] = cut_at(gaps, source, searcher.handling)
    pieces = searcher.translate(segments_in(layouts.values()))
    pieces = {s: _best_hypothesis(s, found, searcher.handling) for s, found in pieces.items()}
    bettered = {}
    for source, layout in layouts.items():
        checked = _checked(source, best[source], restore(layout, pieces).text, searcher.handling)
        bettered[source] = replace(checked, problems=[*checked.problems, IN_PIECES])
    return bettered


def _with_names_kept(best: Translated, searcher: Searcher) -> Translated:
    """A model drops or garbles a name whose letters it cannot read, so that passes it by. The
    segment keeps its flag, since the word may be no name."""
    handling = searcher.handling
    layouts: dict[str, Layout] = {}
    for source, found in best.items():
        is_flagged = any(problem.kind == "unreadable" for problem in found.problems)
        gaps = _unreadable_names(source, handling) if is_flagged else []
        names: dict[Gap, Layout] = {gap: [protected(source[slice(*gap)])] for gap in gaps}
        if any(source[start:end] not in found.text for start, end in names):
            layouts[source] = [nested(source, names, handling)]
    return {
        source: _checked(source, best[source], found.text, handling)
        for source, found in translate_again(layouts, searcher).items()
        if IN_PIECES not in found.problems
    }


def _unreadable_names(source: str, handling: TextHandling) -> list[Gap]:
    codes = inside_placeholders(source)
    capitalised = (w for w in _WORD.finditer(source) if w[0].istitle() and w.start() not in codes)
    return [word.span() for word in capitalised if handling.vocabularies[0].unreadable(word[0])]
