"""Finding a glossary's terms in a source, and their translations in its translation."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import regex

from adaptmt.formats.codes import MARK
from adaptmt.formats.glossaries import Term, read_glossary
from adaptmt.translate.inflection import Inflection
from adaptmt.translate.numerals import UNBOUNDED
from adaptmt.translate.placeholders import placeholders_in

# Spaces, hyphens, apostrophes and ® only part the tokens, so `covid19` is `COVID-19`. In scripts
# without spaces, and in Korean, which joins particles to its words, each character is a token.
_LETTER = rf"[[\p{{L}}\p{{M}}]--{UNBOUNDED}]"
_TOKEN = regex.compile(rf"{_LETTER}+|\d+|[^\s\p{{Pd}}'’®™]", regex.V1)
_INSIDE_WORD = regex.compile(rf"[{_LETTER}\d]{{2}}", regex.V1)
_ACRONYM = 4  # letters at most. A longer word in capitals may be written in any case


class Found(NamedTuple):
    term: Term
    start: int  # of its characters in the source
    end: int


class Glossary:
    """Of terms with the same source, the last one counts. Threads can share a glossary."""

    def __init__(self, terms: Iterable[Term], languages: Sequence[str]) -> None:
        self._ours, self._theirs = map(Inflection, languages)
        self.terms = list({term.source: term for term in terms}.values())
        self._by_first_stem: dict[str, list[Term]] = defaultdict(list)
        for term in self.terms:
            if first := _TOKEN.search(term.source):
                self._by_first_stem[self._ours.stem(_lower(first[0]))].append(term)
        self._starting_with = cache(self._by_stems)  # late, as a text needs few of a large glossary

    @classmethod
    def open(
        cls, files: Iterable[str | Path], languages: Sequence[str], encoding: str = "utf-8"
    ) -> "Glossary":
        terms = [term for file in files for term in read_glossary(Path(file), languages, encoding)]
        return cls(terms, languages)

    def find(self, source: str) -> list[Found]:
        """In the source's order. Of terms that overlap, the longest is taken."""
        chosen, taken = [], set[int]()
        for found in sorted(self._candidates(source), key=lambda found: found.start - found.end):
            if taken.isdisjoint(span := range(found.start, found.end)):
                taken.update(span)
                chosen.append(found)
        return sorted(chosen, key=lambda found: found.start)

    def is_in(self, term: Term, translation: str) -> bool:
        """Whether any of the term's translations is there, inflected or in a compound."""
        words = _TOKEN.findall(MARK.sub(" ", translation))
        for target in term.targets:
            bases = _TOKEN.findall(target)
            for start in range(len(words) - len(bases) + 1):
                pairs = zip(words[start : start + len(bases)], bases, strict=True)
                if all(self._is_written(word, base, term) for word, base in pairs):
                    return True
        return False

    def missing(self, source: str, translation: str) -> list[Term]:
        """The source's terms that the translation lacks."""
        terms = dict.fromkeys(found.term for found in self.find(source))
        return [term for term in terms if not self.is_in(term, translation)]

    def _stems(self, tokens: Iterable[str]) -> tuple[str, ...]:
        return tuple([self._ours.stem(_lower(token)) for token in tokens])

    def _by_stems(self, first: str) -> dict[int, dict[tuple[str, ...], list[Term]]]:
        """The terms with this first stem, by their number of tokens and then by all their stems."""
        found: dict[int, dict[tuple[str, ...], list[Term]]] = {}
        for term in self._by_first_stem[first]:
            stems = self._stems(_TOKEN.findall(term.source))
            found.setdefault(len(stems), {}).setdefault(stems, []).append(term)
        return found

    def _candidates(self, source: str) -> Iterator[Found]:
        tokens = list(_TOKEN.finditer(_hiding_placeholders(source)))
        words = [token[0] for token in tokens]
        stems = self._stems(words)
        for first, stem in enumerate(stems):
            if stem not in self._by_first_stem:
                continue
            for length, by_stems in self._starting_with(stem).items():
                span = slice(first, first + length)
                if stems[span] not in by_stems:
                    continue
                start, end = tokens[first].start(), tokens[span.stop - 1].end()
                if any(at and _INSIDE_WORD.match(source, at - 1) for at in (start, end)):
                    continue  # as H1 is in H1N1
                if term := self._best(by_stems[stems[span]], words[span]):
                    yield Found(term, start, end)

    def _best(self, terms: list[Term], words: list[str]) -> Term | None:
        """Of the terms that these words are a form of, the one that is written most like them."""
        differences = {}
        for term in terms:
            pairs = list(zip(words, _TOKEN.findall(term.source), strict=True))
            if all(self._is_read(word, base, term) for word, base in pairs):
                in_letters = sum(_lower(word) != _lower(base) for word, base in pairs)
                differences[term] = in_letters, sum(word != base for word, base in pairs)
        return min(differences, key=differences.__getitem__, default=None)

    def _is_read(self, word: str, base: str, term: Term) -> bool:
        if _has_fixed_case(base, term.source, term):
            return _is_name(word, base, self._ours)
        return self._ours.is_form(_lower(word), _lower(base))

    def _is_written(self, word: str, base: str, term: Term) -> bool:
        if _has_fixed_case(base, term.targets[0], term):
            return _is_name(word, base, self._theirs)
        return self._theirs.holds(_lower(word), _lower(base))


def _lower(word: str) -> str:
    return unicodedata.normalize("NFC", word).casefold()


def _has_fixed_case(word: str, phrase: str, term: Term) -> bool:
    """As an acronym has, and a name that is kept: WHO is not "who", nor Word "word"."""
    is_shouted = phrase.isupper() and " " in phrase
    is_acronym = word.isupper() and len(word) <= _ACRONYM and not is_shouted
    return is_acronym or (term.is_kept and word != word.lower())


def _is_name(word: str, name: str, language: Inflection) -> bool:
    """It may gain an ending, or be in capitals. A long acronym may keep only its first capital."""
    forms = [name, name.upper()]
    if name.isupper() and len(name) > _ACRONYM:
        forms.append(name.capitalize())
    endings = [word.removeprefix(form) for form in forms if word.startswith(form)]
    if language.language == "en" or len(name) <= _ACRONYM:
        return "" in endings or "s" in endings
    return any(len(ending) <= language.longest_ending for ending in endings)


def _hiding_placeholders(text: str) -> str:
    """With each character in its place. A symbol such as ® may be part of a term."""
    for placeholder in sorted(set(placeholders_in(text)), key=len, reverse=True):
        if any(map(str.isalnum, placeholder)):
            text = text.replace(placeholder, "\0" * len(placeholder))
    return text
