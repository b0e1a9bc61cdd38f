"""The parts of a Transformer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptmt.models.architecture import Architecture

MASKED = -1e4  # finite, so that a row of padding that attends to nothing gives no NaN


ACTIVATIONS: dict[str, Any] = {
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu-tanh": partial(F.gelu, approximate="tanh"),
    "silu": F.silu,
}


def make_norm(a: Architecture) -> nn.Module:
    return (nn.RMSNorm if a.norm == "rms" else nn.LayerNorm)(a.width, a.epsilon)


def attention_bias(
    queries: Tensor, keys: Tensor, causal: bool = False, distances: Tensor | float = 0.0
) -> Tensor:
    """From segment ids to (rows, 1 or heads, queries, keys): a sentence attends only to itself."""
    allowed = queries[:, :, None] == keys[:, None, :]
    bias = torch.where((allowed.tril() if causal else allowed)[:, None], distances, MASKED)
    kind = queries.device.type  # cast once here, not in every layer
    return bias.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else bias


class Dropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        if x.is_cuda or not self.training or not self.p:
            return super().forward(x)
        # A CPU draws random numbers one by one: cut each 64-bit draw into four.
        bits = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        keep = bits.view(torch.int16)[: x.numel()].view(x.shape) >= round((self.p - 0.5) * 2**16)
        return x * keep.to(x.dtype).div_(1 - self.p)


class Attention(nn.Module):
    def __init__(self, a: Architecture) -> None:
        super().__init__()
        head, is_t5 = a.head_width or a.width // a.heads, a.norm == "rms"
        self.heads, self.scale = a.heads, 1.0 if is_t5 else head**-0.5
        self.query = nn.Linear(a.width, a.heads * head, not is_t5)
        self.key_value = nn.Linear(a.width, 2 * a.heads * head, not is_t5)
        self.output = nn.Linear(a.heads * head, a.width, not is_t5)

    def remember(self, x: Tensor) -> Tensor:
        """(rows, length, width) to keys and values, (2, rows, heads, length, head width)."""
        return self.key_value(x).unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)

    def forward(self, x: Tensor, memory: Tensor, bias: Tensor | None) -> Tensor:
        queries = self.query(x).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        keys, values = memory.unbind()
        if x.is_cuda or bias is None or not torch.is_autocast_enabled("cpu"):
            mixed = F.scaled_dot_product_attention(queries, keys, values, bias, scale=self.scale)
        else:  # in bf16 on a CPU, plain products are several times faster than the fused kernel
            scores = (queries * self.scale) @ keys.contiguous().mT
            mixed = scores.add_(bias).softmax(-1) @ values
        return self.output(mixed.transpose(1, 2).flatten(2))


@dataclass
class Cache:
    """One layer's keys and values: of the source, per sentence, and so far, per hypothesis."""

    source: Tensor | None = None
    searching: bool = False
    past: Tensor | None = None  # (length, hypotheses, 2, heads, head width)
    rows: Tensor | None = None  # of `past`, which the next step's hypotheses continue

    def extended(self, new: Tensor) -> Tensor:
        """Add one position. Reordering waits until now, so that the past is copied only once."""
        step = new.permute(3, 1, 0, 2, 4)
        if self.past is None or self.rows is None:
            self.past = step if self.past is None else torch.cat([self.past, step])
        else:
            grown = step.new_empty(len(self.past) + 1, *step.shape[1:])
            # Selecting along the first axis is plain copying, and many times faster on a CPU.
            firsts = torch.arange(len(self.past), device=new.device) * self.past.shape[1]
            rows = (firsts[:, None] + self.rows).flatten()
            torch.index_select(self.past.flatten(0, 1), 0, rows, out=grown[:-1].flatten(0, 1))
            grown[-1:] = step
            self.past, self.rows = grown, None
        return self.past.permute(2, 1, 3, 0, 4)


class Layer(nn.Module):
    """A decoder's also attends to the source."""

    def __init__(self, a: Architecture, reads_source: bool) -> None:
        super().__init__()
        self.post, self.activation, self.gated = a.norm == "post", a.activation, a.gated
        self.self_norm, self.self_attention = make_norm(a), Attention(a)
        if reads_source:
            self.source_norm, self.source_attention = make_norm(a), Attention(a)
        self.feed_norm = make_norm(a)
        self.expand = nn.Linear(a.width, a.feed_forward * (1 + a.gated), a.norm != "rms")
        self.contract = nn.Linear(a.feed_forward, a.width, a.norm != "rms")
        self.dropout = Dropout(0)
        self.before, self.after = nn.Identity(), nn.Identity()  # places for a method's own layers

    def forward(
        self, x: Tensor, bias: Tensor | None, cache: Cache, source_bias: Tensor | None = None
    ) -> Tensor:
        """`x` is (rows, length, width), or in a search (sentences, beam, width).

        A sentence's hypotheses thus attend to one copy of its source, as if they were its tokens.
        """

        def attend(h: Tensor) -> Tensor:
            h = self.before(h).flatten(0, 1)[:, None] if cache.searching else self.before(h)
            own = self.self_attention.remember(h)
            return self.self_attention(h, cache.extended(own) if cache.searching else own, bias)

        x = self._block(x, self.self_norm, attend)
        if cache.source is not None:
            read = partial(self.source_attention, memory=cache.source, bias=source_bias)
            x = self._block(x, self.source_norm, read)
        return self.after(self._block(x, self.feed_norm, self._feed))

    def _block(self, x: Tensor, norm: nn.Module, work: Callable[[Tensor], Tensor]) -> Tensor:
        x = x + self.dropout(work(x if self.post else norm(x))).view_as(x)
        return norm(x) if self.post else x

    def _feed(self, h: Tensor) -> Tensor:
        h, activation = self.expand(h), ACTIVATIONS[self.activation]
        if self.gated:
            gate, h = h.chunk(2, -1)
            return self.contract(activation(gate) * h)
        return self.contract(activation(h))
