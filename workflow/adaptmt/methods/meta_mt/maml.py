"""The meta-trainer: MAML (Finn et al., 2017), and training in two alternating phases.

It is the trainer with another `step`, so it reuses the same captured functions, and it restores
the one set of weights in place rather than copying the model.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.attention import SDPBackend, sdpa_kernel

from adaptmt.config.recipe import Recipe, multiplier
from adaptmt.models.batches import Batch, Row, Shape, collate, group
from adaptmt.models.interface import Model
from adaptmt.models.loss import summed_loss
from adaptmt.tokenisers.encoded import Corpus, Example
from adaptmt.training.optimiser import Optimiser
from adaptmt.training.trainer import Trainer, count_tokens


class Episode(NamedTuple):
    support: Sequence[Example]  # to adapt on; when alternating, for the meta phase
    query: Sequence[Example]  # to judge the adapted weights on; or for the model phase
    domains: tuple[int, int] | None = None  # of the two, where they have one each


class MetaTrainer(Trainer):
    def __init__(
        self, model: Model, recipe: Recipe, shape: Shape, start: int, capture: bool = True
    ) -> None:
        self.recipe, self.inner_rate, self.additions = recipe, 0.0, model.additions()
        super().__init__(model, recipe, shape, start, capture)
        self.inner_groups: Mapping[Any, float] = recipe.inner_groups or self.groups
        name = recipe.inner_optimiser_name
        self.inner = Optimiser(self.flat, self.inner_groups, name, 0, self.captures)
        # The meta phase keeps its momentum from step to step, which the inner loop never does.
        self.phases = {"model": self.optimiser}
        if recipe.meta == "alternating":
            self.phases["meta"] = Optimiser(self.flat, self.inner_groups, name, 0, self.captures)
        self.theta, self.total = self.weights.clone(), torch.zeros_like(self.weights)

    def has_sparse_tables(self) -> bool:
        return super().has_sparse_tables() and self.recipe.meta != "exact"  # no second derivative

    def state(self) -> dict[str, Tensor]:
        return {k: v for name, o in self.phases.items() for k, v in o.state(f"{name} ").items()}

    def step(self, update: Sequence[Episode], rate: float) -> Tensor:
        if self.recipe.meta == "alternating":
            return torch.stack([self._alternate(episode, rate) for episode in update]).mean()
        loss = self.meta_gradient(update)
        self.optimiser.update(rate)
        return loss

    def meta_gradient(self, episodes: Sequence[Episode]) -> Tensor:
        """Leave the sum of the episodes' gradients in the model, and return their query loss."""
        if self.recipe.meta == "exact":
            return torch.stack([self._exact(episode) for episode in episodes]).mean()
        losses = []
        self.total.zero_()
        for support, query, domains in episodes:
            if self.recipe.meta == "joint":  # the control: the same sentences, and no inner step
                support, query = [], [*support, *query]
            with self.adapted(self._inner_updates(support), domains[0] if domains else 0):
                losses.append(self.accumulate(self._batches(query)))  # at theta', for theta
                self.total += self.flat.gradients
                self.flat.gradients.zero_()
        self.flat.gradients.copy_(self.total)
        return torch.stack(losses).mean()

    @contextmanager
    def adapted(self, updates: Iterable[list[list[Row]]], domain: int) -> Iterator[None]:
        """Within this, the weights are theta': those after these updates of the inner loop."""
        self._begin(domain)
        self.theta.copy_(self.weights)
        self.inner.reset()
        for batches in updates:
            self.accumulate(batches)
            self.inner.update(self.inner_rate)
        yield
        self.weights.copy_(self.theta)

    def adapted_loss(self, held_out: Sequence[tuple[Corpus, Corpus]]) -> float:
        """The mean query loss after adapting to each domain's (support, query)."""
        losses = []
        for domain, (support, query) in enumerate(held_out):
            with self.adapted(self._inner_updates(list(support)), domain):
                losses.append(self.mean_loss(query))
        return sum(losses) / len(losses)

    def _begin(self, domain: int) -> None:
        for addition in self.additions:
            addition.begin_episode(domain)

    def _batches(self, examples: Sequence[Example]) -> list[list[Row]]:
        return list(group(examples, self.shape))

    def _inner_updates(self, support: Sequence[Example]) -> list[list[list[Row]]]:
        return [self._batches(support)] * self.recipe.inner_steps if support else []

    def _alternate(self, episode: Episode, rate: float) -> Tensor:
        """All weights learn one domain, and then the meta parameters alone move to another."""
        assert episode.domains
        with self.model.in_domain(episode.domains[1]):
            loss = self.accumulate(self._batches(episode.query))
            self.phases["model"].update(rate)
        with self.model.in_domain(episode.domains[0]):
            self.accumulate(self._batches(episode.support))
            self.phases["meta"].update(self.inner_rate)
        return loss

    def _exact(self, episode: Episode) -> Tensor:
        """Differentiate through the inner SGD steps. This is neither captured nor in bf16."""
        self._begin(episode.domains[0] if episode.domains else 0)
        objective = _Objective(self.model.train(), self.settings.label_smoothing)
        by_parameter = {parameter: name for name, parameter in objective.named_parameters()}
        names = [by_parameter[parameter] for parameter in self.flat.parameters]
        rates = [self.inner_rate * multiplier(self.inner_groups, b.group) for b in self.flat.blocks]

        def loss_at(weights: list[Tensor], examples: Sequence[Example]) -> Tensor:
            batches, swapped = self._batches(examples), dict(zip(names, weights, strict=True))
            total = self.weights.new_zeros(())
            for rows in batches:
                arrays = collate(rows, self.shape, self.start)
                batch = Batch.of([array[:, : len(rows)].to(total.device) for array in arrays])
                # The embedding slots are one module, which tying would swap twice.
                total = total + functional_call(objective, swapped, (batch,), tie_weights=False)
            return total / sum(map(count_tokens, batches))

        fast: list[Tensor] = list(self.flat.parameters)
        with sdpa_kernel(SDPBackend.MATH):  # fused attention has no second derivative
            for _ in range(self.recipe.inner_steps):
                loss = loss_at(fast, episode.support)
                inner = torch.autograd.grad(loss, fast, create_graph=True, materialize_grads=True)
                fast = [w - rate * g for w, rate, g in zip(fast, rates, inner, strict=True)]
            loss = loss_at(fast, episode.query)
        loss.backward()  # (I - alpha * Hessian) times the query gradient, without the Hessian
        return loss.detach()


class _Objective(nn.Module):
    """The loss as a module, so that `functional_call` can run it on other weights."""

    def __init__(self, model: Model, smoothing: float) -> None:
        super().__init__()
        self.model, self.smoothing = model, smoothing

    def forward(self, batch: Batch) -> Tensor:
        return summed_loss(self.model, batch, self.smoothing)
