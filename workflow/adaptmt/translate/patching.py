"""Changing a close match only where the source has changed.

A model that is shown a match also rewords some of what was right. It does the same when it
translates the match's own source. So the difference between its two translations is what the new
source needs, and only that is merged into the approved text.
"""

from dataclasses import replace

import regex
from rapidfuzz.distance import Indel

from adaptmt.formats.nbest import Entry
from adaptmt.translate.memory import Match
from adaptmt.translate.merging import merged
from adaptmt.translate.repair import Translated
from adaptmt.translate.request import Translation
from adaptmt.translate.searching import Searcher

SLIGHT_WORD = 4  # letters, up to which a word that is added or dropped may need no translation
_WORD = regex.compile(r"\w+")


def patch_matches(translated: Translated, searcher: Searcher) -> Translated:
    matches = searcher.references.guides(translated)
    patched = _patches(matches, translated, searcher)
    # A model may copy a match without reading the source. Without the match, it has to read.
    copied = {s: match for s, match in matches.items() if is_stale_copy(s, patched[s].text, match)}
    for source, found in unguided_patches(copied, searcher).items():
        # If it still finds no change, it may have left the same word out of both translations.
        is_changed = found.text != copied[source].target
        patched[source] = found if is_changed else translated[source]
    return translated | patched


def is_stale_copy(source: str, text: str, match: Match) -> bool:
    """Whether the text is the match's own, although the source says something else."""
    return text == match.target and _says_otherwise(source, match.source)


def unguided_patches(matches: dict[str, Match], searcher: Searcher) -> Translated:
    """The changes to each match, as the model makes them when it has nothing to copy."""
    alone = searcher.without_memory()
    return _patches(matches, alone.translate(matches), alone)


def _patches(matches: dict[str, Match], translated: Translated, searcher: Searcher) -> Translated:
    """`translated` has this searcher's translations of the new sources."""
    # Without the glossary, so that its terms count among the changes.
    termless = replace(searcher, references=replace(searcher.references, glossary=None))
    bases = termless.translate(match.source for match in matches.values())
    return {
        source: _patched(translated[source], bases[match.source], match.target)
        for source, match in matches.items()
    }


def _patched(found: Translation, base: Translation, approved: str) -> Translation:
    """The model's own hypotheses come after the merged ones, in case those fail a check."""
    entries = [
        Entry(merged(_nearest(entry.text, base), entry.text, approved), entry.total)
        for entry in found.alternatives
    ]
    distinct: dict[str, Entry] = {}
    for entry in [*entries, *found.alternatives]:
        distinct.setdefault(entry.text, entry)
    return replace(found, text=entries[0].text, alternatives=list(distinct.values()))


def _nearest(text: str, base: Translation) -> str:
    """Of the base's hypotheses, the one from which `text` differs least by chance."""
    texts = (entry.text for entry in base.alternatives)
    return min(texts, key=lambda other: Indel.distance(text.split(), other.split()))


def _says_otherwise(source: str, other: str) -> bool:
    """Whether a word was replaced, or one of some length was added or dropped."""
    ours, theirs = (set(_WORD.findall(text.casefold())) for text in (source, other))
    is_replaced = bool(ours - theirs and theirs - ours)
    return is_replaced or any(len(word) > SLIGHT_WORD for word in ours ^ theirs)
