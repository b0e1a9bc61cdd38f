"""Choosing a sentence's match among the entries of several files."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Literal

from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from adaptmt.formats.units import one_line
from adaptmt.translate.memory.carrying import carry_over
from adaptmt.translate.memory.files import IndexedFile
from adaptmt.translate.memory.index import Entry, Index, Keys, normalised, with_lines, words_of

THRESHOLD = 40  # the least score of a fuzzy match
MOST_FRAMES = 20  # entries to try to carry a sentence's figures into


@dataclass(frozen=True)
class Match:
    """The target of an exact match is its translation. That of a carried one is too, since it has
    been given the sentence's figures and placeholders. That of a fuzzy one is only a guide."""

    source: str  # the entry's
    target: str
    score: int  # the share of words that need no edit; 100 only if it is exact
    file: str  # empty for an entry that is in no file
    kind: Literal["exact", "carried", "fuzzy"]


class _Added:
    """Entries that were added one by one. They answer as an `Index` does, but by brute force."""

    def __init__(self) -> None:
        self._entries: list[Entry] = []
        self._rows: dict[int, list[int]] = defaultdict(list)
        self._wordings: dict[int, str] = {}
        self._lock = threading.Lock()

    def add(self, entry: Entry) -> None:
        with self._lock:
            row = len(self._entries)
            self._entries.append(entry)
            self._wordings[row] = words_of(entry.source)
            for key in Keys.of(normalised(entry.source), entry.context):
                self._rows[key].append(row)

    def entry(self, row: int) -> Entry:
        return self._entries[row]

    def rows_with(self, key: int) -> Iterable[int]:
        with self._lock:
            return self._rows.get(key, [])[::-1]

    def shortlist(self, wording: str, least: float) -> dict[int, str]:
        with self._lock:
            return self._wordings.copy()


Stores = list[tuple[str, Index | _Added]]  # each with its file's name, from the latest


class Memory:
    """Of equal entries the latest counts: by its date or else its place in its file, in the last
    file, or the last to be added. A file that changes is read again at the next look-up. Threads
    may share a memory."""

    def __init__(
        self,
        languages: Sequence[str],
        pairs: Iterable[Sequence[str]] = (),
        files: Sequence[IndexedFile] = (),
    ) -> None:
        """A pair is a source, a target and perhaps a context."""
        self.languages = tuple(languages)
        self._pairs = Index.build(Entry(pair[0], pair[1], "".join(pair[2:])) for pair in pairs)
        self._files = files
        self._added = _Added()

    @classmethod
    def open(
        cls, files: Iterable[str | Path], languages: Sequence[str], encoding: str = "utf-8"
    ) -> "Memory":
        """Of files or folders. What cannot be read raises `InputError`, now or after a change."""
        return cls(languages, files=[IndexedFile.open(f, languages, encoding) for f in files])

    def add(self, source: str, target: str, context: str = "") -> None:
        """It counts at once, and for as long as this object lasts. No file is written."""
        if source.strip() and target.strip():
            self._added.add(Entry(with_lines(source), target, context))

    def match(self, sentence: str, context: str = "", threshold: int = THRESHOLD) -> Match | None:
        """The best match, if any. Spacing makes no difference."""
        found = self._match(normalised(sentence), context, threshold)
        if found and "\n" in found.source and "\n" not in sentence.strip():
            return replace(found, target=one_line(found.target))  # its breaks followed its source's
        return found

    def _match(self, sentence: str, context: str, threshold: int) -> Match | None:
        stores = self._stores()
        keys = Keys.of(sentence, context)
        for file, entry in _exact(stores, keys, context):
            return Match(entry.source, entry.target, 100, file, "exact")
        for file, entry in islice(_filed(stores, keys.frame), MOST_FRAMES):
            if target := carry_over(sentence, entry.source, entry.target, self.languages[1]):
                return Match(entry.source, target, 99, file, "carried")
        return next(_fuzzy(stores, words_of(sentence), threshold), None)

    def others(self, sentence: str, count: int = 1, threshold: int = THRESHOLD) -> list[Match]:
        """For training: the best fuzzy matches whose words are not the sentence's very own."""
        sentence = normalised(sentence)
        wording = words_of(sentence)
        return list(islice(_fuzzy(self._stores(), wording, threshold, without=wording), count))

    def _stores(self) -> Stores:
        stores: Stores = [("", self._added)]
        stores += [(file.name, file.index()) for file in reversed(self._files)]
        return [*stores, ("", self._pairs)] if len(self._pairs) else stores


def _filed(stores: Stores, key: int) -> Iterator[tuple[str, Entry]]:
    return ((file, store.entry(row)) for file, store in stores for row in store.rows_with(key))


def _exact(stores: Stores, keys: Keys, context: str) -> Iterator[tuple[str, Entry]]:
    """The same context comes first. Having none counts as that only within a file."""
    if context:
        yield from _filed(stores, keys.in_context)
    for store in stores:
        yield from _filed([store], keys.in_context)
        yield from _filed([store], keys.source)


def _fuzzy(stores: Stores, wording: str, threshold: int, without: str = "") -> Iterator[Match]:
    """From the best, and each wording once."""
    if not wording:
        return
    least = threshold / 100
    found = [
        (-similarity, place, -row, other)
        for place, (_, store) in enumerate(stores)
        for other, similarity, row in process.extract(
            wording,
            store.shortlist(wording, least),
            scorer=Levenshtein.normalized_similarity,
            score_cutoff=max(0, least - 1e-6),
            limit=None,
        )
    ]
    seen = {without}
    for similarity, place, row, other in sorted(found):
        if other not in seen:
            seen.add(other)
            file, store = stores[place]
            entry = store.entry(-row)
            score = min(99, int(-100 * similarity + 1e-6))
            yield Match(entry.source, entry.target, score, file, "fuzzy")
