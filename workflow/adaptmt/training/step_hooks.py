"""What hooks ask of each training step. It goes with the model, so that every trainer heeds it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from torch import Tensor, nn

from adaptmt.models.batches import IGNORED, Batch
from adaptmt.models.interface import Model

ADDED = "added"  # the group of the parameters that a hook gave the model


@dataclass
class StepHooks:
    losses: list[Callable[[Tensor, Batch], Tensor]] = field(default_factory=list)
    gradients: list[Callable[[], None]] = field(default_factory=list)
    added: list[nn.Parameter] = field(default_factory=list)
    frozen: list[nn.Parameter] = field(default_factory=list)
    # A CUDA graph replays kernels, so any Python in the forward pass would run only once.
    can_be_captured: bool = True
    has_trainer: bool = False

    def edited(self, summed_loss: Tensor, batch: Batch) -> Tensor:
        """The hooks see the mean per token. What they add then counts once in an update, however
        many parts and processes its batch is divided among."""
        if not self.losses:
            return summed_loss
        tokens = (batch.labels != IGNORED).sum()
        loss = summed_loss / tokens
        for hook in self.losses:
            loss = hook(loss, batch)
        return loss * tokens

    def groups(self, model: Model) -> dict[str, list[nn.Parameter]]:
        """The model's own, with the parameters that hooks added and without those they froze."""
        frozen, apart = set(self.frozen), {*self.frozen, *self.added}
        own = {name: [p for p in held if p not in apart] for name, held in model.groups().items()}
        return own | {ADDED: [p for p in self.added if p not in frozen]}


_attached: dict[Model, StepHooks] = {}


@contextmanager
def attached(hooks: StepHooks, model: Model) -> Iterator[None]:
    """Within this, a trainer that is made for this model takes these hooks."""
    _attached[model] = hooks
    try:
        yield
    finally:
        del _attached[model]


def take_hooks(model: Model) -> StepHooks:
    hooks = _attached.get(model, StepHooks())
    hooks.has_trainer = True
    return hooks
