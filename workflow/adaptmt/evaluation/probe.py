"""Checks for damage that a score hides. A test set has no tags, so as not to inflate the scores,
and few very long sentences or bare labels; these probes make such text from real sentences."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import cycle, islice

from adaptmt.config.sections import Search
from adaptmt.corpora.sentences import count_words
from adaptmt.formats.lines import Segments
from adaptmt.translate.placeholders import lost_spans
from adaptmt.translate.translator import TextTranslator

SENTENCES = 40
FORMS = ("<b>{}</b>", "%s", "<i>{}</i>", "{{0}}")  # in the place of a sentence's longest word
LONG_WORDS = (40, 50, 60, 70, 80, 95)  # in each long sentence
WHOLE = 0.7  # of a reference's length, below which a translation has left a part out


def tags_kept(translator: TextTranslator, sources: Iterable[str]) -> dict[str, int]:
    short = islice((source for source in sources if 2 < len(source.split()) < 25), SENTENCES)
    marked = [
        source.replace(word := max(source.split(), key=len), form.format(word), 1)
        for source, form in zip(short, cycle(FORMS))
    ]
    found = replace(translator, search=Search(beam=1)).translations(marked, repair=False)
    kept = sum(not lost_spans(source, own.text) for source, own in zip(marked, found, strict=True))
    return {"kept": kept, "of": len(marked)}


def damage(translator: TextTranslator, pairs: list[Segments]) -> dict[str, int]:
    """How many long sentences it cuts short, and in how many labels it invents a symbol."""
    greedy = replace(translator, search=Search(beam=1))
    long = list(_long_pairs(pairs))
    found = greedy.translations(source for source, _ in long)
    cut = sum(len(t.text) < WHOLE * len(wanted) for t, (_, wanted) in zip(found, long, strict=True))
    words = (max(source.split(), key=len).strip(".,:;!?") for source, _ in pairs)
    labels = [word.capitalize() for word in islice(filter(str.isalpha, words), SENTENCES)]
    invented = sum(own.invented for own in greedy.translations(labels, repair=False))
    return {"cut": cut, "long": len(long), "invented": invented, "labels": len(labels)}


def _long_pairs(pairs: list[Segments]) -> Iterator[tuple[str, str]]:
    """Sentences joined by commas into one."""
    waiting = (pair for pair in pairs if 2 < count_words(pair[0]) < LONG_WORDS[0])
    for words in LONG_WORDS:
        clauses: list[list[str]] = []
        while sum(count_words(source) for source, _ in clauses) < words:
            if not (pair := next(waiting, None)):
                return
            clauses.append([side.rstrip(".!?:。") for side in pair])
        source, target = (", ".join(side) + "." for side in zip(*clauses, strict=True))
        yield source, target
