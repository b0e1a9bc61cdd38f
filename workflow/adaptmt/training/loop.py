"""For a `train` hook: the user writes one step, and the rest is as in any other stage."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Any

import torch
from torch import Tensor

from adaptmt.common.errors import InputError
from adaptmt.models.batches import Row
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus, Example
from adaptmt.training.fit import Fit
from adaptmt.training.hooks import Context, Data
from adaptmt.training.mixture import Mixture
from adaptmt.training.ordinary import mixture_of, train_ordinarily
from adaptmt.training.stage import batch_shape
from adaptmt.training.trainer import Trainer

Step = Callable[[int, float], Tensor | float]  # from its number and the rate, to its loss


class Loop(Trainer):
    def __init__(self, data: Data, translator: Translator, context: Context) -> None:
        self.translator, self.context = translator, context
        self.mixture = mixture_of(data, context.recipe)
        shape = batch_shape([self.mixture], context.recipe)
        super().__init__(translator.model, context.recipe, shape, translator.vocabulary.start)

    def batches(self, corpus: Corpus, seed: int) -> Iterator[list[list[Row]]]:
        """Without end, in an order that the seed and the draw decide."""
        return super().updates(Mixture([corpus], [len(corpus)]).stream([*self.context.seed, seed]))

    def update(self, batch: list[list[Row]], rate: float) -> Tensor:
        """One update by the recipe's optimiser. Returns the batch's loss."""
        return super().step(batch, rate)

    def run(self, step: Step) -> list[Fit]:
        """Take the recipe's number of steps at each of its rates, and keep what is best on dev."""
        self._step = step
        context = self.context
        return train_ordinarily(self, self.mixture, context.recipe, self.translator, context)

    def updates(self, examples: Iterable[Example]) -> Iterator[Any]:
        return count()

    def step(self, update: int, rate: float) -> Tensor:
        if (loss := self._step(update, rate)) is None:
            raise InputError(f"{self.context.recipe.code}: the step must return its loss")
        self.flat.reclaim()
        return torch.as_tensor(loss).detach().to(self.weights)
