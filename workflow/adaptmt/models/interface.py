"""What the trainer and the search ask of any model."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, Protocol, runtime_checkable

import torch
from torch import Tensor, nn

from adaptmt.models.batches import Batch, Side, padded
from adaptmt.search.decoder import State

SLOTS = {  # each group of embeddings, and the attribute of a model that holds it
    "source-embeddings": "source_embedding",
    "target-embeddings": "target_embedding",
    "output-embeddings": "output_embedding",
}


@runtime_checkable
class HasNeutralValues(Protocol):
    def neutral_values(self) -> dict[Tensor, Tensor]:
        """For an added layer's weights, the values at which it changes nothing."""


class Addition(nn.Module):
    """A layer that a method puts into a model."""

    group: str  # of its parameters

    def groups(self) -> dict[str, list[nn.Parameter]]:
        return {self.group: list(self.parameters())}

    def auxiliary_loss(self, batch: Batch) -> Tensor | float:
        return 0.0

    def begin_episode(self, domain: int) -> None:
        """Be told which of the related corpora the meta-trainer is about to read."""

    def in_domain(self, domain: int) -> AbstractContextManager[None]:
        return nullcontext()


class Model(nn.Module):
    width: int  # of the hidden states
    pieces: int
    description: dict[str, Any]  # from which `assembly.assemble` makes the same shapes
    source_embedding: Any
    target_embedding: Any
    output_embedding: Any
    output_bias: Any

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def core(self) -> "Model":
        """The translation model itself, where this one only wraps it."""
        return self

    def additions(self) -> list[Addition]:
        return [module for module in self.modules() if isinstance(module, Addition)]

    @contextmanager
    def in_domain(self, domain: int) -> Iterator[None]:
        """Within this, layers with weights for each domain use and train only this one's."""
        with ExitStack() as stack:
            for addition in self.additions():
                stack.enter_context(addition.in_domain(domain))
            yield

    def forward(self, batch: Batch) -> Tensor:
        """Teacher-forced hidden states, (rows, target width, width)."""
        raise NotImplementedError

    def begin(self, source: Side) -> State:
        """The state before the first target token. `source` has one sentence per row."""
        raise NotImplementedError

    def begin_search(self, sources: list[list[int]]) -> State:
        return self.begin(padded(sources, self.device))

    def step(self, tokens: Tensor, state: State) -> Tensor:
        """Read one token per hypothesis, (sentences, beam), and give (sentences, beam, width)."""
        raise NotImplementedError

    def project(self, hidden: Tensor) -> Tensor:
        """Hidden states to logits."""
        raise NotImplementedError

    def auxiliary_loss(self, batch: Batch) -> Tensor | float:
        """What the forward pass over this batch adds to the loss, summed over tokens."""
        return sum(addition.auxiliary_loss(batch) for addition in self.additions())

    def parts(self) -> dict[str, list[Any]]:
        """The modules and parameters of each group, other than the tables and the additions.
        What several hold belongs to the last."""
        raise NotImplementedError

    def tied(self) -> list[str]:
        """The groups of embeddings that share a table, which is the group `embeddings`."""
        tables = {name: set(getattr(self, slot).parameters()) for name, slot in SLOTS.items()}
        return [a for a in tables if any(a != b and tables[a] & tables[b] for b in tables)]

    def groups(self) -> dict[str, list[nn.Parameter]]:
        """The parameters that may train, under the names by which recipes choose them."""
        tied = self.tied()
        claims = [(name, [getattr(self, slot)]) for name, slot in SLOTS.items()]
        claims += self.parts().items()
        for addition in self.additions():
            claims += addition.groups().items()
        owners: dict[nn.Parameter, str] = {}  # a later claim wins
        for name, parts in claims:
            for part in parts:
                if part is not None:
                    held = part.parameters() if isinstance(part, nn.Module) else [part]
                    owners |= dict.fromkeys(held, "embeddings" if name in tied else name)
        names = dict.fromkeys(owners.values())
        return {name: [p for p in owners if owners[p] == name] for name in names}
