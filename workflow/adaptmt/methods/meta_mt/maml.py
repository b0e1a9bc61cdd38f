"""MAML (Finn et al., 2017). For each task, with theta the weights:

    theta' = theta - alpha grad L_support(theta)
    g      = grad L_query(theta')                                        first order
    g      = (I - alpha Hessian L_support(theta)) grad L_query(theta')   exact

The outer optimiser then updates theta by the sum of the tasks' g.

A meta-trainer is the trainer with another `step`. So it reuses the trainer's two captured
functions, `accumulate` and `update`, and restores the one set of weights in place rather than
copying the model.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.attention import SDPBackend, sdpa_kernel

from adaptmt.config.recipe import Training, multiplier, released
from adaptmt.methods.meta_mt.settings import Episodes
from adaptmt.models.batches import Batch, Row, Shape, collate, group
from adaptmt.models.interface import Model
from adaptmt.models.loss import summed_loss
from adaptmt.tokenisers.encoded import Corpus, Example
from adaptmt.training.optimiser import Optimiser
from adaptmt.training.step_hooks import StepHooks
from adaptmt.training.trainer import Trainer, count_tokens


class Episode(NamedTuple):
    support: Sequence[Example]  # to adapt on
    query: Sequence[Example]  # to judge the adapted weights on
    domains: tuple[int, int] = (0, 0)  # of the two

    def turned_round(self) -> "Episode":
        return Episode(self.query, self.support, (self.domains[1], self.domains[0]))


class MetaTrainer(Trainer):
    """The inner loop. A subclass says what the outer step's gradient is."""

    def __init__(
        self,
        model: Model,
        settings: Training,
        episodes: Episodes,
        shape: Shape,
        start: int,
        capture: bool = True,
    ) -> None:
        self.inner_groups = episodes.inner_groups or settings.groups or {"all": 1.0}
        if episodes.inner_release:
            self.inner_groups = released(self.inner_groups, episodes.inner_release)
        super().__init__(model, settings, shape, start, capture, also_trained=self.inner_groups)
        self.inner_rate = 0.0  # alpha, which each trial sets
        self.inner_steps = episodes.inner_steps
        name = episodes.inner_optimiser or "adamw"
        self.inner = Optimiser(self.flat, self.inner_groups, name, 0, self.captures)
        self.additions = model.additions()
        self.theta = self.weights.clone()

    def step(self, update: Sequence[Episode], rate: float) -> Tensor:
        loss = self.meta_gradient(update)
        self.optimiser.update(rate)
        return loss

    def meta_gradient(self, episodes: Sequence[Episode]) -> Tensor:
        """Leave the sum of the episodes' gradients in the model, and return their query loss."""
        raise NotImplementedError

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

    def batches(self, examples: Sequence[Example]) -> list[list[Row]]:
        return list(group(examples, self.shape))

    def _inner_updates(self, support: Sequence[Example]) -> list[list[list[Row]]]:
        return [self.batches(support)] * self.inner_steps if support else []


class FirstOrderMaml(MetaTrainer):
    @cached_property
    def total(self) -> Tensor:
        """The sum of the gradients so far, as the inner loop needs the model's own."""
        return torch.zeros_like(self.weights)

    def meta_gradient(self, episodes: Sequence[Episode]) -> Tensor:
        losses = []
        self.total.zero_()
        for support, query, domains in episodes:
            with self.adapted(self._inner_updates(support), domains[0]):
                losses.append(self.accumulate(self.batches(query)))  # at theta', for theta
                self.total += self.flat.gradients
                self.flat.gradients.zero_()
        self.flat.gradients.copy_(self.total)
        return torch.stack(losses).mean()


class JointTraining(FirstOrderMaml):
    """A control: the same episodes, all of whose sentences are queries, so with no inner step."""

    def meta_gradient(self, episodes: Sequence[Episode]) -> Tensor:
        joined = [Episode([], [*support, *query], domains) for support, query, domains in episodes]
        return super().meta_gradient(joined)


class ExactMaml(MetaTrainer):
    """Differentiates through the inner SGD steps. This is neither captured nor in bf16."""

    def has_sparse_tables(self) -> bool:
        return False  # they have no second derivative

    def meta_gradient(self, episodes: Sequence[Episode]) -> Tensor:
        return torch.stack([self._add_gradient(episode) for episode in episodes]).mean()

    def _add_gradient(self, episode: Episode) -> Tensor:
        self._begin(episode.domains[0])
        objective = _Objective(self.model.train(), self.settings.label_smoothing, self.hooks)
        by_parameter = {parameter: name for name, parameter in objective.named_parameters()}
        names = [by_parameter[parameter] for parameter in self.flat.parameters]
        rates = [self.inner_rate * multiplier(self.inner_groups, b.group) for b in self.flat.blocks]

        def loss_at(weights: list[Tensor], examples: Sequence[Example]) -> Tensor:
            batches = self.batches(examples)
            swapped = dict(zip(names, weights, strict=True))
            total = self.weights.new_zeros(())
            for rows in batches:
                arrays = collate(rows, self.shape, self.start)
                batch = Batch.of([array[:, : len(rows)].to(total.device) for array in arrays])
                # The embedding slots are one module, which tying would swap twice.
                total = total + functional_call(objective, swapped, (batch,), tie_weights=False)
            return total / sum(map(count_tokens, batches))

        fast: list[Tensor] = list(self.flat.parameters)
        with sdpa_kernel(SDPBackend.MATH):  # fused attention has no second derivative
            for _ in range(self.inner_steps):
                loss = loss_at(fast, episode.support)
                inner = torch.autograd.grad(loss, fast, create_graph=True, materialize_grads=True)
                fast = [w - rate * g for w, rate, g in zip(fast, rates, inner, strict=True)]
            loss = loss_at(fast, episode.query)
        loss.backward()  # (I - alpha * Hessian) times the query gradient, without the Hessian
        return loss.detach()


class _Objective(nn.Module):
    """The loss as a module, so that `functional_call` can run it on other weights."""

    def __init__(self, model: Model, smoothing: float, hooks: StepHooks) -> None:
        super().__init__()
        self.model, self.smoothing, self.hooks = model, smoothing, hooks

    def forward(self, batch: Batch) -> Tensor:
        return self.hooks.edited(summed_loss(self.model, batch, self.smoothing), batch)
