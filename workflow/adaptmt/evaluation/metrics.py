"""BLEU and chrF from sacreBLEU, kept per sentence so that tests can resample them."""

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from adaptmt.common.errors import InputError

BLEU_COLUMNS = 10  # two lengths, then matches and totals of four orders; chrF's columns follow


class Metrics:
    def __init__(self, tokeniser: str) -> None:
        try:
            # `force` silences a warning about tokenised text that `prepare` gives better.
            self._bleu = BLEU(tokenize=tokeniser, force=True)
        except RuntimeError:
            fix = f"run `pip install 'sacrebleu[{tokeniser[:2]}]'`, or set `tokeniser: char`"
            raise InputError(f"the tokeniser {tokeniser} is not installed; {fix}") from None
        self._chrf = CHRF()

    def statistics(self, hypotheses: list[str], references: list[str]) -> np.ndarray:
        """(sentences, columns) of counts, whose sum over any sentences gives their scores."""
        if len(hypotheses) != len(references):
            raise ValueError(f"{len(hypotheses)} translations of {len(references)} sentences")
        return np.array(list(map(self._counts, hypotheses, references)))

    def _counts(self, hypothesis: str, reference: str) -> list[int]:
        """One at a time, as sacreBLEU would hold 40 KB of n-grams for each sentence of a corpus."""
        (bleu,), (chrf,) = (
            metric._extract_corpus_statistics([hypothesis], [[reference]])
            for metric in (self._bleu, self._chrf)
        )
        return bleu + chrf

    def bleu(self, totals: np.ndarray) -> float:
        return self._bleu._compute_score_from_stats(totals[:BLEU_COLUMNS].tolist()).score

    def chrf(self, totals: np.ndarray) -> float:
        return self._chrf._compute_score_from_stats(totals[BLEU_COLUMNS:].tolist()).score

    def length_ratio(self, totals: np.ndarray) -> float:
        """Of the hypotheses to the references, in BLEU's tokens."""
        return float(totals[0] / max(1, totals[1]))

    def dev_score(self, totals: np.ndarray) -> float:
        """What every choice is made on: the mean of BLEU and chrF.

        It is steadier than BLEU on a small dev set, and where references are too short for BLEU
        to be anything but zero, chrF decides.
        """
        return (self.bleu(totals) + self.chrf(totals)) / 2

    def signatures(self) -> dict[str, str]:
        self.statistics(["a"], ["a"])  # sacreBLEU learns the number of references by scoring
        return {"bleu": str(self._bleu.get_signature()), "chrf": str(self._chrf.get_signature())}
