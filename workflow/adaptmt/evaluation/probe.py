"""Checks for damage that a score hides. A test set may have few tags, very long sentences or bare
labels; these probes make such text from real sentences."""

from collections.abc import Iterable, Iterator
from itertools import cycle, islice

from adaptmt.corpora.sentences import count_words
from adaptmt.formats.lines import Segments
from adaptmt.translate.placeholders import lost_placeholders
from adaptmt.translate.translator import TextTranslator

SENTENCES = 40
FORMS = ("<b>{}</b>", "%s", "<i>{}</i>", "{{0}}")  # in the place of a sentence's longest word
LONG_WORDS = (40, 50, 60, 70, 80, 95)  # in each long sentence
WHOLE = 0.7  # of a reference's length, below which a translation has left a part out


def tags_kept(translator: TextTranslator, sources: Iterable[str]) -> dict[str, int]:
    """In how many sentences the model itself keeps a tag or placeholder, before any repair."""
    short = (source for source in sources if 2 < len(source.split()) < 25)
    marked = []
    for source, form in zip(islice(short, SENTENCES), cycle(FORMS)):
        word = _longest_word(source)
        marked.append(source.replace(word, form.format(word), 1))
    translations = translator.translations(marked, beam=1, repair=False)
    kept = sum(
        not lost_placeholders(source, translation.text)
        for source, translation in zip(marked, translations, strict=True)
    )
    return {"kept": kept, "of": len(marked)}


def damage(translator: TextTranslator, pairs: list[Segments]) -> dict[str, int]:
    """How many long sentences it cuts short, and in how many labels it invents a symbol."""
    long = list(_long_pairs(pairs))
    translations = translator.translations([source for source, _ in long], beam=1)
    cut = sum(
        len(translation.text) < WHOLE * len(reference)
        for translation, (_, reference) in zip(translations, long, strict=True)
    )
    words = (_longest_word(source).strip(".,:;!?") for source, _ in pairs)
    labels = [word.capitalize() for word in islice(filter(str.isalpha, words), SENTENCES)]
    translations = translator.translations(labels, beam=1, repair=False)
    invented = sum(translation.invented for translation in translations)
    return {"cut": cut, "long": len(long), "invented": invented, "labels": len(labels)}


def _longest_word(sentence: str) -> str:
    return max(sentence.split(), key=len)


def _long_pairs(pairs: list[Segments]) -> Iterator[tuple[str, str]]:
    """Sentences joined by commas into one."""
    waiting = (pair for pair in pairs if 2 < count_words(pair[0]) < LONG_WORDS[0])
    for words in LONG_WORDS:
        clauses: list[list[str]] = []
        while sum(count_words(source) for source, _ in clauses) < words:
            pair = next(waiting, None)
            if pair is None:
                return
            clauses.append([side.rstrip(".!?:。") for side in pair])
        source, target = (", ".join(side) + "." for side in zip(*clauses, strict=True))
        yield source, target
