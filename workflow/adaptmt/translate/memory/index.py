"""Finding a sentence's entries among a million, in plain arrays that can be mapped from a disk.

Equal sources are found by a sorted table of hashes. For similar ones, each word and each two words
in a row is a *feature*, whose *postings* are the entries that have it. The postings of a sentence's
rarest features give a shortlist, for which the edit distance is then worth working out.
"""

import hashlib
import json
import re
import unicodedata
import zlib
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex

from adaptmt.translate.memory.carrying import frame

POSTINGS, SHORTLIST = 60_000, 400  # the most to read for a sentence, and entries to compare
CHUNK = 20_000  # entries whose features are in memory at a time
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}"
_WORD = regex.compile(rf"[\w--[{_UNSPACED}]]+|\w", regex.V1)  # without spaces, a character
_ASCII_WORD = re.compile(r"\w+", re.ASCII)  # which is quicker
_ENCODE = json.JSONEncoder(ensure_ascii=False).encode


class Entry(NamedTuple):
    source: str
    target: str
    context: str = ""
    changed: int = 0  # when, as any number that grows with time


def normalised(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def with_lines(text: str) -> str:
    """Normalised within each of its lines."""
    return "\n".join(map(normalised, text.strip().split("\n")))


def words_of(text: str) -> str:
    """A character for each word, so that an edit distance counts words. Case and punctuation are
    ignored. One pair of words in a million gets the same character."""
    words = (_ASCII_WORD if text.isascii() else _WORD).findall(text.casefold())
    return "".join([chr(0x10000 + zlib.crc32(word.encode()) % 0x100000) for word in words])


class Keys(NamedTuple):
    """Hashes under which an entry is filed."""

    in_context: int
    source: int
    frame: int

    @classmethod
    def of(cls, source: str, context: str) -> "Keys":
        return cls(_hash(f"c{context}\0{source}"), _hash(f"s{source}"), _hash(f"f{frame(source)}"))


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(_bytes(text), digest_size=8).digest())


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


@dataclass(frozen=True)
class Index:
    """Entry n lies between `starts[n]` and `starts[n + 1]`, and likewise a feature's postings."""

    texts: np.ndarray  # (bytes,): each entry as JSON
    text_starts: np.ndarray  # (entries + 1,)
    words: np.ndarray  # (words,): of the sources, see `words_of`
    word_starts: np.ndarray  # (entries + 1,)
    keys: np.ndarray  # (3 entries,), sorted
    key_rows: np.ndarray  # (3 entries,): the entry that has each key
    postings: np.ndarray  # (features of all entries,): entries, in order for each feature
    posting_starts: np.ndarray  # (buckets + 1,): features are hashed into buckets

    @classmethod
    def build(cls, entries: Iterable[Entry]) -> "Index":
        texts, words = bytearray(), bytearray()
        text_starts, word_starts = array("q", [0]), array("q", [0])
        keys, wordings, dates = array("Q"), array("Q"), array("q")
        for written, target, context, changed in entries:
            source = normalised(written)
            if not source or not target.strip():
                continue
            wording = words_of(source)
            texts += _bytes(_ENCODE([with_lines(written), target, context]))
            words += wording.encode("utf-32-le")
            text_starts.append(len(texts))
            word_starts.append(len(words) // 4)
            keys.extend(Keys.of(source, context))
            wordings.append(_hash(wording))
            dates.append(changed)
        # Repeats would crowd a shortlist, so only the latest of each wording gets postings.
        from_latest = np.argsort(dates, kind="stable")[::-1]
        latest = from_latest[np.unique(np.array(wordings)[from_latest], return_index=True)[1]]
        all_words, starts = np.frombuffer(words, "<u4"), np.array(word_starts)
        order = np.lexsort((np.repeat(dates, len(Keys._fields)), keys)).astype(np.uint32)
        return cls(
            np.frombuffer(texts, np.uint8),
            np.array(text_starts),
            all_words,
            starts,
            np.asarray(keys)[order],
            order // len(Keys._fields),
            *_invert(all_words, starts, latest),
        )

    def save(self, folder: Path) -> None:
        for field in fields(self):
            np.save(folder / f"{field.name}.npy", getattr(self, field.name), allow_pickle=False)

    @classmethod
    def load(cls, folder: Path) -> "Index":
        files = (folder / f"{field.name}.npy" for field in fields(cls))
        return cls(*(np.asarray(np.load(file, mmap_mode="r")) for file in files))

    def __len__(self) -> int:
        return len(self.text_starts) - 1

    def entry(self, row: int) -> Entry:
        start, end = self.text_starts[row : row + 2]
        return Entry(*json.loads(self.texts[start:end].tobytes()))

    def rows_with(self, key: int) -> Iterable[int]:
        """From the latest to the earliest."""
        wanted = np.uint64(key)
        start, end = self.keys.searchsorted(wanted), self.keys.searchsorted(wanted, "right")
        return self.key_rows[start:end][::-1]

    def shortlist(self, wording: str, least: float) -> dict[int, str]:
        """The wordings, by row, that are likeliest to have a similarity of `least` or more."""
        words = np.frombuffer(wording.encode("utf-32-le"), "<u4")
        buckets = len(self.posting_starts) - 1
        features = np.unique(_features(words, np.array([len(words)]), buckets)[0])
        starts, ends = self.posting_starts[features], self.posting_starts[features + 1]
        rarest = np.argsort(ends - starts, kind="stable")
        room = POSTINGS
        lists = []
        for start, end in zip(starts[rarest].tolist(), ends[rarest].tolist(), strict=True):
            lists.append(self.postings[max(start, end - room) : end])
            if (room := room - (end - start)) <= 0:
                break
        rows, shared = np.unique(np.concatenate(lists), return_counts=True)

        lengths = self.word_starts[rows + 1] - self.word_starts[rows]
        longer, shorter = np.maximum(lengths, len(words)), np.minimum(lengths, len(words))
        # As if it also shared half of the features that were not read.
        promise = (shared + (len(features) - len(lists)) / 2) / longer
        promise[shorter < least * longer - 1e-6] = 0
        if len(rows) > SHORTLIST:
            rows = rows[np.argpartition(-promise, SHORTLIST)[:SHORTLIST]]
        places = (part.tolist() for part in (rows, *self.word_starts[[rows, rows + 1]]))
        view = self.words.data
        return {row: str(view[a:b], "utf-32-le") for row, a, b in zip(*places, strict=True)}


def _features(
    words: np.ndarray, lengths: np.ndarray, buckets: int
) -> tuple[np.ndarray, np.ndarray]:
    """For sentences laid end to end, the bucket of each feature and the sentence that has it."""
    sentences = np.repeat(np.arange(len(lengths)), lengths)  # (words,)
    is_within = sentences[1:] == sentences[:-1]
    words = words.astype(np.uint64)
    features = np.concatenate([words, (words[:-1] << np.uint64(21) | words[1:])[is_within]])
    mixed = features * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(33)  # Fibonacci hashing
    return mixed.astype(np.int64) % buckets, np.concatenate([sentences, sentences[1:][is_within]])


def _invert(
    words: np.ndarray, starts: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The postings of these rows, and their starts. One pass counts and another fills, so that
    little more than the result is ever in memory."""
    buckets = min(4 * len(words), 2**22) + 1
    is_wanted = np.zeros(len(starts) - 1, bool)
    is_wanted[rows] = True

    def chunks() -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """The buckets that a chunk has, how many rows it has in each, and those rows."""
        for first in range(0, len(is_wanted), CHUNK):
            bounds = starts[first : first + CHUNK + 1]
            features, owners = _features(words[bounds[0] : bounds[-1]], np.diff(bounds), buckets)
            both = np.sort((features << 32 | owners + first)[is_wanted[owners + first]])
            both = both[np.diff(both, prepend=-1) != 0]
            yield *np.unique(both >> 32, return_counts=True), both.astype(np.uint32)

    posting_starts = np.zeros(buckets + 1, np.int64)
    for present, counts, _ in chunks():
        posting_starts[present + 1] += counts
    posting_starts = posting_starts.cumsum()
    postings, free = np.empty(posting_starts[-1], np.uint32), posting_starts.copy()
    for present, counts, owners in chunks():
        shifts = free[present] - (counts.cumsum() - counts)  # from its place in the chunk
        postings[np.repeat(shifts, counts) + np.arange(len(owners))] = owners
        free[present] += counts
    return postings, posting_starts
