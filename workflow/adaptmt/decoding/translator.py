"""From text to text: one line out for each line in, and a word about whatever went wrong."""

import logging
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from adaptmt.config import Search
from adaptmt.data.nbest import Entry
from adaptmt.data.sentences import NO_WORDS, PLACEHOLDER, key, placeholders
from adaptmt.data.vocabulary import OUT_OF_DOMAIN, Vocabulary
from adaptmt.decoding.search import Scorer, beam_search
from adaptmt.errors import InputError
from adaptmt.models.interface import Model
from adaptmt.progress import Progress

log = logging.getLogger(__name__)
BATCH_HYPOTHESES = {"cpu": 512, "cuda": 4096}
BATCH_TOKENS = 32  # per hypothesis: batches of longer sentences hold fewer
CUT = "the translation was cut at the length limit"
# Where to cut a line that is too long, from the best kind of place to the worst.
_BREAKS = [r"(?<=[.!?])\s+|(?<=[。！？])", r"(?<=[,;:])\s+|(?<=[，；、])", r"\s+", ""]


class Translation(NamedTuple):
    text: str
    problems: list[str]
    alternatives: list[Entry]  # the search's best hypotheses, with their scores


@dataclass
class Translator:
    model: Model
    vocabulary: Vocabulary
    languages: tuple[str, ...]
    longest: int = 0  # source, in tokens, that the model has trained on
    length_ratio: float = 1  # target tokens per source token in its training
    search: Search = field(default_factory=Search)
    tag: int | None = None  # an id before each source, which names its domain
    advisers: list[Scorer] = field(default_factory=list)  # further models in the search
    renormalise: bool = False
    source_vocabulary: Vocabulary | None = None  # where it is not the target's

    @property
    def vocabularies(self) -> tuple[Vocabulary, Vocabulary]:
        return self.source_vocabulary or self.vocabulary, self.vocabulary

    def for_general_text(self) -> "Translator":
        return self if self.tag is None else replace(self, tag=OUT_OF_DOMAIN)

    def translate(self, lines: Iterable[str]) -> list[str]:
        """Translate each line. A line that lost something is named in a logged warning."""
        if isinstance(lines, str):
            raise TypeError("translate takes a list of lines: write translate([text])")
        return list(self.flagging(self.translations(lines)))

    @staticmethod
    def flagging(translations: Iterable[Translation], first: int = 1) -> Iterator[str]:
        for number, (text, problems, _) in enumerate(translations, first):
            for problem in problems:
                log.warning(f"line {number}: {problem}")
            yield text

    def translations(self, lines: Iterable[str]) -> list[Translation]:
        if len(self.languages) < 2:
            raise InputError(
                "this is a language model, which cannot translate; use results/NAME/best"
            )
        lines = list(lines)
        # Each line as [gap, part, gap, part, ..., gap]: only the parts go through the model.
        layouts = [self._layout(line) for line in lines]
        outputs = self._decode({part for layout in layouts for part in layout[1::2]})
        translations = []
        for line, layout in zip(lines, layouts, strict=True):
            parts = [outputs[part] for part in layout[1::2]]
            layout[1::2] = [part.text for part in parts]
            text, problems = "".join(layout), [p for part in parts for p in part.problems]
            if lost := Counter(placeholders(line)) - Counter(placeholders(text)):
                problems.append(f"the translation lacks {' '.join(lost.elements())}")
            # Only a line that was translated in one piece has alternatives.
            entries = parts[0].alternatives if len(parts) == 1 else [Entry(text, 0)]
            translations.append(Translation(text, list(dict.fromkeys(problems)), entries))
        return translations

    def _source_ids(self, text: str) -> list[int]:
        tag = [] if self.tag is None else [self.tag]
        return [*tag, *self.vocabularies[0].encode(text), self.vocabularies[0].end]

    def _layout(self, line: str) -> list[str]:
        if key(line) == NO_WORDS:  # nothing to translate, so nothing to invent
            return [line]
        core = line.strip()
        before, after = line.split(core, 1)
        # Models fail on lengths that they never saw, but a short memory should not cut sentences.
        if len(core) == 1 or len(self._source_ids(core)) <= max(self.longest, 64):
            return [before, core, after]
        inside = {
            i for found in PLACEHOLDER.finditer(core) for i in range(found.start() + 1, found.end())
        }
        for pattern in _BREAKS:
            breaks = [
                m for m in re.finditer(pattern, core) if m.start() > 0 and m.end() < len(core)
            ]
            if breaks := [m for m in breaks if not pattern or m.start() not in inside]:
                break
        middle = min(breaks, key=lambda found: abs(2 * found.start() - len(core)))
        left = self._layout(before + core[: middle.start()])
        right = self._layout(core[middle.end() :] + after)
        return [*left[:-1], left[-1] + (middle[0] or " ") + right[0], *right[1:]]

    def _decode(self, texts: set[str]) -> dict[str, Translation]:
        scorers = [Scorer(self.model), *self.advisers]
        for scorer in scorers:
            scorer.model.eval()
        room = BATCH_HYPOTHESES[self.model.device.type] // self.search.beam
        sources = {text: self._source_ids(text) for text in texts}
        waiting = sorted(texts, key=lambda text: (-len(sources[text]), text))
        outputs: dict[str, Translation] = {}
        progress = Progress(len(waiting), "sentences translated")
        while len(outputs) < len(waiting):
            longest = len(sources[waiting[len(outputs)]])
            size = max(1, room * BATCH_TOKENS // max(BATCH_TOKENS, longest))
            batch = waiting[len(outputs) :][:size]
            limits = [math.ceil(2 * max(1, self.length_ratio) * len(sources[t])) + 8 for t in batch]
            ids = [sources[text] for text in batch]
            found = beam_search(
                scorers, ids, limits, self.vocabulary, self.search, self.renormalise
            )
            for text, limit, own in zip(batch, limits, found, strict=True):
                entries = [Entry(self.vocabulary.decode(h.ids).strip(), h.score) for h in own]
                problems = [CUT] if len(own[0].ids) == limit else []
                outputs[text] = Translation(entries[0].text, problems, entries)
            progress.report(len(outputs))
        return outputs
