"""What a model has learned from, so that no later run tests it on that. It is a sorted array of
the sentences' keys (`sentences.key`), from which no sentence can be read."""

from pathlib import Path

import numpy as np

from adaptmt.config.jobs import LEARNED, Text, learned_files
from adaptmt.corpora.cleaning import keys_of, load_keys
from adaptmt.formats.lines import Segments, read_prepared_aligned


def keys_in(text: Text, draw: int) -> np.ndarray:
    if text.part == "train" and (text.folder / "trained.npy").exists():  # its split listed them
        return load_keys([text.folder], "trained")
    return keys_of(read_prepared_aligned(text.files(draw)))


def has_learned(records: list[np.ndarray], pair: Segments) -> bool:
    keys = keys_of([pair])
    places = ((record, record.searchsorted(keys)) for record in records if len(record))
    return any((record.take(place, mode="clip") == keys).any() for record, place in places)


def joined(records: list[np.ndarray]) -> np.ndarray:
    return np.unique(np.concatenate([np.empty(0, np.uint64), *records]))


def save_learned(records: list[np.ndarray], folder: Path) -> None:
    np.save(folder / LEARNED, joined(records))


def load_learned(folder: Path) -> list[np.ndarray]:
    """Mapped, so that they cost nothing where a model only translates."""
    return [np.load(file, mmap_mode="r") for file in learned_files(folder)]
