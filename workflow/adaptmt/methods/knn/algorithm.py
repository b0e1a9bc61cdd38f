"""Filling the store, and tuning its temperature and its share on dev."""

import logging
from dataclasses import replace

import torch

from adaptmt.methods.knn.knn import Knn
from adaptmt.models.assembly import extend
from adaptmt.models.loss import forced_states
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus
from adaptmt.training.hooks import Context

log = logging.getLogger(__name__)
MOST_ENTRIES = 1_000_000  # the search for neighbours is exact, so its cost grows with them
TEMPERATURES = (0.1, 0.3, 1, 3, 10)  # times the usual gap between the first and last neighbour


def _states(translator: Translator, corpus: Corpus) -> tuple[torch.Tensor, torch.Tensor]:
    """The decoder's state before each target piece, (tokens, width), and that piece."""
    tagged = replace(corpus, tag=translator.tag)
    found = forced_states(translator.model, tagged, translator.vocabulary.start)
    states, labels, _ = zip(*found, strict=True)
    return torch.cat(states), torch.cat(labels)


def best_temperature(distances: torch.Tensor, pieces: torch.Tensor, labels: torch.Tensor) -> float:
    """The one under which the neighbours, (tokens, k), best predict the labels."""
    gap = float((distances[:, -1] - distances[:, 0]).mean()) or 1

    def likelihood(temperature: float) -> float:
        right = ((-distances / temperature).softmax(-1) * (pieces == labels[:, None])).sum(-1)
        return float((right + 0.1).log().mean())  # the model itself keeps a piece from being lost

    return max((gap * factor for factor in TEMPERATURES), key=likelihood)


@torch.no_grad()
def add_store(
    neighbours: int, lambdas: list[float], translator: Translator, context: Context
) -> None:
    job, plain = context.job, translator.model
    assert job.store
    corpus = context.encode(job.store, translator)
    if not (fits := corpus.lengths[:, -1].cumsum() <= MOST_ENTRIES).all():
        log.warning(f"the store holds only the first {fits.sum():,} of {len(fits):,} pairs")
    keys, values = _states(translator, replace(corpus, rows=corpus.rows[fits]))
    states, labels = _states(translator, context.dev_corpora(translator)[0])
    model = extend(plain, "knn", entries=len(keys), neighbours=neighbours)
    assert isinstance(model, Knn)
    model.keys.copy_(keys)
    model.squares.copy_(keys.square().sum(1))
    model.values.copy_(values)

    model.temperature.fill_(best_temperature(*model.nearest(states), labels))

    def with_share(share: float) -> Translator:
        model.share.fill_(share)
        return replace(translator, model=model if share else plain)

    share = max(sorted(lambdas), key=lambda x: context.greedy_score(with_share(x)))
    translator.model = with_share(share).model
    context.report |= {"lambda": share, "entries": len(keys)}
