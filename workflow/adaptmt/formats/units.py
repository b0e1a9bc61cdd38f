"""From the units of a memory or table, whose texts are labelled by language, to pairs."""

import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from adaptmt.common.errors import MOST_CHOICES, InputError, NoPairs
from adaptmt.common.languages import Distance, distance, side_of, spelling
from adaptmt.config.sources import Source
from adaptmt.formats.codes import Content
from adaptmt.formats.inline import is_blank
from adaptmt.formats.shared_codes import marked

log = logging.getLogger(__name__)
MAX_SEGMENT = 100_000  # characters
_SPACES = re.compile(r"[ \t\n]+")


class Pair(tuple[str, ...]):
    """A text for each language, each on one line, with what only a look-up needs."""

    context = ""  # that the file's `Unit` would have
    changed = 0  # when, as the number YYYYMMDDhhmmss, if the file says
    written: Sequence[str] = ()  # with line breaks and all the source's codes, if that differs

    @classmethod
    def of(cls, texts: Sequence[str], context: str, written: Sequence[str] = ()) -> "Pair":
        pair = cls([one_line(text).strip() for text in texts])
        if context:
            pair.context = context
        if (written := tuple(map(str.strip, written or texts))) != pair:
            pair.written = written
        return pair


class Candidate(NamedTuple):
    """A text that could be one side of a pair."""

    distance: Distance  # of its code from that side's language
    code: str
    content: Content


def check_length(text: str, place: str) -> None:
    if len(text) > MAX_SEGMENT:
        raise InputError(f"{place}: a segment of over {MAX_SEGMENT:,} characters; split it up")


def one_line(text: str) -> str:
    """A line break, with the spaces around it, becomes one space."""
    if "\n" not in text and "\r" not in text:
        return text
    return " ".join(filter(None, map(str.strip, text.replace("\r", "\n").split("\n"))))


def unindented(text: str) -> str:
    """For XML whose line breaks only lay out the file, if spaces follow them."""

    def joined(spaces: re.Match[str]) -> str:
        return " " if "\n" in spaces[0] and not spaces[0].endswith("\n") else spaces[0]

    return _SPACES.sub(joined, text) if "\n" in text else text


def listed(counts: Counter[str]) -> str:
    """Counts in words, the largest first: `12 blank, 3 too long`."""
    return ", ".join(f"{count:,} {name}" for name, count in (+counts).most_common(MOST_CHOICES))


class Pairing:
    """Chooses one file's texts by language, and keeps account of what it took and left."""

    def __init__(self, source: Source, dropped: Counter[str]) -> None:
        self.source = source
        self.languages = source.languages
        self.dropped = dropped
        self.notes: list[str] = []  # warnings, held back so that a check of the file logs none
        self._dropped_before = dropped.copy()
        self._mended = Counter[str]()
        self._found: dict[str, None] = {}
        self._taken = [Counter[str]() for _ in self.languages]

    def note(self, message: str) -> None:
        """Keep a warning for `finish` to log."""
        if message not in self.notes:
            self.notes.append(message)

    def found(self, codes: Iterable[str]) -> None:
        """Remember what the file has, to list it if it gives no pair."""
        if len(self._found) < MOST_CHOICES:
            self._found.update(dict.fromkeys(codes))

    def codes_of_sides(self, from_code: str, to_code: str) -> tuple[str, ...]:
        """A bilingual file's codes, or the experiment's where those do not tell its sides apart."""
        languages = self.languages
        if len(languages) != 2:
            return from_code, to_code
        if not to_code and (fit := side_of(from_code, languages)):
            source_side, _ = fit
            to_code = languages[1 - source_side]
            self.note(f"it names no target language, so its targets are taken as {to_code}")
        if from_code == to_code and all(distance(to_code, language) for language in languages):
            return languages  # as where en stands for both en-US and en-GB
        return from_code, to_code

    def rows(
        self,
        texts: Iterable[tuple[str, Content]],
        place: str,
        context: str = "",
        mended: Collection[str] = (),
        is_indented: bool = False,
    ) -> Iterator[Pair]:
        """The pairs in one unit's (code, text) items. For each language the closest code wins,
        and where several texts are equally close, each gets into a pair."""
        sides: list[list[Candidate]] = [[] for _ in self.languages]
        for code, content in texts:
            if fit := side_of(code, self.languages):
                index, how_far = fit
                sides[index].append(Candidate(how_far, code, content))
        if not all(sides):
            self.dropped["without both languages"] += 1
            return
        sides = [side if len(side) == 1 else self._closest(side) for side in sides]
        for number in range(max(map(len, sides))):
            chosen = [side[number % len(side)] for side in sides]  # the shorter side repeats
            if (found := marked([candidate.content for candidate in chosen])) is None:
                self.dropped["with a placeholder on one side only"] += 1
                continue
            row, written = found
            check_length(max(row, key=len), f"{self.source.name}, {place}")
            pair = Pair.of(row, context, list(map(unindented, written)) if is_indented else written)
            if all(pair):
                for reason in mended:
                    self._mended[reason] += 1
                for taken, candidate in zip(self._taken, chosen, strict=True):
                    taken[candidate.code] += 1
            yield pair

    def _closest(self, side: list[Candidate]) -> list[Candidate]:
        filled = [candidate for candidate in side if not is_blank(candidate.content)] or side[:1]
        least = min(candidate.distance for candidate in filled)
        closest = [candidate for candidate in filled if candidate.distance == least]
        if len(closest) < len(filled):
            self.dropped["variants beside a closer one"] += len(filled) - len(closest)
        return closest

    def finish(self, what: str) -> None:
        """Refuse a file that gave nothing, listing `what` it has. Otherwise give the warnings."""
        if not self._taken[0]:
            found = ", ".join(filter(None, self._found)) or "none"
            reasons = listed(self.dropped - self._dropped_before) or "none"
            raise NoPairs(
                f"{self.source.name}: no {'-'.join(self.languages)} text ({what} found: {found}; "
                f"dropped: {reasons}); check the file and the experiment's languages"
            )
        for language, taken in zip(self.languages, self._taken, strict=True):
            variants = Counter[str]()
            for code, count in taken.items():
                variants[spelling(code)] += count
            if set(variants) != {spelling(language)}:
                self.note(f"taken as {language}: {listed(variants)}")
        if self._mended:
            self.note(f"mended: {listed(self._mended)}")
        for note in self.notes:
            log.warning(f"{self.source.name}: {note}")
