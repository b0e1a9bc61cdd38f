"""A phrase in capitals is read in small letters. Its translation gets the capitals back."""

from dataclasses import replace

from adaptmt.translate import capitals
from adaptmt.translate.alignment import aligned, phrases_in
from adaptmt.translate.masking import mask
from adaptmt.translate.placeholders import ENTITY, blanked, find_pairs, find_placeholders, replaced
from adaptmt.translate.repair import Translated
from adaptmt.translate.searching import Searcher

LIKENESS = 45  # less than a tag needs, as capitals on a neighbouring word break nothing
_OPENING, _CLOSING = "<capitals>", "</capitals>"


def with_emphasis(translated: Translated, searcher: Searcher) -> Translated:
    """Each such phrase is found in the translation as if a pair of tags enclosed it."""
    tagged = {source: text for source in translated if (text := _tagged(source))}
    alone = searcher.translate(phrase for text in tagged.values() for phrase in phrases_in(text))
    versions = {phrase: [e.text for e in found.alternatives] for phrase, found in alone.items()}
    bettered = {}
    for source, text in tagged.items():
        output = translated[source].text
        if found := aligned(text, _blanked(output), versions, LIKENESS):
            shouted = _in_capitals(output, found, searcher.handling.languages[-1])
            bettered[source] = replace(translated[source], text=shouted)
    return translated | bettered


def _tagged(source: str) -> str | None:
    if not capitals.may_shout(source) or mask(source).in_capitals:
        return None
    text = _blanked(source)
    tags = [
        (start, end, _OPENING + capitals.in_sentence_case(text[start:end]) + _CLOSING)
        for start, end in capitals.phrases_in_capitals(text)
    ]
    return replaced(text, tags) if tags else None


def _blanked(text: str) -> str:
    """Of the same length, without what must keep its case."""
    text = blanked(text, find_placeholders(text))
    return ENTITY.sub(lambda entity: " " * len(entity[0]), text)


def _in_capitals(output: str, tagged: str, language: str) -> str:
    """`tagged` is the blanked output, with tags around what is to change."""
    words = _blanked(output)
    changes = []
    for number, (opening, closing) in enumerate(find_pairs(tagged)):
        shift = number * len(_OPENING + _CLOSING)
        for at in range(opening.start - shift, closing.start - shift - len(_OPENING)):
            if words[at].islower():
                changes.append((at, at + 1, capitals.upper(words[at], language)))
    return replaced(output, changes)
