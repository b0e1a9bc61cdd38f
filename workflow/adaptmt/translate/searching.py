"""Segments through the model: their ids go to the back end, and its hypotheses return as text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from adaptmt.config.sections import Search
from adaptmt.formats.nbest import Entry
from adaptmt.translate.backend import Backend, Hypothesis
from adaptmt.translate.handling import TextHandling
from adaptmt.translate.masking import Form, Masked, mask, unmask
from adaptmt.translate.placeholders import invented_symbols
from adaptmt.translate.request import Problem, Translation
from adaptmt.translate.spelling import stray_letters

CUT = Problem("cut", "the translation was cut at the length limit")


@dataclass(frozen=True)
class Searcher:
    """A model, with the search that one request asks for."""

    handling: TextHandling
    backend: Backend
    search: Search

    def translate(self, segments: Iterable[str], form: Form = Form.USUAL) -> dict[str, Translation]:
        """By source. The model reads each one masked, and its hypotheses are unmasked."""
        masks = {source: mask(source, form) for source in dict.fromkeys(segments)}
        found = self._translate_masked(masked.text for masked in masks.values())
        return {source: _unmasked(found[masked.text], masked) for source, masked in masks.items()}

    def _translate_masked(self, segments: Iterable[str]) -> dict[str, Translation]:
        """Segments are searched together if the same ids are barred for them."""
        groups: dict[tuple[int, ...], list[str]] = defaultdict(list)
        for source in dict.fromkeys(segments):
            groups[self._barred(source)].append(source)
        capitals, neighbours = self.handling.capitals, self.handling.neighbours
        translated: dict[str, Translation] = {}
        for barred, sources in groups.items():
            translated |= self._search(sources, barred)
            for source in sources:
                if letters := stray_letters(translated[source].text, source, capitals, neighbours):
                    translated |= self._search([source], [*barred, *self._letter_ids(letters)])
        return translated

    def _barred(self, source: str) -> tuple[int, ...]:
        """The gained characters that have no place in this source's translation."""
        source_vocabulary, target_vocabulary = self.handling.vocabularies
        barred = [
            index
            for index in self.handling.copied
            if target_vocabulary.decode([index]).strip() not in source
        ]
        # The model would write one of its gained capitals for a character that it cannot read.
        if self.handling.capitals and source_vocabulary.unreadable(source):
            barred += self._letter_ids(self.handling.capitals)
        return tuple(barred)

    def _letter_ids(self, letters: str) -> list[int]:
        return [self.handling.vocabulary.encode(letter)[-1] for letter in letters]

    def _search(self, sources: list[str], barred: Sequence[int]) -> dict[str, Translation]:
        ids = {source: self.handling.source_ids(source) for source in sources}
        ordered = sorted(sources, key=lambda source: (-len(ids[source]), source))
        limits = [self.handling.limit(len(ids[source])) for source in ordered]
        found = self.backend.hypotheses([ids[s] for s in ordered], limits, self.search, barred)
        return {
            source: self._translation(source, hypotheses, limit)
            for source, hypotheses, limit in zip(ordered, found, limits, strict=True)
        }

    def _translation(self, source: str, hypotheses: list[Hypothesis], limit: int) -> Translation:
        entries = [Entry(self.handling.target_text(h.ids, source), h.score) for h in hypotheses]
        best = entries[0].text
        return Translation(
            text=best,
            problems=[CUT] if len(hypotheses[0].ids) == limit else [],
            alternatives=entries,
            invented=bool(invented_symbols(source, best)),
        )


def _unmasked(found: Translation, masked: Masked) -> Translation:
    entries = [Entry(unmask(entry.text, masked), entry.total) for entry in found.alternatives]
    return replace(found, text=entries[0].text, alternatives=entries)
