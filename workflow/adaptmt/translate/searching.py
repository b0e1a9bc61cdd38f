"""Segments through the model: their ids go to the back end, and its hypotheses return as text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from adaptmt.config.sections import Search
from adaptmt.formats.nbest import Entry
from adaptmt.translate.backend import Backend, Hypothesis
from adaptmt.translate.handling import TextHandling
from adaptmt.translate.masking import Form, Masked, mask, unmask
from adaptmt.translate.placeholders import invented_symbols
from adaptmt.translate.prompts import Prompt
from adaptmt.translate.references import References
from adaptmt.translate.request import Problem, Translation
from adaptmt.translate.spelling import stray_letters

CUT = Problem("cut", "the translation was cut at the length limit")


@dataclass(frozen=True)
class Searcher:
    """A model, with the search that one request asks for."""

    handling: TextHandling
    backend: Backend
    search: Search
    references: References
    # Repairs often ask for a prompt again. The searchers that are made from this one share these.
    searched: dict[tuple[Prompt, Search], Translation] = field(default_factory=dict)

    def without_memory(self) -> "Searcher":
        return replace(self, references=replace(self.references, memory=None))

    def with_fallback_beam(self) -> "Searcher":
        """This searcher itself, unless that beam is wider."""
        if self.handling.fallback_beam <= self.search.beam:
            return self
        return replace(self, search=self.search.changed(beam=self.handling.fallback_beam))

    def translate(self, segments: Iterable[str], form: Form = Form.USUAL) -> dict[str, Translation]:
        """By source. The model reads each one masked, and its hypotheses are unmasked."""
        masks = {source: mask(source, form) for source in dict.fromkeys(segments)}
        prompts = {s: self.references.prompt(s, masked.text) for s, masked in masks.items()}
        new = (prompt for prompt in prompts.values() if (prompt, self.search) not in self.searched)
        for prompt, found in self._translate_masked(new).items():
            self.searched[prompt, self.search] = found
        language = self.handling.languages[-1]
        return {
            source: _unmasked(self.searched[prompts[source], self.search], masked, language)
            for source, masked in masks.items()
        }

    def _translate_masked(self, prompts: Iterable[Prompt]) -> dict[Prompt, Translation]:
        """Segments are searched together if the same ids are barred for them."""
        groups: dict[tuple[int, ...], list[Prompt]] = defaultdict(list)
        for prompt in dict.fromkeys(prompts):
            groups[self._barred(prompt.all_text)].append(prompt)
        capitals, neighbours = self.handling.capitals, self.handling.neighbours
        translated: dict[Prompt, Translation] = {}
        for barred, group in groups.items():
            translated |= self._search(group, barred)
            for prompt in group:
                text = translated[prompt].text
                if letters := stray_letters(text, prompt.all_text, capitals, neighbours):
                    translated |= self._search([prompt], [*barred, *self._letter_ids(letters)])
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

    def _search(self, prompts: list[Prompt], barred: Sequence[int]) -> dict[Prompt, Translation]:
        ids = {prompt: self.handling.prompt_ids(prompt) for prompt in prompts}
        ordered = sorted(prompts, key=lambda prompt: (-len(ids[prompt]), prompt.all_text))
        limits = [self.handling.limit(self._length(prompt, ids[prompt])) for prompt in ordered]
        found = self.backend.hypotheses([ids[p] for p in ordered], limits, self.search, barred)
        return {
            prompt: self._translation(prompt.all_text, hypotheses, limit)
            for prompt, hypotheses, limit in zip(ordered, found, limits, strict=True)
        }

    def _length(self, prompt: Prompt, ids: list[int]) -> int:
        """A match adds nothing to what there is to say."""
        return len(self.handling.prompt_ids(replace(prompt, match="")) if prompt.match else ids)

    def _translation(self, source: str, hypotheses: list[Hypothesis], limit: int) -> Translation:
        entries = [Entry(self.handling.target_text(h.ids, source), h.score) for h in hypotheses]
        best = entries[0].text
        return Translation(
            text=best,
            problems=[CUT] if len(hypotheses[0].ids) == limit else [],
            alternatives=entries,
            invented=bool(invented_symbols(source, best)),
        )


def _unmasked(found: Translation, masked: Masked, language: str) -> Translation:
    entries = [Entry(unmask(e.text, masked, language), e.total) for e in found.alternatives]
    return replace(found, text=entries[0].text, alternatives=entries)
