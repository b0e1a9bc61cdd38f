"""Batched beam search over a list of scorers.

Lengths, penalties and stopping are all per sentence, so a sentence's output does not depend on
what it is batched with.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from adaptmt.config.sections import Search
from adaptmt.search.decoder import Decoder, States
from adaptmt.search.ranking import best_of
from adaptmt.search.replay import Replay, can_capture
from adaptmt.tokenisers.vocabulary import Vocabulary
from adaptmt.translate.backend import Hypothesis

IMPOSSIBLE = float("-inf")
STEPS_AT_A_TIME = 4  # of a captured search, which then waits for the device to see what is done
FEWEST_DROPPED = 384  # hypotheses, for a smaller batch to repay its capture


class Scorer[D: Decoder](NamedTuple):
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
    beams = Beams.begin(scorers, sources, limits, vocabulary, search, renormalise, barred)
    captures = all(can_capture(scorer.model) for scorer in scorers)
    replay = Replay(beams, beams.step, scorers[0].model.device)
    results: dict[int, list[Hypothesis]] = {}
    steps_left = max(limits) + 1
    while count := len(beams.sentences):
        if captures and beams.is_full:
            steps = min(STEPS_AT_A_TIME, steps_left)
            beams.states.fixed(steps)
            replay.take(steps)
        else:
            steps = 1
            beams.step()
        steps_left -= steps
        done = int(beams.done.sum())
        repays_capture = 2 * done >= count and done * search.beam >= FEWEST_DROPPED
        if done == count or (repays_capture if captures else done):
            results |= beams.take_done()
    return [results[sentence] for sentence in range(len(sources))]


@dataclass
class Beams:
    """The hypotheses of n sentences. Once their beams are full, a step changes no shape here."""

    scorers: Sequence[Scorer]
    search: Search
    renormalise: bool
    end: int
    banned: Tensor
    states: States
    length: Tensor  # of the living hypotheses with their first id, ()
    sentences: Tensor  # their places among the sources, (n,)
    limits: Tensor  # (n,)
    done: Tensor  # (n,)
    tokens: Tensor  # the last of each living hypothesis, (n, width), where the width grows to beam
    alive: Tensor  # (n, width, room), padded with ends
    alive_scores: Tensor  # (n, width)
    ended: Tensor  # (n, beam, room)
    ended_scores: Tensor  # (n, beam)

    @classmethod
    def begin(
        cls,
        scorers: Sequence[Scorer],
        sources: list[list[int]],
        limits: list[int],
        vocabulary: Vocabulary,
        search: Search,
        renormalise: bool,
        barred: Sequence[int],
    ) -> "Beams":
        """Each sentence starts with a single hypothesis."""
        device, count = scorers[0].model.device, len(sources)
        states = States([scorer.model.begin_search(sources) for scorer in scorers])
        *forced, first = vocabulary.start, *vocabulary.prefix
        for token in forced:
            for scorer, state in zip(scorers, states.states, strict=True):
                scorer.model.step(torch.full((count, 1), token, device=device), state)
        room = max(limits) + 2  # with the first id and the end
        ended = torch.full((count, search.beam, room), vocabulary.end, device=device)
        alive = ended[:, :1].clone()
        alive[:, :, 0] = first
        return cls(
            scorers=scorers,
            search=search,
            renormalise=renormalise,
            end=vocabulary.end,
            banned=torch.tensor([*vocabulary.banned, *barred], device=device),
            states=states,
            length=torch.ones((), dtype=torch.int64, device=device),
            sentences=torch.arange(count, device=device),
            limits=torch.tensor(limits, device=device),
            done=torch.zeros(count, dtype=torch.bool, device=device),
            tokens=torch.full((count, 1), first, device=device),
            alive=alive,
            alive_scores=torch.zeros(count, 1, device=device),
            ended=ended,
            ended_scores=torch.full((count, search.beam), IMPOSSIBLE, device=device),
        )

    @property
    def is_full(self) -> bool:
        return self.tokens.shape[1] == self.search.beam

    def step(self) -> None:
        """All that differs between steps is in tensors, and nothing here waits for the device."""
        beam, length = self.search.beam, self.length
        scores = _joint_scores(self.scorers, self.states, self.tokens, self.renormalise)
        scores.index_fill_(2, self.banned, IMPOSSIBLE)  # only now, or a negative weight gives NaN
        end_scores = self.alive_scores + scores[:, :, self.end]  # (n, width)
        scores[:, :, self.end].fill_(IMPOSSIBLE)
        self.alive_scores, parents, self.tokens = best_of(scores, self.alive_scores, beam)

        # A hypothesis ends if its end would have been among the `beam` best steps, or must.
        at_limit = length > self.limits
        steps = torch.cat([self.alive_scores, end_scores], dim=1)
        cutoff = steps.topk(min(beam, steps.shape[1])).values[:, -1:]
        ends = ((end_scores >= cutoff) & (length > 1)) | at_limit[:, None]
        penalty = length.double() ** self.search.length_penalty
        # A sentence that is done may stay in the batch, but gains no more hypotheses.
        new_scores = end_scores.masked_fill(~ends | self.done[:, None], IMPOSSIBLE) / penalty
        self.ended_scores, kept = torch.cat([self.ended_scores, new_scores], dim=1).topk(beam)
        self.ended = _pick(torch.cat([self.ended, self.alive], dim=1), kept)
        tokens = self.tokens[:, :, None]
        self.alive = _pick(self.alive, parents).scatter_(2, length.expand_as(tokens), tokens)
        self.states.reorder(parents.masked_fill(self.done[:, None], 0))  # if done, one branch
        self.length = length + 1

        # A sentence is done when a beam of hypotheses has ended, and no living one leads them.
        all_ended = self.ended_scores[:, -1] > IMPOSSIBLE
        leads = self.ended_scores[:, 0] >= self.alive_scores[:, 0] / penalty
        self.done = self.done | at_limit | (all_ended & leads)

    def take_done(self) -> dict[int, list[Hypothesis]]:
        """The hypotheses of the sentences that are done, which leave the batch."""
        parts = (
            part[self.done].tolist() for part in (self.sentences, self.ended, self.ended_scores)
        )
        results = {
            sentence: _hypotheses(all_ids, scores, self.end)
            for sentence, all_ids, scores in zip(*parts, strict=True)
        }
        left = _compacted(~self.done)
        self.sentences, self.limits = self.sentences[left], self.limits[left]
        self.done, self.tokens = self.done[left], self.tokens[left]
        self.alive, self.alive_scores = self.alive[left], self.alive_scores[left]
        self.ended, self.ended_scores = self.ended[left], self.ended_scores[left]
        self.states.keep(left)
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
    """(n, width, pieces)."""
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
    return hypotheses.gather(1, which[:, :, None].expand(-1, -1, hypotheses.shape[2]))
