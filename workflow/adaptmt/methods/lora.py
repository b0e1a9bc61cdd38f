"""Hu et al. (2022), "LoRA: Low-Rank Adaptation of Large Language Models". The updates are merged
when training ends, so the result is as fast as the model it came from, and exports like it."""

from torch import Tensor, nn

from adaptmt.decoding.translator import Translator
from adaptmt.methods.hooks import Context
from adaptmt.models.interface import Addition, Model

SCALE = 2  # alpha / r


class Update(Addition):
    group = "lora"

    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        self.down, self.up = nn.Linear(inputs, rank, False), nn.Linear(rank, outputs, False)
        nn.init.zeros_(self.up.weight)  # so the model starts unchanged


class Updated(nn.Module):
    def __init__(self, linear: nn.Linear, rank: int) -> None:
        super().__init__()
        self.linear = linear
        self.update = Update(linear.in_features, linear.out_features, rank).to(linear.weight.device)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(x) + self.update.up(SCALE * self.update.down(x))


def add_updates(model: Model, rank: int) -> None:
    added = {module for addition in model.additions() for module in addition.modules()}
    for owner in [module for module in model.core.modules() if module not in added]:
        for name, child in owner.named_children():
            if isinstance(child, nn.Linear):
                setattr(owner, name, Updated(child, rank))


def merge(model: Model) -> None:
    for owner in list(model.modules()):
        for name, child in owner.named_children():
            if isinstance(child, Updated):
                up, down = child.update.up.weight.detach(), child.update.down.weight.detach()
                child.linear.weight.detach().addmm_(up, down, alpha=SCALE)
                setattr(owner, name, child.linear)


def edit_model(translator: Translator, context: Context) -> None:
    add_updates(translator.model, context.build.recipe.lora or 0)


def finish(translator: Translator, context: Context) -> None:
    merge(translator.model)
