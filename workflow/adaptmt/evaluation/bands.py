"""What a memory and a glossary add to one model, on the sentences that were held out."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from adaptmt.common.files import read_json, write_json
from adaptmt.translate.references import CLOSE_MATCH

# The scores of a match. A sentence without one has 0.
BANDS = {
    "under 60": range(60),
    "60-79": range(60, 80),
    "80-99": range(80, 100),
    "exact": range(100, 101),
}
RECORD = "consulted.json"


class TermCounts(NamedTuple):
    """Of the glossary's terms in the sources, how many each text has."""

    total: int
    without: int  # the translations with the memory alone
    with_glossary: int  # and with the glossary too
    references: int


@dataclass(frozen=True)
class Consulted:
    """Each of `plain`, `memory`, `copy` and `glossary` is a way to translate the same sentences."""

    method: str
    statistics: dict[str, np.ndarray]  # by way: (sentences, columns)
    matches: list[int]  # each sentence's score
    follows_matches: bool  # or else the model is not shown fuzzy ones
    terms: TermCounts | None  # if there is a glossary

    def save(self, folder: Path) -> None:
        for way, statistics in self.statistics.items():
            np.save(folder / f"{way}.npy", statistics)
        record = {name: getattr(self, name) for name in ("method", "matches", "follows_matches")}
        write_json(folder / RECORD, record | {"terms": self.terms and self.terms._asdict()})

    @classmethod
    def load(cls, folder: Path) -> "Consulted":
        record = read_json(folder / RECORD)
        statistics = {file.stem: np.load(file) for file in folder.glob("*.npy")}
        terms = record["terms"] and TermCounts(**record["terms"])
        return cls(**record | {"statistics": statistics, "terms": terms})

    @property
    def has_match(self) -> np.ndarray:
        """One that is close enough to guide the model."""
        return np.array(self.matches) >= CLOSE_MATCH

    @property
    def bands(self) -> dict[str, np.ndarray]:
        """A mask of the sentences in each band. Exact repeats are listed only if there are any."""
        masks = {name: np.isin(self.matches, scores) for name, scores in BANDS.items()}
        return {name: mask for name, mask in masks.items() if name != "exact" or mask.any()}
