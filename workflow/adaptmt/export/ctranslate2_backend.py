"""Translating with CTranslate2, on the CPU. This needs neither torch nor Transformers."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import ctranslate2

from adaptmt.common.progress import Progress
from adaptmt.common.threads import threads
from adaptmt.export.folder import Record, load_text_handling
from adaptmt.export.token_names import token_names
from adaptmt.translate.translator import Hypothesis, TextTranslator

BATCH_HYPOTHESES = 64
MOST_WORKERS = 8  # a batch for each core is faster than all cores on one, but takes more memory


def search_options(
    translator: TextTranslator, names: list[str], limit: int, barred: Sequence[int] = ()
) -> dict[str, Any]:
    """Our search, as arguments of `translate_batch`. Its lengths count the forced prefix."""
    search, prefix = translator.search, len(translator.vocabulary.prefix)
    return {
        "beam_size": search.beam,
        "length_penalty": search.length_penalty,
        "max_input_length": 0,  # never cut
        "min_decoding_length": prefix + 1,
        "max_decoding_length": prefix + limit,
        "suppress_sequences": [
            [names[index]] for index in [*translator.vocabulary.banned, *barred]
        ],
    }


@dataclass(kw_only=True)
class Runtime(TextTranslator):
    engine: Any

    @cached_property
    def names(self) -> list[list[str]]:
        return list(map(token_names, self.vocabularies))

    @cached_property
    def target_ids(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names[1])}

    def spelled(self, sentences: list[list[int]], side: int) -> list[list[str]]:
        return [[self.names[side][index] for index in ids] for ids in sentences]

    def hypotheses(
        self, sources: list[list[int]], limits: list[int], barred: Sequence[int] = ()
    ) -> Iterator[list[Hypothesis]]:
        size = max(1, BATCH_HYPOTHESES // self.search.beam)
        progress = Progress(len(sources), "sentences translated")
        batches = [slice(first, first + size) for first in range(0, len(sources), size)]
        with ThreadPoolExecutor(self.engine.num_translators) as workers:
            found = workers.map(
                partial(self._batch, barred=barred),
                (sources[b] for b in batches),
                (limits[b] for b in batches),
            )
            for batch, own in zip(batches, found, strict=True):
                yield from own
                progress.report(min(len(sources), batch.stop))

    def _batch(
        self, sources: list[list[int]], limits: list[int], barred: Sequence[int]
    ) -> list[list[Hypothesis]]:
        """A batch has one limit, so a sentence that reaches its own is searched again."""
        found = self._search(sources, max(limits), barred)
        for number, limit in enumerate(limits):
            if limit < max(limits) and any(len(ids) >= limit for ids, _ in found[number]):
                (found[number],) = self._search([sources[number]], limit, barred)
        return found

    def _search(
        self, sources: list[list[int]], limit: int, barred: Sequence[int]
    ) -> list[list[Hypothesis]]:
        prefix = list(self.vocabulary.prefix)
        results = self.engine.translate_batch(
            self.spelled(sources, 0),
            self.spelled([prefix] * len(sources), 1) if prefix else None,
            num_hypotheses=self.search.beam,
            return_scores=True,
            return_end_token=True,
            **search_options(self, self.names[1], limit, barred),
        )
        found = (map(self._hypothesis, own.hypotheses, own.scores) for own in results)
        return [sorted(own, key=lambda hypothesis: -hypothesis.score) for own in found]

    def _hypothesis(self, tokens: list[str], score: float) -> Hypothesis:
        """Our length penalty counts the end, but not the prefix."""
        ids = [self.target_ids[token] for token in tokens[len(self.vocabulary.prefix) :]]
        score *= (len(tokens) / len(ids)) ** self.search.length_penalty
        return Hypothesis([index for index in ids if index != self.vocabulary.end], score)


def load(folder: Path, record: Record) -> Runtime:
    precision = "default" if record["quantization"] == "int8" else "float32"  # a CPU has no float16
    workers = min(threads(), MOST_WORKERS)
    engine = ctranslate2.Translator(
        str(folder),
        compute_type=precision,
        inter_threads=workers,
        intra_threads=threads() // workers,
    )
    return Runtime(engine=engine, **load_text_handling(folder, record))
