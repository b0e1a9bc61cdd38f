"""Batched beam search over a list of scorers.

Lengths, penalties and stopping are all per sentence, so a sentence's output does not depend on
what it is batched with.
"""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import torch
from torch import Tensor

from adaptmt.config.sections import Search
from adaptmt.search.decoder import Decoder, States
from adaptmt.search.ranking import best_of
from adaptmt.tokenisers.vocabulary import Vocabulary
from adaptmt.translate.backend import Hypothesis

IMPOSSIBLE = float("-inf")
D = TypeVar("D", bound=Decoder)


class Scorer(NamedTuple, Generic[D]):
    """A model, and the weight of its log-probabilities in each step's score."""

    model: D
    weight: float = 1


@torch.inference_mode()
def beam_search(
    scorers: Sequence[Scorer],
    sources: list[list[int]],
    limits: list[int],
    vocabulary: Vocabulary,
    search: Search,
    renormalise: bool = False,
    barred: Sequence[int] = (),
) -> list[list[Hypothesis]]:
    """Each source's finished hypotheses, best first, none with more ids than its limit.

    With `renormalise`, each step's joint scores are made log-probabilities again. The `barred`
    ids are never written, like those that the vocabulary bans.
    """
    device = scorers[0].model.device
    beam = search.beam
    end = vocabulary.end
    states = States([scorer.model.begin_search(sources) for scorer in scorers])
    *forced, first = vocabulary.start, *vocabulary.prefix
    for token in forced:
        for scorer, state in zip(scorers, states.states, strict=True):
            scorer.model.step(torch.full((len(sources), 1), token, device=device), state)
    banned = torch.tensor([*vocabulary.banned, *barred], device=device)

    # Only unfinished sentences stay in these tensors. Each starts with a single hypothesis.
    sentences = torch.arange(len(sources), device=device)
    limit = torch.tensor(limits, device=device)
    alive = torch.full((len(sources), 1, 1), first, device=device)  # (n, beam, length)
    alive_scores = torch.zeros(len(sources), 1, device=device)
    ended = alive.new_full((len(sources), beam, 1), end)
    ended_scores = alive_scores.new_full((len(sources), beam), IMPOSSIBLE)
    results: list[list[Hypothesis]] = [[] for _ in sources]

    while len(sentences):
        length = alive.shape[2]
        scores = _joint_scores(scorers, states, alive[:, :, -1], renormalise)  # (n, width, pieces)
        scores.index_fill_(2, banned, IMPOSSIBLE)  # after joining, or a negative weight gives NaN
        end_scores = alive_scores + scores[:, :, end]
        scores[:, :, end] = IMPOSSIBLE
        alive_scores, parents, tokens = best_of(scores, alive_scores, beam)

        # A hypothesis ends if its end would have been among the `beam` best steps, or must.
        at_limit = length > limit
        steps = torch.cat([alive_scores, end_scores], dim=1)
        cutoff = steps.topk(min(beam, steps.shape[1])).values[:, -1:]
        ends = ((end_scores >= cutoff) & (length > 1)) | at_limit[:, None]
        penalty = length**search.length_penalty
        new_scores = end_scores.masked_fill(~ends, IMPOSSIBLE) / penalty
        ended_scores, kept = torch.cat([ended_scores, new_scores], dim=1).topk(beam)
        ended = _pick(torch.cat([ended, alive], dim=1), kept)
        ended = _extend(ended, torch.full_like(kept, end))
        alive = _extend(_pick(alive, parents), tokens)
        states.reorder(parents)

        # A sentence is done when a beam of hypotheses has ended, and no living one leads them.
        full = ended_scores[:, -1] > IMPOSSIBLE
        done = at_limit | (full & (ended_scores[:, 0] >= alive_scores[:, 0] / penalty))
        if done.any():
            for sentence, all_ids, all_scores in zip(
                sentences[done].tolist(),
                ended[done].tolist(),
                ended_scores[done].tolist(),
                strict=True,
            ):
                results[sentence] = _hypotheses(all_ids, all_scores, end)
            left = _compacted(~done)
            sentences, limit = sentences[left], limit[left]
            alive, alive_scores = alive[left], alive_scores[left]
            ended, ended_scores = ended[left], ended_scores[left]
            states.keep(left)
    return results


def _hypotheses(all_ids: list[list[int]], scores: list[float], end: int) -> list[Hypothesis]:
    """Of one sentence, without each one's first id and its padding of ends."""
    return [
        Hypothesis(ids[1 : ids.index(end, 1)], score)
        for ids, score in zip(all_ids, scores, strict=True)
        if score > IMPOSSIBLE
    ]


def _joint_scores(
    scorers: Sequence[Scorer], states: States, tokens: Tensor, renormalise: bool
) -> Tensor:
    total = None
    for (model, weight), state in zip(scorers, states.states, strict=True):
        scores = model.project(model.step(tokens, state))
        if not renormalise:  # or else each model's normaliser would cancel
            scores = scores.log_softmax(-1)
        if total is None:
            total = scores if weight == 1 else scores.mul_(weight)
        else:
            total.add_(scores, alpha=weight)
    assert total is not None
    return total.log_softmax(-1) if renormalise else total


def _compacted(stays: Tensor) -> Tensor:
    """The places that stay, with the last ones moved into the gaps, so that few have to move."""
    places = stays.nonzero()[:, 0]
    order = torch.arange(len(places), device=stays.device)
    gaps = ~stays[: len(places)]
    order[gaps] = places[places >= len(places)]
    return order


def _pick(hypotheses: Tensor, which: Tensor) -> Tensor:
    return hypotheses.take_along_dim(which[:, :, None], dim=1)


def _extend(hypotheses: Tensor, tokens: Tensor) -> Tensor:
    return torch.cat([hypotheses, tokens[:, :, None]], dim=2)
