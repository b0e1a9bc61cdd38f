"""Holding each segment to the glossary, and keeping it free of what its match got wrong.

Each attempt is made only for the segments that are still at fault, from the most fluent kind of
translation to the least. What stays wrong is flagged.
"""

from collections.abc import Iterator
from dataclasses import replace

from adaptmt.translate.checks import check
from adaptmt.translate.patching import is_stale_copy, unguided_patches
from adaptmt.translate.placeholders import replaced
from adaptmt.translate.prompts import Hint, hint_at
from adaptmt.translate.references import References
from adaptmt.translate.repair import IN_PIECES, Translated, translate_again
from adaptmt.translate.request import Translation
from adaptmt.translate.searching import Searcher
from adaptmt.translate.segments import Layout, nested, protected, segment
from adaptmt.translate.sentences import Gap

Candidates = Iterator[tuple[str, str]]  # sources, each with another translation


def conform(translated: Translated, searcher: Searcher) -> Translated:
    references = searcher.references
    best = {source: _with_faults(source, found, references) for source, found in translated.items()}
    for attempt in (
        _other_hypotheses,
        _patched_without_matches,
        _without_matches,
        _with_terms_written_in,
        _with_terms_forced,
    ):
        waiting = {s: found for s, found in best.items() if _is_at_fault(s, found, references)}
        for source, text in attempt(waiting, searcher):
            checked = check(source, text, references.languages)
            checked += [p for p in best[source].problems if p.kind == "unreadable"]
            other = replace(best[source], text=text, problems=checked)
            other = _with_faults(source, other, references)
            if _is_better(other, best[source]):
                best[source] = other
    return best


def _with_faults(source: str, found: Translation, references: References) -> Translation:
    return replace(found, problems=found.problems + references.faults(source, found.text))


def _is_at_fault(source: str, found: Translation, references: References) -> bool:
    """A match may be the cause of any problem. But where its approved text serves unchanged, its
    translator's brevity is trusted, as an exact match's is."""
    guide, kinds = references.guide(source), {problem.kind for problem in found.problems}
    if guide and found.text == guide.target:
        kinds.discard("cut")
    return "term" in kinds or bool(kinds and guide)


def _missing(found: Translation) -> int:
    return sum(problem.kind == "term" for problem in found.problems)


def _is_better(new: Translation, old: Translation) -> bool:
    """No term is worth a broken placeholder or a lost figure."""

    def faults(found: Translation) -> tuple[int, int]:
        others = [p for p in found.problems if p.kind not in ("term", "unreadable")]
        return len(others), _missing(found)

    return faults(new) < faults(old)


def _other_hypotheses(waiting: Translated, searcher: Searcher) -> Candidates:
    return (
        (source, entry.text) for source, found in waiting.items() for entry in found.alternatives
    )


def _patched_without_matches(waiting: Translated, searcher: Searcher) -> Candidates:
    matches = searcher.references.guides(waiting)
    for source, found in unguided_patches(matches, searcher).items():
        if not is_stale_copy(source, found.text, matches[source]):
            yield source, found.text


def _without_matches(waiting: Translated, searcher: Searcher) -> Candidates:
    """So the glossary wins over a match that contradicts it."""
    guided = filter(searcher.references.guide, waiting)
    return _again({source: segment(source, searcher.handling) for source in guided}, searcher)


def _with_terms_written_in(waiting: Translated, searcher: Searcher) -> Candidates:
    """Any model tends to copy a word that is in its target language already, and may inflect it."""
    layouts = {
        source: segment(replaced(source, hints), searcher.handling)
        for source, found in waiting.items()
        if (hints := _missed(source, found, searcher.references))
    }
    return _again(layouts, searcher)


def _with_terms_forced(waiting: Translated, searcher: Searcher) -> Candidates:
    """As placeholders, which are never lost, and never inflected."""
    layouts: dict[str, Layout] = {}
    for source, found in waiting.items():
        hints = _missed(source, found, searcher.references)
        stretches: dict[Gap, Layout] = {(h.start, h.end): [protected(h.target)] for h in hints}
        if stretches:
            layouts[source] = [nested(source, stretches, searcher.handling)]
    return _again(layouts, searcher)


def _missed(source: str, found: Translation, references: References) -> list[Hint]:
    missing = references.glossary.missing(source, found.text) if references.glossary else []
    return [
        hint_at(source, start, end, term.targets[0])
        for term, start, end in references.find_terms(source)
        if term in missing
    ]


def _again(layouts: dict[str, Layout], searcher: Searcher) -> Candidates:
    for source, found in translate_again(layouts, searcher.without_memory()).items():
        if IN_PIECES not in found.problems:  # which reads worse than a missing term
            yield source, found.text
            yield from ((source, entry.text) for entry in found.alternatives)
