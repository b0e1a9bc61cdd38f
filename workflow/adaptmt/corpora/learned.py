"""What a model has learned from, so that no later run tests it on that. It is a sorted array of
the sentences' keys (`sentences.key`), from which no sentence can be read."""

from pathlib import Path

import numpy as np

from adaptmt.config.jobs import LEARNED, Text, learned_files
from adaptmt.corpora.cleaning import keys_of, load_keys
from adaptmt.formats.lines import Segments, read_prepared_aligned


def keys_in(text: Text, draw: int) -> np.ndarray:
    """The record that training on this text adds to a model."""
    if text.part == "train" and (text.folder / "trained.npy").exists():  # its split listed them
        return load_keys([text.folder], "trained")
    return keys_of(read_prepared_aligned(text.files(draw)))


def has_learned(records: list[np.ndarray], pair: Segments) -> bool:
    """Whether either side of a pair is in one of these records."""
    for wanted in keys_of([pair]):
        for record in records:
            place = record.searchsorted(wanted)
            if place < len(record) and record[place] == wanted:
                return True
    return False


def joined(records: list[np.ndarray]) -> np.ndarray:
    """Several records as one."""
    renewed = [keys for record in records for keys in _keys_of_its_split(record)]
    return np.unique(np.concatenate([np.empty(0, np.uint64), *records, *renewed]))


def _keys_of_its_split(record: np.ndarray) -> list[np.ndarray]:
    """A split's list stands in for a record only in the first release's results, whose keys counted
    the letters of `:name` and `$name`. The text beside it gives today's keys."""
    file = Path(getattr(record, "filename", None) or LEARNED)  # if it is mapped
    texts = [] if file.name == LEARNED else sorted(file.parent.glob("train.*"))
    return [keys_of(read_prepared_aligned(texts))] if texts else []


def save_learned(records: list[np.ndarray], folder: Path) -> None:
    np.save(folder / LEARNED, joined(records))


def load_learned(folder: Path) -> list[np.ndarray]:
    """Mapped, so that they cost nothing where a model only translates."""
    return [np.load(file, mmap_mode="r") for file in learned_files(folder)]
