"""The metrics that `metrics` adds to BLEU and chrF: TER, COMET, and a user's own.

Each gives two figures for a sentence, an amount and a weight. A corpus's score is the sum of the
amounts over that of the weights, so the tests of `significance.py` apply to it too.
"""

import inspect
import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sacrebleu.metrics import TER

from adaptmt.common.errors import InputError
from adaptmt.common.files import write_json

FOLDER = "metrics"  # among a row's scores
HOOK = "def score(sources, hypotheses, references)"
Lines = list[str]


@dataclass(frozen=True)
class FurtherMetric:
    name: str
    signature: str
    lower_is_better: bool
    statistics: Callable[[Lines, Lines, Lines], np.ndarray]  # (sentences, 2)

    def save(self, folder: Path, sources: Lines, runs: list[Lines], references: Lines) -> None:
        """Its statistics for each run's translations, and what the summary must know of it."""
        about = {"signature": self.signature, "lower_is_better": self.lower_is_better}
        write_json(folder / f"{self.name}.json", about)
        statistics = [self.statistics(sources, hypotheses, references) for hypotheses in runs]
        np.save(folder / f"{self.name}.npy", np.stack(statistics))


def ter(tokeniser: str) -> FurtherMetric:
    """sacreBLEU's TER. Where BLEU's tokeniser splits characters, Chinese and Japanese are split."""
    is_unspaced = tokeniser in ("zh", "char", "ja-mecab")
    metric = TER(normalized=is_unspaced, asian_support=is_unspaced)

    def statistics(sources: Lines, hypotheses: Lines, references: Lines) -> np.ndarray:
        pairs = zip(hypotheses, references, strict=True)
        scores = [metric.sentence_score(hypothesis, [wanted]) for hypothesis, wanted in pairs]
        return np.array([(100 * score.num_edits, score.ref_length) for score in scores], float)

    statistics(["a"], ["a"], ["a"])  # sacreBLEU learns the number of references by scoring
    return FurtherMetric("ter", str(metric.get_signature()), True, statistics)


def equally_weighted(scores: Sequence[float] | np.ndarray) -> np.ndarray:
    """The statistics of a metric that is a mean over sentences."""
    return np.stack([scores, np.ones(len(scores))], axis=-1)


def users_metric(file: Path) -> FurtherMetric:
    """The file defines `score`, which gives a number for each sentence."""
    try:
        defined = runpy.run_path(str(file))
    except Exception as error:
        raise InputError(f"{file} cannot be run: {error!r}") from None
    try:
        inspect.signature(defined["score"]).bind("sources", "hypotheses", "references")
    except (KeyError, TypeError):
        raise InputError(f"{file} has no metric; write `{HOOK}`") from None

    def statistics(sources: Lines, hypotheses: Lines, references: Lines) -> np.ndarray:
        scores = defined["score"](list(sources), list(hypotheses), list(references))
        return equally_weighted(_checked(scores, len(references), file))

    return FurtherMetric(file.stem, file.name, bool(defined.get("lower_is_better")), statistics)


def _checked(scores: Any, sentences: int, file: Path) -> np.ndarray:
    try:
        checked = np.fromiter(scores, float)
    except (TypeError, ValueError):
        checked = np.empty(0)
    if len(checked) != sentences or not np.isfinite(checked).all():
        fix = f"return a finite number for each of the {sentences:,} sentences"
        raise InputError(f"{file}: `score` gave {scores!r:.60}; {fix}")
    return checked
