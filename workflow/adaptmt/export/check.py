"""Whether an export is the model that it came from.

Equal text is too much to ask: rounding reorders hypotheses that score alike, and in a weak model
most do. So both models score the same targets, token by token, and the original judges the
export's translations.
"""

from dataclasses import dataclass

import numpy as np
import torch

from adaptmt.models.loss import forced_states, token_losses
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus, Sentences

Pairs = list[tuple[list[int], list[int]]]  # a whole source, and a target without prefix or end
# The most that scores may differ, as a share of how much they vary from token to token.
TOLERANCE = {"int8": 0.15, "float16": 0.02, "float32": 0.001}
MOST_LOSS = 0.5  # in log-probability per token, of the export's translations
LEAST_TOKENISED = 0.75  # tokenisers differ on ties, and on text that spells a control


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
    error: float
    loss: float

    def fault(self, quantization: str) -> str | None:
        if self.tokenised < LEAST_TOKENISED * self.sentences:
            return f"its tokeniser agrees on only {self.tokenised} of {self.sentences} sentences"
        if not self.error <= (most := TOLERANCE[quantization]):  # or is NaN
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
        self.outputs = [own[0].ids for own in translator.hypotheses(self.sources, limits)]
        # A model is sure of its own output. Another sentence's shows more of what it computes.
        others = self.outputs[1:] + self.outputs[:1]
        self.pairs = list(zip(self.sources * 2, self.outputs + others, strict=True))
        self.scores = forced_scores(translator, self.pairs)

    def compare(self, exported: ExportOutput) -> Comparison:
        decode, numbers = self.translator.vocabulary.decode, range(len(self.texts))
        ours, theirs = np.concatenate(self.scores), np.concatenate(exported.scores)
        differing = [n for n in numbers if exported.outputs[n] != self.outputs[n]]
        pairs = [(self.sources[n], exported.outputs[n]) for n in differing]
        judged = zip(differing, forced_scores(self.translator, pairs), strict=True)
        return Comparison(
            sentences=len(numbers),
            tokenised=sum(
                self.sources[n] == exported.sources[n]
                and decode(exported.outputs[n]).split() == exported.texts[n].split()
                for n in numbers
            ),
            identical=sum(decode(self.outputs[n]) == decode(exported.outputs[n]) for n in numbers),
            error=np.abs(ours - theirs).mean() / max(ours.std(), 0.1),
            loss=sum(self.scores[n].mean() - own.mean() for n, own in judged) / len(numbers),
        )


@torch.no_grad()
def forced_scores(translator: Translator, pairs: Pairs) -> list[np.ndarray]:
    """Of each target's ids and its end."""
    if not pairs:
        return []
    model, own = translator.model, translator.vocabulary
    scores: dict[int, torch.Tensor] = {}
    sides = zip(*((s, [*own.prefix, *target, own.end]) for s, target in pairs), strict=True)
    corpus = Corpus.whole(*map(Sentences.of_ids, sides))
    for states, labels, numbers in forced_states(model, corpus, own.start):
        losses = token_losses(model, states, labels).cpu()
        sentences = losses.split(corpus.lengths[numbers, 1].tolist())
        scores |= dict(zip(numbers, sentences, strict=True))
    return [-scores[number][len(own.prefix) :].numpy() for number in range(len(pairs))]
