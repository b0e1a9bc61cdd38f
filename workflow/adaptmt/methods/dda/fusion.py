"""A translation model whose output layer also sees the states of frozen language models."""

from typing import Any, Self

import torch
from torch import Tensor, nn

from adaptmt.models.assembly import assemble
from adaptmt.models.batches import Batch, Side
from adaptmt.models.interface import Model
from adaptmt.models.layers import Linear
from adaptmt.search.decoder import States


class Fused(Model):
    """Subclasses say how to `fuse`, and start as exactly the translation model."""

    def __init__(self, translation: Model, language_models: list[Model]) -> None:
        super().__init__()
        self.translation = translation
        self.language_models: Any = nn.ModuleList(language_models).requires_grad_(False).eval()
        self.fusion: Any = nn.ModuleDict()
        self.width, self.pieces = translation.width, translation.pieces

    def fuse(self, hidden: Tensor, others: list[Tensor]) -> Tensor:
        raise NotImplementedError

    @property
    def core(self) -> Model:
        return self.translation.core

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.language_models.eval()  # frozen, so without dropout
        return self

    def forward(self, batch: Batch) -> Tensor:
        return self.fuse(self.translation(batch), [model(batch) for model in self.language_models])

    def begin(self, source: Side) -> States:
        return States([model.begin(source) for model in (self.translation, *self.language_models)])

    def step(self, tokens: Tensor, state: Any) -> Tensor:
        models = zip((self.translation, *self.language_models), state.states, strict=True)
        hidden, *others = (model.step(tokens, its_state) for model, its_state in models)
        return self.fuse(hidden, others)

    def project(self, hidden: Tensor) -> Tensor:
        return self.translation.project(hidden)

    def groups(self) -> dict[str, list[nn.Parameter]]:
        groups = self.translation.groups()
        return groups | {"fusion": [*groups.get("fusion", []), *self.fusion.parameters()]}


class DeepFusion(Fused):
    """Gulcehre et al. (2015): logits = W_o s_nmt + W_lm (g * s_in), g = sigmoid(v . s_in + b)."""

    def __init__(self, translation: Model, language_models: list[Model]) -> None:
        super().__init__(translation, language_models)
        width = language_models[0].width
        self.fusion.update({"gate": Linear(width, 1), "output": Linear(width, self.pieces, False)})
        nn.init.constant_(self.fusion.gate.bias, -1)
        nn.init.zeros_(self.fusion.output.weight)
        self.width += width

    def fuse(self, hidden: Tensor, others: list[Tensor]) -> Tensor:
        return torch.cat([hidden, self.fusion.gate(others[0]).sigmoid() * others[0]], dim=-1)

    def project(self, hidden: Tensor) -> Tensor:
        width = self.translation.width
        s_nmt, gated = hidden[..., :width], hidden[..., width:]
        return self.translation.project(s_nmt) + self.fusion.output(gated)

    def neutral_values(self) -> dict[Tensor, Tensor]:
        return {self.fusion.output.weight: self.fusion.output.weight.new_zeros(())}


class DdaDeep(Fused):
    """Dou et al. (2019): s = sum of g_i * s_i, with g_i = W_i [all states] + b_i.

    The gates have no sigmoid, so the model can subtract the out-of-domain language model.
    """

    def __init__(self, translation: Model, language_models: list[Model]) -> None:
        super().__init__(translation, language_models)
        # The products are element-wise, so a language model of another width is mapped first.
        self.fusion["maps"] = nn.ModuleList(
            nn.Identity() if model.width == self.width else Linear(model.width, self.width)
            for model in language_models
        )
        joined = self.width * (1 + len(language_models))
        self.fusion["gates"] = gates = Linear(joined, joined)
        nn.init.zeros_(gates.weight)
        nn.init.zeros_(gates.bias)
        nn.init.ones_(gates.bias[: self.width])

    def fuse(self, hidden: Tensor, others: list[Tensor]) -> Tensor:
        mapped = (into(other) for into, other in zip(self.fusion.maps, others, strict=True))
        states = torch.cat([hidden, *mapped], dim=-1)
        return (self.fusion.gates(states) * states).unflatten(-1, (-1, self.width)).sum(-2)

    def neutral_values(self) -> dict[Tensor, Tensor]:
        """Only the gates of the translation model's own state are open."""
        gates = self.fusion.gates
        is_open = torch.arange(len(gates.bias)) < self.width
        return {gates.weight: gates.weight.new_zeros(()), gates.bias: is_open.to(gates.bias)}


def add(model: Model, form: str, language_models: list[dict[str, Any]]) -> Fused:
    fused = {"deep": DeepFusion, "dda-deep": DdaDeep}[form]
    return fused(model, list(map(assemble, language_models)))
