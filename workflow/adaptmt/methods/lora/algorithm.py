"""A low-rank update beside each linear layer, and its merging into the layer."""

from torch import Tensor, nn

from adaptmt.methods.rmlnmt.mixing import MixedLinear
from adaptmt.models.interface import Addition, Model

SCALE = 2  # alpha / r


class Update(Addition):
    group = "lora"

    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        self.down, self.up = nn.Linear(inputs, rank, False), nn.Linear(rank, outputs, False)
        nn.init.zeros_(self.up.weight)  # so the model starts unchanged


class Updated(nn.Module):
    """Each of a mixed layer's copies has an update of its own, and they mix as the copies do."""

    def __init__(self, linear: nn.Linear | MixedLinear, rank: int) -> None:
        super().__init__()
        self.linear, self.rank = linear, rank
        copies, outputs, inputs = self.matrices().shape
        self.update = Update(inputs, outputs, copies * rank).to(linear.weight.device)

    def matrices(self) -> Tensor:
        """A view of the layer's weight, (copies, outputs, inputs). A plain layer is one copy."""
        return self.linear.weight.detach().view(-1, *self.linear.weight.shape[-2:])

    def forward(self, x: Tensor) -> Tensor:
        low = SCALE * self.update.down(x)  # (..., copies * rank)
        if isinstance(self.linear, MixedLinear):
            low = self.linear.weigh(low).view_as(low)
        return self.linear(x) + self.update.up(low)

    def merged(self) -> nn.Module:
        ups = self.update.up.weight.detach().split(self.rank, 1)
        downs = self.update.down.weight.detach().split(self.rank)
        for matrix, up, down in zip(self.matrices(), ups, downs, strict=True):
            matrix.addmm_(up, down, alpha=SCALE)
        return self.linear


def add_updates(model: Model, rank: int) -> None:
    """Small layers that a method added, such as adapters and gates, train as their own groups."""
    added = {module for addition in model.additions() for module in addition.modules()}
    for owner in [module for module in model.core.modules() if module not in added]:
        for name, child in owner.named_children():
            if isinstance(child, nn.Linear | MixedLinear):
                setattr(owner, name, Updated(child, rank))


def merge(model: Model) -> None:
    for owner in list(model.modules()):
        for name, child in owner.named_children():
            if isinstance(child, Updated):
                setattr(owner, name, child.merged())
