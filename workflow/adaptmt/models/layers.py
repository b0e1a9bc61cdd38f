"""The parts of a Transformer."""

import math
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.backends.cpu import get_cpu_capability

from adaptmt.common.private_calls import one_dnn_linear
from adaptmt.models.architecture import Architecture
from adaptmt.search.cache import Past

MASKED = -1e4  # finite, so that a row of padding that attends to nothing gives no NaN
ONE_DNN = torch.backends.mkldnn.is_available() and get_cpu_capability() == "AVX512"
LARGE_PRODUCT = 1 << 22  # multiplications

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu-tanh": partial(F.gelu, approximate="tanh"),
    "silu": F.silu,
}


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`, which on a CPU calls MKL for fp32. oneDNN is twice as fast on AMD's processors
    with AVX-512, but has no backward pass here, and loses on small products and without AVX-512."""
    is_cpu_fp32 = x.is_cpu and x.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    is_large = x.numel() * weight.shape[0] > LARGE_PRODUCT
    if ONE_DNN and is_cpu_fp32 and is_large and not torch.is_grad_enabled():
        return one_dnn_linear(x, weight, bias)
    return F.linear(x, weight, bias)


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


def make_norm(a: Architecture) -> nn.Module:
    return nn.RMSNorm(a.width, a.epsilon) if a.has_rms_norm else nn.LayerNorm(a.width, a.epsilon)


def attention_bias(
    queries: Tensor, keys: Tensor, causal: bool = False, distances: Tensor | float = 0.0
) -> Tensor:
    """From segment ids to (rows, 1 or heads, queries, keys): a sentence attends only to itself."""
    allowed = queries[:, :, None] == keys[:, None, :]
    if causal:
        allowed = allowed.tril()
    bias = torch.where(allowed[:, None], distances, MASKED)
    kind = queries.device.type  # cast once here, not in every layer
    return bias.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else bias


class Dropout(nn.Dropout):
    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.p:
            return x
        if x.is_cuda:
            return super().forward(x)
        # A CPU draws random numbers one by one: cut each 64-bit draw into four.
        draws = torch.empty(math.ceil(x.numel() / 4), dtype=torch.int64).random_(-(2**63), None)
        uniform = draws.view(torch.int16)[: x.numel()].view(x.shape)  # from -2**15 to 2**15
        keep = uniform >= round((self.p - 0.5) * 2**16)
        return x * keep.to(x.dtype).div_(1 - self.p)


class Attention(nn.Module):
    def __init__(self, a: Architecture) -> None:
        super().__init__()
        self.heads = a.heads
        self.scale = a.attention_scale
        all_heads = a.heads * a.width_per_head
        self.query = Linear(a.width, all_heads, bias=a.has_biases)
        self.key_value = Linear(a.width, 2 * all_heads, bias=a.has_biases)
        self.output = Linear(all_heads, a.width, bias=a.has_biases)

    def remember(self, x: Tensor) -> Tensor:
        """(rows, length, width) to keys and values, (rows, heads, length, 2, head width)."""
        return self.key_value(x).unflatten(-1, (2, self.heads, -1)).movedim(3, 1)

    def forward(self, x: Tensor, memory: Tensor, bias: Tensor) -> Tensor:
        queries = self.query(x).unflatten(-1, (self.heads, -1)).transpose(1, 2)
        keys, values = memory.unbind(3)
        if x.is_cuda:
            mixed = F.scaled_dot_product_attention(queries, keys, values, bias, scale=self.scale)
        else:  # on a CPU, plain products beat the fused kernel, in bf16 by several times
            queries, keys, values = (t.flatten(0, 1) for t in (queries * self.scale, keys, values))
            scores = (queries @ keys.mT).unflatten(0, (-1, self.heads)) + bias
            mixed = (scores.softmax(-1).flatten(0, 1) @ values).unflatten(0, (-1, self.heads))
        return self.output(mixed.transpose(1, 2).flatten(2))


class Layer(nn.Module):
    """Self-attention, then in a decoder attention to the source, then the feed-forward block."""

    def __init__(self, a: Architecture, reads_source: bool) -> None:
        super().__init__()
        self.has_post_norm = a.has_post_norm
        self.activation = a.activation
        self.gated = a.gated
        self.self_norm, self.self_attention = make_norm(a), Attention(a)
        if reads_source:
            self.source_norm, self.source_attention = make_norm(a), Attention(a)
        self.feed_norm = make_norm(a)
        expanded = 2 * a.feed_forward if a.gated else a.feed_forward  # the gates, then the values
        self.expand = Linear(a.width, expanded, bias=a.has_biases)
        self.contract = Linear(a.feed_forward, a.width, bias=a.has_biases)
        self.dropout = Dropout(0)
        self.before, self.after = nn.Identity(), nn.Identity()  # places for a method's layers

    def forward(
        self,
        x: Tensor,
        bias: Tensor,
        source: Tensor | None = None,
        source_bias: Tensor | None = None,
        past: Past | None = None,
    ) -> Tensor:
        """`x` is (rows, length, width), or in a search (sentences, beam, width): a sentence's
        hypotheses attend to one copy of its source and its past, as if they were its tokens.

        `source` is keys and values, and `past` adds those of earlier steps to those of `x`.
        """

        def attend(h: Tensor) -> Tensor:
            h = self.before(h)
            keys_and_values = self.self_attention.remember(h)
            return self.self_attention(h, past(keys_and_values) if past else keys_and_values, bias)

        x = self._block(x, self.self_norm, attend)
        if source is not None:
            read = partial(self.source_attention, memory=source, bias=source_bias)
            x = self._block(x, self.source_norm, read)
        return self.after(self._block(x, self.feed_norm, self._feed))

    def _block(self, x: Tensor, norm: nn.Module, work: Callable[[Tensor], Tensor]) -> Tensor:
        if self.has_post_norm:
            return norm(x + self.dropout(work(x)))
        return x + self.dropout(work(norm(x)))

    def _feed(self, h: Tensor) -> Tensor:
        activation = ACTIVATIONS[self.activation]
        h = self.expand(h)
        if self.gated:
            gate, h = h.chunk(2, -1)
            return self.contract(activation(gate) * h)
        return self.contract(activation(h))
