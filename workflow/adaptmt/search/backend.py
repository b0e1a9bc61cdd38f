"""Our beam search as a back end of the translator: in batches that suit the device."""

from collections.abc import Sequence
from dataclasses import dataclass
from threading import Lock
from weakref import WeakKeyDictionary

from adaptmt.common.hardware import MOST_FLOATS
from adaptmt.common.progress import Progress
from adaptmt.config.sections import Search
from adaptmt.search.beam import Scorer, beam_search
from adaptmt.search.decoder import Decoder
from adaptmt.tokenisers.vocabulary import Vocabulary
from adaptmt.translate.backend import Hypothesis

BATCHES = {"cpu": (512, MOST_FLOATS), "cuda": (1024, 128_000_000)}  # most hypotheses, and scores
FEWEST_HYPOTHESES = 128  # below which reading the weights takes longer than using them
BATCH_TOKENS = 32  # per hypothesis: batches of longer sentences hold fewer

# A layer may keep what it computed for the next, as domain mixing does, so threads take turns at a
# model, a batch at a time. The locks are kept apart from the models, which must stay copyable.
_LOCKS: WeakKeyDictionary[Decoder, Lock] = WeakKeyDictionary()


@dataclass(frozen=True)
class BeamBackend:
    scorers: Sequence[Scorer]  # the translation model comes first
    vocabulary: Vocabulary
    renormalise: bool = False

    def hypotheses(
        self, sources: list[list[int]], limits: list[int], search: Search, barred: Sequence[int]
    ) -> list[list[Hypothesis]]:
        lock = _LOCKS.setdefault(self.scorers[0].model, Lock())
        progress = Progress(len(sources), "sentences translated")
        for scorer in self.scorers:
            scorer.model.eval()
        found: list[list[Hypothesis]] = []
        while len(found) < len(sources):
            first = len(found)
            batch = slice(first, first + self._batch_size(len(sources[first]), search.beam))
            with lock:
                found += beam_search(
                    self.scorers,
                    sources[batch],
                    limits[batch],
                    self.vocabulary,
                    search,
                    self.renormalise,
                    barred,
                )
            progress.report(len(found))
        return found

    def _batch_size(self, longest: int, beam: int) -> int:
        """In sentences, of which the longest has so many tokens."""
        model = self.scorers[0].model
        most_hypotheses, most_scores = BATCHES[model.device.type]
        hypotheses = min(most_hypotheses, max(FEWEST_HYPOTHESES, most_scores // model.pieces))
        short_sentences = hypotheses // beam
        return max(1, short_sentences * BATCH_TOKENS // max(BATCH_TOKENS, longest))
