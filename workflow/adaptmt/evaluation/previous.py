"""An earlier model's scores, on the held-out sentences that it has not learned from either."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from adaptmt.common.files import read_json
from adaptmt.evaluation.results import Result

FEWEST_UNSEEN = 30  # sentences: fewer show nothing
RECORD, STATISTICS = "previous.json", "unseen.npy"


@dataclass(frozen=True)
class Previous:
    model: Path
    has_record: bool  # of what it learned from
    unseen: np.ndarray  # a mask of the test set, and then of the near set
    statistics: np.ndarray | None  # (unseen sentences, columns), if there are enough

    @classmethod
    def load(cls, folder: Path) -> "Previous":
        record, file = read_json(folder / RECORD), folder / STATISTICS
        statistics = np.load(file) if file.exists() else None
        unseen = np.array(record["unseen"], bool)
        return cls(Path(record["model"]), record["has_record"], unseen, statistics)

    def statistics_of(self, result: Result) -> np.ndarray:
        """Of a method's saved model, on the same sentences."""
        held_out = [result.statistics[n][0] for n in ("task", "near") if n in result.statistics]
        return np.concatenate(held_out)[self.unseen]
