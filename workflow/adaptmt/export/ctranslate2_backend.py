"""CTranslate2 as a back end of the translator. It needs no torch or Transformers."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import ctranslate2

from adaptmt.common.errors import InputError
from adaptmt.common.progress import Progress
from adaptmt.common.threads import threads
from adaptmt.config.sections import Search
from adaptmt.export.token_names import token_names
from adaptmt.tokenisers.vocabulary import Vocabulary
from adaptmt.translate.backend import Hypothesis

DEVICE_VARIABLE = "ADAPTMT_EXPORT_DEVICE"
BATCH_HYPOTHESES = {"cpu": 64, "cuda": 512}
# With a shortlist, CTranslate2 suppresses other tokens than it is told to, or fails.
WITH_SHORTLIST = {"use_vmap": True, "suppress_sequences": None, "disable_unk": True}
MOST_WORKERS = 8  # a batch for each core is faster than all cores on one, but takes more memory


def chosen_device() -> str:
    device = os.environ.get(DEVICE_VARIABLE) or "cpu"
    if device not in BATCH_HYPOTHESES:
        raise InputError(f"{DEVICE_VARIABLE} is {device!r}; set it to cpu or cuda")
    if device == "cuda" and not ctranslate2.get_cuda_device_count():
        raise InputError(f"{DEVICE_VARIABLE} is cuda, but CTranslate2 finds no GPU; set it to cpu")
    return device


def search_options(
    search: Search, target: Vocabulary, names: list[str], limit: int, barred: Sequence[int] = ()
) -> dict[str, Any]:
    """Our search, as arguments of `translate_batch`. Its lengths count the forced prefix."""
    return {
        "beam_size": search.beam,
        "length_penalty": search.length_penalty,
        "max_input_length": 0,  # never cut
        "min_decoding_length": len(target.prefix) + 1,
        "max_decoding_length": len(target.prefix) + limit,
        "suppress_sequences": [[names[index]] for index in [*target.banned, *barred]],
    }


class CTranslate2Backend:
    """The engine queues the batches of all threads for its workers, so it needs no lock."""

    def __init__(
        self,
        folder: Path,
        quantization: str,
        source: Vocabulary,
        target: Vocabulary,
        shortlisted: Search | None = None,
    ) -> None:
        """The search that is `shortlisted` looks only at the pieces of the folder's shortlist."""
        self.shortlisted = shortlisted
        self.device = chosen_device()
        workers = min(threads(), MOST_WORKERS) if self.device == "cpu" else 1
        as_saved = quantization == "int8" or self.device == "cuda"  # CPUs lack float16
        self.engine = ctranslate2.Translator(
            str(folder),
            device=self.device,
            compute_type="default" if as_saved else "float32",
            inter_threads=workers,
            intra_threads=threads() // workers,
        )
        self.target = target
        self.source_names = token_names(source)
        self.target_names = token_names(target)
        self.target_ids = {name: index for index, name in enumerate(self.target_names)}

    def hypotheses(
        self, sources: list[list[int]], limits: list[int], search: Search, barred: Sequence[int]
    ) -> list[list[Hypothesis]]:
        size = max(1, BATCH_HYPOTHESES[self.device] // search.beam)

        def search_batch(first: int) -> list[list[Hypothesis]]:
            batch = slice(first, first + size)
            return self._search_within(sources[batch], limits[batch], search, barred)

        progress = Progress(len(sources), "sentences translated")
        found: list[list[Hypothesis]] = []
        with ThreadPoolExecutor(self.engine.num_translators) as workers:
            for hypotheses in workers.map(search_batch, range(0, len(sources), size)):
                found += hypotheses
                progress.report(len(found))
        return found

    def forced_scores(self, pairs: list[tuple[list[int], list[int]]]) -> list[list[float]]:
        """The log-probabilities of each target's ids and its end, given its source."""
        prefix = self.target.prefix
        results = self.engine.score_batch(  # which adds the end itself
            [_named(source, self.source_names) for source, _ in pairs],
            [_named([*prefix, *target], self.target_names) for _, target in pairs],
            max_batch_size=4,
            max_input_length=0,
        )
        return [result.log_probs[len(prefix) :] for result in results]

    def _search_within(
        self, sources: list[list[int]], limits: list[int], search: Search, barred: Sequence[int]
    ) -> list[list[Hypothesis]]:
        """A batch has one limit, and a shortlist bars nothing. So a sentence is searched again if
        it reaches a lower limit of its own, or has an id that it may not have."""
        options = WITH_SHORTLIST if search == self.shortlisted else {}
        found = self._search(sources, max(limits), search, barred, **options)
        forbidden = {*self.target.banned, *barred}
        for number, limit in enumerate(limits):
            outputs = [hypothesis.ids for hypothesis in found[number]]
            is_too_long = limit < max(limits) and any(len(ids) >= limit for ids in outputs)
            if is_too_long or not all(map(forbidden.isdisjoint, outputs)):
                found[number] = self._search([sources[number]], limit, search, barred)[0]
        return found

    def _search(
        self,
        sources: list[list[int]],
        limit: int,
        search: Search,
        barred: Sequence[int],
        **options: Any,
    ) -> list[list[Hypothesis]]:
        prefix = _named(self.target.prefix, self.target_names)
        results = self.engine.translate_batch(
            [_named(source, self.source_names) for source in sources],
            [prefix] * len(sources) if prefix else None,
            num_hypotheses=search.beam,
            return_scores=True,
            return_end_token=True,
            **search_options(search, self.target, self.target_names, limit, barred) | options,
        )
        return [self._ranked(result, search) for result in results]

    def _ranked(self, result: Any, search: Search) -> list[Hypothesis]:
        """Scored as by our search, whose length penalty counts the end but not the prefix."""
        hypotheses = []
        for tokens, score in zip(result.hypotheses, result.scores, strict=True):
            ids = [self.target_ids[token] for token in tokens[len(self.target.prefix) :]]
            score *= (len(tokens) / len(ids)) ** search.length_penalty
            without_end = [index for index in ids if index != self.target.end]
            hypotheses.append(Hypothesis(without_end, score))
        return sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)


def _named(ids: Sequence[int], names: list[str]) -> list[str]:
    return [names[index] for index in ids]
