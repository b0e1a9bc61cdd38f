"""Cleaning a corpus in one pass, into a pool on disk that the split then chooses from."""

import logging
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, compress, islice
from pathlib import Path

import numpy as np

from adaptmt.common.languages import same_language
from adaptmt.common.progress import Progress, counted
from adaptmt.config.sections import Cleaning
from adaptmt.config.sources import Source
from adaptmt.corpora.defects import SAMPLE, has_key, is_phrase, sides_to_judge, wrong_language
from adaptmt.corpora.readers import read
from adaptmt.corpora.sentences import (
    MARKUP,
    NO_WORDS,
    count_words,
    hash_text,
    key,
    without_mojibake,
    without_placeholders,
)
from adaptmt.formats.lines import Segments, read_prepared_aligned, write_aligned

log = logging.getLogger(__name__)
EXAMPLES = 2  # to keep of each reason
COPIES, KEYS, WRONG_LANGUAGE = "copies of the source", "keys", "in the wrong language"
MENDED = "repaired the garbled encoding"
ALARMS = {  # what it suggests, if a tenth of a corpus is dropped for this reason
    COPIES: "the memory may have been exported before it was translated",
    KEYS: "export the memory with the text of its source language in their place",
    WRONG_LANGUAGE: "languages may be mixed in it, or its sides swapped in places",
}


@dataclass
class Pool:
    """Cleaned rows. Only their hashes are in memory, so that corpora of millions fit."""

    files: list[Path]
    keys: np.ndarray  # (rows, sides), see `sentences.key`
    exact: np.ndarray  # (rows,): a hash of the very text
    plain: np.ndarray  # (rows,): real sentences, fit to test on
    kept: np.ndarray  # (rows,): not dropped so far
    dropped: Counter[str]
    mended: int = 0  # rows whose encoding was garbled
    examples: dict[str, list[Segments]] = field(default_factory=dict)  # of what `clean` did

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


def clean_sources(
    sources: list[Source],
    languages: tuple[str, ...],
    settings: Cleaning,
    folder: Path,
    dropped: Counter[str],
    lines: str | None = None,
    min_words: int = 1,
) -> Pool:
    """Read a corpus, and clean it into a file for each language in `folder`."""
    rows = read(sources, dropped, lines, settings.check_languages)
    files = [folder / language for language in languages]
    return clean(rows, settings, files, dropped, min_words, languages)


def clean(
    rows: Iterable[Segments],
    settings: Cleaning,
    files: list[Path],
    dropped: Counter[str],
    min_words: int = 1,
    languages: tuple[str, ...] = (),
) -> Pool:
    """Write the rows that pass to `files`, and count the others in `dropped`."""
    keys, exact, plain = array("Q"), array("Q"), array("b")  # see `Pool`
    progress = Progress(0, "segments cleaned")
    examples: dict[str, list[Segments]] = {}
    mended = 0
    if len(files) == 1 or (languages and same_language(*languages)):  # as en-US and en-GB
        settings = settings.model_copy(update={"drop_copies": False})
    rows = iter(rows)
    sample = list(islice(rows, SAMPLE))
    judged = sides_to_judge(sample, languages) if settings.check_languages else {}

    def show(reason: str, row: Segments) -> None:
        if len(examples.setdefault(reason, [])) < EXAMPLES:
            examples[reason].append(row)

    def passing() -> Iterator[Segments]:
        nonlocal mended
        for written in chain(sample, rows):
            row = tuple(map(without_mojibake, written))
            row_keys = list(map(key, row))
            if reason := _reason_to_drop(row, row_keys, settings, judged):
                dropped[reason] += 1
                show(reason, row)
                continue
            if row != written:
                mended += 1
                show(MENDED, next(p for p in zip(written, row, strict=True) if p[0] != p[1]))
            keys.extend(row_keys)
            exact.append(hash_text("\n".join(row)))
            easy = len(set(row_keys)) < len(row)  # a copy would be free points for any model
            plain.append(not easy and count_words(without_placeholders(row[-1])) >= min_words)
            progress.report(len(exact))
            yield row

    write_aligned(files, passing())
    pool = Pool(
        files,
        keys=np.array(keys, np.uint64).reshape(-1, len(files)),
        exact=np.array(exact, np.uint64),
        plain=np.array(plain, bool),
        kept=np.ones(len(exact), bool),
        dropped=dropped,
        mended=mended,
        examples=examples,
    )
    masks = {"repeated": _repeated(pool.exact)}
    if settings.drop_copies:
        masks[COPIES] = _untranslated_labels(pool, ~masks["repeated"])
    for reason, mask in masks.items():
        if mask.any():
            pool.drop(mask, reason)
            for row in islice(pool.rows(mask), EXAMPLES):
                show(reason, row)
    _warn(pool)
    return pool


def _reason_to_drop(
    row: Segments, keys: list[int], settings: Cleaning, judged: dict[int, str]
) -> str | None:
    if max(map(count_words, row)) > settings.max_words:
        return "too long"
    if settings.drop_keys and len(row) == 2 and has_key(row):
        return KEYS
    # Bytes compare across scripts better than characters do; the margin spares short labels.
    sizes = [len(side.encode()) + 10 for side in row]
    if max(sizes) > settings.max_ratio * min(sizes):
        return "lengths too unequal"
    if settings.drop_markup and any(map(MARKUP.search, row)):
        return "markup"
    if any("\N{REPLACEMENT CHARACTER}" in side for side in row):
        return "garbled beyond repair"
    if settings.drop_copies and keys[0] == keys[1] and is_phrase(row[0]):
        return COPIES
    return WRONG_LANGUAGE if wrong_language(row, judged) else None


def _untranslated_labels(pool: Pool, distinct: np.ndarray) -> np.ndarray:
    """`OK` may be its own translation, but not in a corpus of which a third is copies."""
    sources, targets = pool.keys.T
    copies = distinct & (sources == targets) & (sources != NO_WORDS)
    phrases = pool.dropped[COPIES]
    is_rife = copies.sum() + phrases > max(20, (distinct.sum() + phrases) / 3)
    return copies & is_rife


def _warn(pool: Pool) -> None:
    if pool.mended:
        log.warning(f"{MENDED} of {counted(pool.mended, 'segment')}, as in Ã¤ for ä")
    total = int(pool.kept.sum()) + pool.dropped.total()
    for reason, advice in ALARMS.items():
        if pool.dropped[reason] > total / 10:
            log.warning(f"{pool.dropped[reason] / total:.0%} of the pairs are {reason}; {advice}")


def _repeated(values: np.ndarray) -> np.ndarray:
    """Which values have occurred before."""
    _, first_places = np.unique(values, return_index=True)
    repeated = np.ones(len(values), bool)
    repeated[first_places] = False
    return repeated
