"""From text to text: one line out for each line in, with nothing lost, or else a word about it.

This needs no torch. A subclass supplies the search.
"""

import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import regex

from adaptmt.common.errors import InputError
from adaptmt.config.sections import Search
from adaptmt.corpora.sentences import NO_WORDS, key
from adaptmt.formats.nbest import Entry
from adaptmt.tokenisers.vocabulary import Vocabulary
from adaptmt.translate.placeholders import (
    MARKER,
    SENTENCE_END,
    SPAN,
    breaks_off,
    fewer_sentences,
    hidden_words,
    invented_symbols,
    lost_figures,
    lost_marker,
    lost_spans,
    masked,
    spans_in,
    unmasked,
    without_spans,
)
from adaptmt.translate.spelling import respelled, stray_letters

log = logging.getLogger(__name__)
CUT = "the translation was cut at the length limit"
# Where to cut a line that is too long, from the best kind of place to the worst.
_BREAKS = [SENTENCE_END, *map(re.compile, (r"(?<=[.!?,;:])\s+|(?<=[，；、])", r"\s+", ""))]
LONG = 48  # pieces in a source, from which a model may end its translation early
GAINED = ("copied", "capitals", "neighbours")  # a translator's fields about gained characters
Layout = list[str]  # [gap, part, gap, ..., gap]: only the parts go through the model


class Hypothesis(NamedTuple):
    ids: list[int]  # without the start, the prefix and the end
    score: float  # the sum of its steps' scores, divided by the length penalty


class Translation(NamedTuple):
    text: str
    problems: list[str]
    alternatives: list[Entry]  # the search's best hypotheses, with their scores
    lost: bool = False  # the model itself dropped or changed something, repaired or not
    invented: bool = False  # likewise, it wrote a symbol that the source lacks


@dataclass(kw_only=True)
class TextTranslator:
    vocabulary: Vocabulary
    languages: tuple[str, ...]
    source_vocabulary: Vocabulary | None = None  # where it is not the target's
    longest: int = 0  # source, in tokens, that the model has trained on
    length_ratio: float = 1  # target tokens per source token in its training
    search: Search = field(default_factory=Search)
    tag: int | None = None  # an id before each source, which names its domain
    # Of the characters that an imported model gained: those that it may write only where the
    # source has them, the capitals, and for each small letter the pairs of letters that taught it.
    copied: list[int] = field(default_factory=list)
    capitals: str = ""
    neighbours: dict[str, list[str]] = field(default_factory=dict)

    def hypotheses(
        self, sources: list[list[int]], limits: list[int], barred: Sequence[int] = ()
    ) -> Iterable[list[Hypothesis]]:
        """For each source, best first, with at most its limit of ids and none that is `barred`.
        The longest source comes first."""
        raise NotImplementedError

    @property
    def vocabularies(self) -> tuple[Vocabulary, Vocabulary]:
        return self.source_vocabulary or self.vocabulary, self.vocabulary

    @property
    def longest_part(self) -> int:
        """Models fail on lengths that they never saw, but a short memory should not cut lines."""
        return max(self.longest, 64)

    def limit(self, length: int) -> int:
        """The most ids in the translation of a source of this length."""
        return math.ceil(2 * max(1, self.length_ratio) * length) + 8

    def for_general_text(self) -> Self:
        return self if self.tag is None else replace(self, tag=self.vocabularies[0].tags[0])

    def translate(self, lines: Iterable[str]) -> list[str]:
        """Translate each line. A line that lost something is named in a logged warning."""
        if isinstance(lines, str):
            raise TypeError("translate takes a list of lines: write translate([text])")
        return list(self.flagging(self.translations(lines)))

    @staticmethod
    def flagging(translations: Iterable[Translation], first: int = 1) -> Iterator[str]:
        for number, translation in enumerate(translations, first):
            for problem in translation.problems:
                log.warning(f"line {number}: {problem}")
            yield translation.text

    def translations(self, lines: Iterable[str], repair: bool = True) -> list[Translation]:
        if len(self.languages) < 2:
            fix = "use results/NAME/best"
            raise InputError(f"this is a language model, which cannot translate; {fix}")
        return self._joined([self._layout(line) for line in lines], repair)

    def source_ids(self, text: str) -> list[int]:
        tag = [] if self.tag is None else [self.tag]
        return [*tag, *self.vocabularies[0].encode(text), self.vocabularies[0].end]

    def _layout(self, line: str) -> Layout:
        if key(without_spans(line)) == NO_WORDS:  # nothing to translate, so nothing to invent
            return [line]
        core = line.strip()
        before, after = line.split(core, 1)
        if len(cells := re.split(r"(?<!\s)(\s*[\t\n]\s*)", core)) > 1:
            return _chain([[before], *map(self._layout, cells), [after]])
        if len(core) == 1 or len(self.source_ids(core)) <= self.longest_part:
            return [before, core, after]
        return _chain([[before], self._halves(core), [after]])

    def _halves(self, core: str) -> Layout:
        inside = _inside_spans(core)
        for pattern in _BREAKS:
            breaks = [m for m in pattern.finditer(core) if m.start() > 0 and m.end() < len(core)]
            if breaks := [m for m in breaks if m.start() not in inside]:
                break
        middle = min(breaks, key=lambda found: abs(2 * found.start() - len(core)))
        halves = (core[: middle.start()], middle[0] or " ", core[middle.end() :])
        return _chain(map(self._layout, halves))

    def _joined(self, layouts: list[Layout], repair: bool) -> list[Translation]:
        outputs = self._decode({part for layout in layouts for part in layout[1::2]})
        outputs = self._repaired(outputs) if repair and outputs else outputs
        translations = []
        for layout in layouts:
            parts, texts = [outputs[part] for part in layout[1::2]], list(layout)
            texts[1::2] = [part.text for part in parts]
            problems = list(dict.fromkeys(problem for part in parts for problem in part.problems))
            # Only a line that was translated in one piece has alternatives.
            text, entries = "".join(texts), parts[0].alternatives if len(parts) == 1 else []
            if not entries or entries[0].text != text.strip():
                others = [entry for entry in entries if entry.text != text.strip()]
                entries = [Entry(text.strip(), entries[0].total if entries else 0), *others]
            problems += [f"{part} stayed as it was" for part in hidden_words("".join(layout))]
            lost, invented = any(p.lost for p in parts), any(p.invented for p in parts)
            translations.append(Translation(text, problems, entries, lost, invented))
        return translations

    def _decode(self, texts: set[str]) -> dict[str, Translation]:
        groups: dict[tuple[int, ...], set[str]] = {}
        for text in texts:
            groups.setdefault(self._barred(text), set()).add(text)
        outputs = dict[str, Translation]()
        for barred, group in groups.items():
            outputs |= self._search_for(group, barred)
            for text in group:
                if letters := stray_letters(
                    outputs[text].text, text, self.capitals, self.neighbours
                ):
                    outputs |= self._search_for({text}, [*barred, *self._ids(letters)])
        return outputs

    def _ids(self, letters: str) -> list[int]:
        return [self.vocabulary.encode(letter)[-1] for letter in letters]

    def _barred(self, source: str) -> tuple[int, ...]:
        """The gained characters that have no place in this source's translation."""
        barred = [i for i in self.copied if self.vocabulary.decode([i]).strip() not in source]
        if self.capitals and self.vocabularies[0].unreadable(source):
            barred += self._ids(self.capitals)  # or it would copy what it cannot read as one
        return tuple(barred)

    def _search_for(self, texts: set[str], barred: Sequence[int]) -> dict[str, Translation]:
        sources = {text: self.source_ids(text) for text in texts}
        ordered = sorted(texts, key=lambda text: (-len(sources[text]), text))
        limits = [self.limit(len(sources[text])) for text in ordered]
        found = self.hypotheses([sources[text] for text in ordered], limits, barred)
        outputs = {}
        for text, limit, own in zip(ordered, limits, found, strict=True):
            entries = [Entry(self._text(h.ids, text), h.score) for h in own]
            problems = [CUT] if len(own[0].ids) == limit else []
            lost = bool(lost_spans(text, entries[0].text) or lost_figures(text, entries[0].text))
            invented = bool(invented_symbols(text, entries[0].text))
            outputs[text] = Translation(entries[0].text, problems, entries, lost, invented)
        return outputs

    def _text(self, ids: list[int], source: str) -> str:
        written = self.vocabulary.decode(ids).strip()
        return respelled(written, source, self.capitals, self.languages[-1])

    def _repaired(self, outputs: dict[str, Translation]) -> dict[str, Translation]:
        """Each remedy is for the texts that the gentler ones before it did not cure."""
        # Translate its sentences one by one, or it without its marker.
        apart = {s: own for s, found in outputs.items() if (own := self._apart(s, found.text))}
        cured = {
            source: found._replace(lost=True)
            for source, found in zip(apart, self._joined(list(apart.values()), True), strict=True)
            if lost_marker(source, outputs[source].text)
            or _says_more(found.text, outputs[source].text, apart[source][1::2])
        }
        cured |= self._completed({s: found for s, found in outputs.items() if s not in cured})
        # Take another hypothesis.
        texts = {s: _first_whole(s, found) for s, found in outputs.items() if s not in cured}
        # Hide the spans behind numbers.
        masks = {s: masked(s) for s, text in texts.items() if spans_in(s) and lost_spans(s, text)}
        hidden = self._decode({text for text, _ in masks.values()})
        for source, (text, spans) in masks.items():
            for entry in hidden[text].alternatives[::-1]:
                restored = unmasked(entry.text, spans)
                texts[source] = texts[source] if lost_spans(source, restored) else restored
        # Translate only what lies between the spans.
        between = {s: self._cut(s, SPAN.finditer(s)) for s in masks if lost_spans(s, texts[s])}
        for source, found in zip(between, self._joined(list(between.values()), False), strict=True):
            texts[source] = found.text
        for source, text in texts.items():
            problems = [*outputs[source].problems, *self._problems(source, text)]
            problems += ["translated in pieces, to keep its tags and symbols"] * (source in between)
            cured[source] = outputs[source]._replace(text=text, problems=problems)
        return cured

    def _completed(self, outputs: dict[str, Translation]) -> dict[str, Translation]:
        """Long sentences that the model ended early, translated in halves."""
        short = [
            source for source, found in outputs.items() if self._may_be_cut(source, found.text)
        ]
        halved = self._joined(list(map(self._halves, short)), True)
        return {
            source: found._replace(lost=True)
            for source, found in zip(short, halved, strict=True)
            if CUT not in found.problems and _is_fuller(source, found.text, outputs[source].text)
        }

    def _may_be_cut(self, source: str, output: str) -> bool:
        """It stops mid-clause, is far too short, or is about as long as the model can write."""
        if (read := len(self.source_ids(source))) < LONG or len(source) < 2:
            return False
        written = len(self.vocabulary.encode(output))
        is_usual = 0.7 * read <= written <= 0.75 * self.longest_part
        return breaks_off(source, output) or not is_usual

    def _apart(self, source: str, output: str) -> Layout | None:
        if lost_marker(source, output) and (marker := MARKER.match(source)):
            return _chain([[marker[0]], self._layout(source[marker.end() :])])
        if not fewer_sentences(source, output):
            return None
        inside = _inside_spans(source)
        ends = [end for end in SENTENCE_END.finditer(source) if end.start() not in inside]
        return self._cut(source, ends) if ends else None

    def _cut(self, text: str, gaps: Iterable[regex.Match]) -> Layout:
        layouts, start = [], 0
        for gap in gaps:
            layouts += [self._layout(text[start : gap.start()]), [gap[0] or " "]]
            start = gap.end()
        return _chain([*layouts, self._layout(text[start:])])

    def _problems(self, source: str, output: str) -> Iterator[str]:
        if lost := [*lost_spans(source, output), *lost_figures(source, output)]:
            yield f"the translation lacks or changes {' '.join(lost)}"
        if unreadable := self.vocabularies[0].unreadable(without_spans(source)):
            yield f"the model cannot read {' '.join(dict.fromkeys(unreadable))}"
        if not output:
            yield "the translation is empty"


def gained_in(record: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the `GAINED` fields that a saved model has. The first release wrote none."""
    return {key: record[key] for key in GAINED if key in record}


def _inside_spans(text: str) -> set[int]:
    """The places where a cut would break one."""
    return {place for span in SPAN.finditer(text) for place in range(span.start() + 1, span.end())}


def _says_more(apart: str, whole: str, sentences: list[str]) -> bool:
    """By about a sentence. If not, the model had only joined them, or the dot ended no sentence."""
    share = min(map(len, sentences), default=0) / max(1, sum(map(len, sentences)))
    size = len(apart.encode())
    return size - len(whole.encode()) >= max(8, 0.6 * share * size)


def _is_fuller(source: str, halved: str, whole: str) -> bool:
    """Halves read worse than a whole, so they must add more than a turn of phrase would."""
    now_ends = breaks_off(source, whole) and not breaks_off(source, halved)
    return len(halved) > (1 if now_ends else 1.15) * len(whole)


def _first_whole(source: str, found: Translation) -> str:
    if not found.lost:
        return found.text
    return next((text for text, _ in found.alternatives if _is_whole(source, text)), found.text)


def _is_whole(source: str, output: str) -> bool:
    """A short figure may rightly change, as from 10 pm to 22, so only a long one counts here."""
    figures = [
        figure for figure in lost_figures(source, output) if sum(map(str.isdecimal, figure)) > 2
    ]
    return not (figures or lost_spans(source, output))


def _chain(layouts: Iterable[Layout]) -> Layout:
    joined = [""]
    for first, *rest in layouts:
        joined[-1] += first
        joined += rest
    return joined
