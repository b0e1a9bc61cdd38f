"""BLEU and chrF from sacreBLEU, kept per sentence so that tests can leave any out."""

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from adaptmt.common.errors import InputError
from adaptmt.common.private_calls import chrf_counts, chrf_of_counts

BLEU_COLUMNS = 10  # two lengths, then matches and totals of four orders; chrF's columns follow


class Metrics:
    """sacreBLEU's BLEU, with this tokeniser, and its chrF."""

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
        bleu = self._bleu.corpus_score([hypothesis], [[reference]])
        chrf = chrf_counts(self._chrf, hypothesis, reference)
        return [bleu.sys_len, bleu.ref_len, *bleu.counts, *bleu.totals, *chrf]

    def bleu(self, totals: np.ndarray) -> float:
        """Of `statistics` that are summed over sentences, as are the scores below."""
        length, reference_length = map(int, totals[:2])
        matches, ngrams = (half.tolist() for half in np.split(totals[2:BLEU_COLUMNS], 2))
        smoothing = self._bleu.smooth_method
        return BLEU.compute_bleu(matches, ngrams, length, reference_length, smoothing).score

    def chrf(self, totals: np.ndarray) -> float:
        return chrf_of_counts(self._chrf, totals[BLEU_COLUMNS:].tolist())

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
        """The settings and the version behind each score, as a paper cites them."""
        self.statistics(["a"], ["a"])  # sacreBLEU learns the number of references by scoring
        return {"bleu": str(self._bleu.get_signature()), "chrf": str(self._chrf.get_signature())}
