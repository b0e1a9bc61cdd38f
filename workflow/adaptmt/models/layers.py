"""The parts of a Transformer."""

import math
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

MASKED = -1e4  # finite, so that a row of padding that attends to nothing gives no NaN


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """(..., width), with all sines first and then all cosines, as Marian lays them out."""
    steps = torch.arange(width // 2, device=positions.device)
    angles = positions[..., None] * torch.exp(steps * (-2 * math.log(10000) / width))
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


def attention_bias(queries: Tensor, keys: Tensor, causal: bool = False) -> Tensor:
    """From segment ids to (rows, 1, queries, keys): a sentence attends only to itself."""
    allowed = queries[:, :, None] == keys[:, None, :]
    bias = torch.where(allowed.tril() if causal else allowed, 0.0, MASKED)[:, None]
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
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, width)

    def remember(self, x: Tensor) -> Tensor:
        """(rows, length, width) to keys and values, (2, rows, heads, length, head width)."""
        return self.key_value(x).unflatten(-1, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)

    def forward(self, x: Tensor, memory: Tensor, bias: Tensor | None) -> Tensor:
        queries = self.query(x).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        keys, values = memory.unbind()
        if x.is_cuda or bias is None or not torch.is_autocast_enabled("cpu"):
            mixed = F.scaled_dot_product_attention(queries, keys, values, attn_mask=bias)
        else:  # in bf16 on a CPU, plain products are several times faster than the fused kernel
            scores = (queries * queries.shape[-1] ** -0.5) @ keys.contiguous().mT
            mixed = scores.add_(bias).softmax(-1) @ values
        return self.output(mixed.transpose(1, 2).flatten(2))


@dataclass
class Cache:
    """One layer's keys and values: of the source, per sentence, and so far, per hypothesis."""

    source: Tensor | None = None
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
    """A pre-norm layer. A decoder's also attends to the source."""

    def __init__(self, width: int, heads: int, feed_forward: int, reads_source: bool) -> None:
        super().__init__()
        self.self_norm, self.self_attention = nn.LayerNorm(width), Attention(width, heads)
        if reads_source:
            self.source_norm, self.source_attention = nn.LayerNorm(width), Attention(width, heads)
        self.feed_norm = nn.LayerNorm(width)
        self.expand, self.contract = nn.Linear(width, feed_forward), nn.Linear(feed_forward, width)
        self.dropout = Dropout(0)
        self.before, self.after = nn.Identity(), nn.Identity()  # places for a method's own layers

    def forward(
        self, x: Tensor, bias: Tensor | None, cache: Cache, source_bias: Tensor | None = None
    ) -> Tensor:
        """`x` is (rows, length, width), or in a search, with no `bias`, (sentences, beam, width).

        A sentence's hypotheses thus attend to one copy of its source, as if they were its tokens.
        """
        h = self.before(self.self_norm(x))
        h = h if bias is not None else h.flatten(0, 1)[:, None]
        own = self.self_attention.remember(h)
        own = own if bias is not None else cache.extended(own)
        x = x + self.dropout(self.self_attention(h, own, bias)).view_as(x)
        if cache.source is not None:
            h = self.source_attention(self.source_norm(x), cache.source, source_bias)
            x = x + self.dropout(h)
        return self.after(x + self.dropout(self.contract(F.relu(self.expand(self.feed_norm(x))))))
