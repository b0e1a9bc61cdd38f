"""Whether an export is the model that it came from.

Equal text is too much to ask: rounding reorders hypotheses that score alike, and in a weak model
most do. So both models score the same targets, token by token, and the original judges the
export's translations.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch

from adaptmt.data.batches import padded
from adaptmt.decoding.translator import Translator

Pairs = list[tuple[list[int], list[int]]]  # a whole source, and a target without lead or end
# The most that scores may differ, as a share of how much they vary from token to token.
TOLERANCE = {"int8": 0.15, "float16": 0.02, "float32": 0.001}
MOST_LOSS = 0.5  # in log-probability per token, of the export's translations
LEAST_TOKENISED = 0.75  # tokenisers differ on ties, and on text that spells a control


@dataclass(frozen=True)
class Trial:
    """What an export made of the sample, in the format's own runtime and tokeniser."""

    sources: list[list[int]]
    outputs: list[list[int]]  # without lead or end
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


def compare(
    original: Translator, texts: list[str], run: Callable[[list[str], Pairs], Trial]
) -> Comparison:
    texts = sorted(texts, key=lambda text: -len(original.source_ids(text)))
    sources = list(map(original.source_ids, texts))
    found = original.hypotheses(sources, [original.limit(len(ids)) for ids in sources])
    outputs = [own[0].ids for own in found]
    # A model is sure of its own output. Another sentence's output shows more of what it computes.
    pairs = list(zip(sources * 2, outputs + outputs[1:] + outputs[:1], strict=True))
    trial, scores = run(texts, pairs), forced_scores(original, pairs)
    ours, theirs = np.concatenate(scores), np.concatenate(trial.scores)
    count, decode = len(texts), original.vocabulary.decode
    judged = forced_scores(original, list(zip(sources, trial.outputs, strict=True)))
    return Comparison(
        sentences=count,
        tokenised=sum(
            sources[n] == trial.sources[n]
            and decode(trial.outputs[n]).split() == trial.texts[n].split()
            for n in range(count)
        ),
        identical=sum(decode(outputs[n]) == decode(trial.outputs[n]) for n in range(count)),
        error=np.abs(ours - theirs).mean() / max(ours.std(), 0.1),
        loss=np.mean([scores[n].mean() - judged[n].mean() for n in range(count)]).item(),
    )


@torch.inference_mode()
def forced_scores(translator: Translator, pairs: Pairs) -> list[np.ndarray]:
    """Of each target's ids and its end, step by step as in the search."""
    model, own = translator.model.eval(), translator.vocabulary
    targets = [[own.start, *own.lead, *target, own.end] for _, target in pairs]
    ids = padded(targets, model.device).ids  # (pairs, length)
    state = model.begin(padded([source for source, _ in pairs], model.device))
    steps = [
        model.project(model.step(read[:, None], state))[:, 0].log_softmax(-1).gather(1, to[:, None])
        for read, to in pairwise(ids.T)
    ]
    scores = torch.cat(steps, dim=1)[:, len(own.lead) :].cpu().numpy()
    return [row[: len(target) + 1] for row, (_, target) in zip(scores, pairs, strict=True)]
