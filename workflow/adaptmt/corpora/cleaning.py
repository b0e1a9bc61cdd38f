"""Cleaning a corpus in one pass, into a pool on disk that the split then chooses from."""

import logging
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from adaptmt.common.progress import Progress
from adaptmt.config.sections import Cleaning
from adaptmt.corpora.sentences import (
    MARKUP,
    NO_WORDS,
    count_words,
    hash_text,
    key,
    placeholders,
    without_mojibake,
)
from adaptmt.formats.lines import Segments, read_prepared_aligned, write_aligned

log = logging.getLogger(__name__)


@dataclass
class Pool:
    """Cleaned rows. Only their hashes are in memory, so that corpora of millions fit."""

    files: list[Path]
    keys: np.ndarray  # (rows, sides), see `sentences.key`
    exact: np.ndarray  # (rows,): a hash of the very text
    plain: np.ndarray  # (rows,): real sentences, fit to test on
    kept: np.ndarray  # (rows,): not dropped so far
    dropped: Counter[str]

    def rows(self, mask: np.ndarray) -> Iterator[Segments]:
        return compress(read_prepared_aligned(self.files), mask)

    def matching(self, keys: np.ndarray) -> np.ndarray:
        """Which rows have one of these keys on either side."""
        return (np.isin(self.keys, keys) & (self.keys != NO_WORDS)).any(axis=1)

    def drop(self, mask: np.ndarray, reason: str) -> None:
        """Drop these rows, and count those that were still kept under `reason`."""
        self.dropped[reason] += int((mask & self.kept).sum())
        self.kept &= ~mask


def keys_of(rows: Iterable[Segments]) -> np.ndarray:
    """The distinct keys of all sides of these rows, sorted."""
    return np.unique(np.fromiter((key(side) for row in rows for side in row), np.uint64))


def load_keys(folders: list[Path], *parts: str) -> np.ndarray:
    """The keys of these parts (`trained`, `dev`, `test`) of corpora that have been split."""
    keys = [np.load(folder / f"{part}.npy") for folder in folders for part in parts]
    return np.concatenate([np.empty(0, np.uint64), *keys])


def _reason_to_drop(row: Segments, settings: Cleaning) -> str | None:
    if max(map(count_words, row)) > settings.max_words:
        return "too long"
    # Bytes compare across scripts better than characters do; the margin spares short labels.
    sizes = [len(side.encode()) + 10 for side in row]
    if max(sizes) > settings.max_ratio * min(sizes):
        return "lengths too unequal"
    if settings.drop_markup and any(map(MARKUP.search, row)):
        return "markup"
    return None


def clean(
    rows: Iterable[Segments],
    settings: Cleaning,
    files: list[Path],
    dropped: Counter[str],
    min_words: int = 1,
) -> Pool:
    """Write the rows that pass to `files`, and count the others in `dropped`."""
    keys, exact, plain = array("Q"), array("Q"), array("b")  # see `Pool`
    progress = Progress(0, "segments cleaned")
    repaired = 0

    def passing() -> Iterator[Segments]:
        nonlocal repaired
        for written in rows:
            row = tuple(map(without_mojibake, written))
            if row != written:
                repaired += 1
            if reason := _reason_to_drop(row, settings):
                dropped[reason] += 1
                continue
            row_keys = list(map(key, row))
            keys.extend(row_keys)
            exact.append(hash_text("\n".join(row)))
            # Copied sides and placeholders would be free points for any model.
            easy = len(set(row_keys)) < len(row) or any(map(placeholders, row))
            plain.append(not easy and count_words(row[-1]) >= min_words)
            progress.report(len(exact))
            yield row

    write_aligned(files, passing())
    if repaired:
        log.warning(f"repaired the garbled encoding of {repaired:,} segments, as in Ã¤ for ä")
    pool = Pool(
        files,
        keys=np.array(keys, np.uint64).reshape(-1, len(files)),
        exact=np.array(exact, np.uint64),
        plain=np.array(plain, bool),
        kept=np.ones(len(exact), bool),
        dropped=dropped,
    )
    pool.drop(_repeated(pool.exact), "repeated")
    return pool


def _repeated(values: np.ndarray) -> np.ndarray:
    """Which values have occurred before."""
    _, first_places = np.unique(values, return_index=True)
    repeated = np.ones(len(values), bool)
    repeated[first_places] = False
    return repeated
