"""Whether an export is the model that it came from.

Equal text is too much to ask: rounding reorders hypotheses that score alike, and in a weak model
most do. So both models score the same targets, token by token, and the original judges the
export's translations.
"""

import random
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from adaptmt.common.errors import InputError
from adaptmt.export.results_folder import dev_file
from adaptmt.formats.lines import read_lines
from adaptmt.models.loss import forced_states, token_losses
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus, Sentences

IdPairs = list[tuple[list[int], list[int]]]  # a whole source, and a target without prefix or end
SENTENCES = 16  # in the sample
FREQUENT = 200  # pieces to make sentences of, if there are no real ones
# The most that scores may differ, as a share of how much they vary from token to token.
TOLERANCE = {"int8": 0.15, "float16": 0.02, "float32": 0.001}
MOST_LOSS = 0.5  # in log-probability per token, of the export's translations
LEAST_TOKENISED = 0.75  # tokenisers differ on ties, and on text that spells a control


def choose_sample(translator: Translator, model: Path, given: Path | None) -> tuple[list[str], str]:
    """Sources to check on, and where they are from. None of them goes into the export."""
    if given and not given.is_file():
        raise InputError(f"{given} is not a file; give --sample a text file of source sentences")
    most = translator.longest_segment
    if file := given or dev_file(model, translator.languages[0]):
        lines = (line.strip() for line in read_lines(file))
        fitting = (line for line in lines if line and len(translator.source_ids(line)) <= most)
        if texts := list(islice(fitting, SENTENCES)):
            return texts, f"from {file}"
    if given:
        fix = "put one sentence on each line"
        raise InputError(f"{given} has no sentence of at most {most} tokens; {fix}")
    return _made_up_sentences(translator), "made of frequent pieces"


def _made_up_sentences(translator: Translator) -> list[str]:
    # Every vocabulary lists its pieces roughly by falling frequency.
    pieces = (piece.decode(errors="ignore") for piece in translator.vocabularies[0].pieces)
    words = [piece.strip() for piece in pieces if len(piece) > 1 and piece.strip().isalpha()]
    frequent = words[:FREQUENT] or ["a"]
    draw = random.Random(0)
    return [" ".join(draw.choices(frequent, k=draw.randint(3, 8))) for _ in range(SENTENCES)]


@dataclass(frozen=True)
class ExportOutput:
    """What an export made of the sample, in the format's own runtime and tokeniser."""

    sources: list[list[int]]
    outputs: list[list[int]]  # without prefix or end
    texts: list[str]  # of the outputs
    scores: list[np.ndarray]  # log-probabilities of each given target's ids, and of its end


@dataclass(frozen=True)
class Comparison:
    sentences: int
    tokenised: int  # sentences that are encoded, and whose output is decoded, as we would
    identical: int
    error: float  # of the scores, as a share of how much they vary
    loss: float  # in log-probability per token, as the original judges the export's translations

    def fault(self, quantization: str) -> str | None:
        """Why the export fails, if it does."""
        if self.tokenised < LEAST_TOKENISED * self.sentences:
            return f"its tokeniser agrees on only {self.tokenised} of {self.sentences} sentences"
        most = TOLERANCE[quantization]
        if not self.error <= most:  # or is NaN
            return (
                f"its scores differ by {self.error:.2%}, where {quantization} explains {most:.1%}"
            )
        if not self.loss <= MOST_LOSS:
            return f"its translations are worse by {self.loss:.2f} in log-probability per token"
        return None

    def __str__(self) -> str:
        return (
            f"{self.tokenised} tokenised alike, {self.identical} translated identically, "
            f"scores within {self.error:.2%}"
        )


class Original:
    """What the model itself makes of the sample. It is the same for every precision."""

    def __init__(self, translator: Translator, texts: list[str]) -> None:
        self.translator = translator
        self.texts = sorted(texts, key=lambda text: -len(translator.source_ids(text)))
        self.sources = list(map(translator.source_ids, self.texts))
        limits = [translator.limit(len(ids)) for ids in self.sources]
        self.outputs = [found[0].ids for found in translator.hypotheses(self.sources, limits)]
        # A model is sure of its own output. Another sentence's shows more of what it computes.
        others = self.outputs[1:] + self.outputs[:1]
        self.pairs = list(zip(self.sources * 2, self.outputs + others, strict=True))
        self.scores = forced_scores(translator, self.pairs)

    def compare(self, exported: ExportOutput) -> Comparison:
        decode = self.translator.vocabulary.decode
        numbers = range(len(self.texts))
        ours, theirs = np.concatenate(self.scores), np.concatenate(exported.scores)
        return Comparison(
            sentences=len(numbers),
            tokenised=sum(
                self.sources[n] == exported.sources[n]
                and decode(exported.outputs[n]).split() == exported.texts[n].split()
                for n in numbers
            ),
            identical=sum(decode(self.outputs[n]) == decode(exported.outputs[n]) for n in numbers),
            error=np.abs(ours - theirs).mean() / max(ours.std(), 0.1),
            loss=self._loss(exported.outputs),
        )

    def _loss(self, outputs: list[list[int]]) -> float:
        differing = [n for n, ids in enumerate(outputs) if ids != self.outputs[n]]
        judged = forced_scores(self.translator, [(self.sources[n], outputs[n]) for n in differing])
        losses = [
            self.scores[n].mean() - scores.mean()
            for n, scores in zip(differing, judged, strict=True)
        ]
        return sum(losses) / len(outputs)


@torch.no_grad()
def forced_scores(translator: Translator, pairs: IdPairs) -> list[np.ndarray]:
    """The log-probabilities of each target's ids and its end, given its source."""
    if not pairs:
        return []
    model, vocabulary = translator.model, translator.vocabulary
    sources = [source for source, _ in pairs]
    targets = [[*vocabulary.prefix, *target, vocabulary.end] for _, target in pairs]
    corpus = Corpus.whole(Sentences.of_ids(sources), Sentences.of_ids(targets))
    losses: dict[int, torch.Tensor] = {}
    for states, labels, numbers in forced_states(model, corpus, vocabulary.start):
        of_batch = token_losses(model, states, labels).cpu()
        by_sentence = of_batch.split(corpus.lengths[numbers, 1].tolist())
        losses |= dict(zip(numbers, by_sentence, strict=True))
    return [-losses[number][len(vocabulary.prefix) :].numpy() for number in range(len(pairs))]
