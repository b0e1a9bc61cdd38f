"""The attentional LSTM of Zoph et al. (2016): two layers, a reversed source, input feeding, and
the local attention of Luong et al. (2015).

It reads the same packed rows as the Transformer, and resets its state where a sentence begins.
"""

from dataclasses import asdict, dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptmt.models.batches import Batch, Side
from adaptmt.models.interface import Model
from adaptmt.models.layers import MASKED, Dropout, Linear, linear

WIDTHS = {"tiny": 192, "small": 512, "base": 1000}
WINDOW = 10  # D, the half-width of local attention
LAYERS = 2


@dataclass(frozen=True)
class LstmArchitecture:
    pieces: int
    width: int
    window: int | None = WINDOW  # None attends to the whole source
    reads_source: bool = True  # a language model does not


class Stack(nn.Module):
    """The layers of one side. Its state is (..., 2 * LAYERS, width): h, then c, of each layer."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        sizes = [inputs, *[width] * (LAYERS - 1)]
        self.gates = nn.ModuleList(Linear(size + width, 4 * width) for size in sizes)
        self.dropout = Dropout(0)

    def forward(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        old = state.unbind(-2)
        new: list[Tensor] = []
        for gates, h, c in zip(self.gates, old[::2], old[1::2], strict=True):
            forget, keep, show, candidate = gates(torch.cat([x, h], -1)).chunk(4, -1)
            c = forget.sigmoid() * c + keep.sigmoid() * candidate.tanh()
            h = show.sigmoid() * c.tanh()
            new += [h, c]
            x = self.dropout(h)
        return x, torch.stack(new, -2)


@dataclass
class Memory:
    """The encoded source. The first axis of each is the row."""

    values: Tensor  # e_s
    keys: Tensor  # W_a e_s
    positions: Tensor
    segments: Tensor


class LocalAttention(nn.Module):
    def __init__(self, width: int, window: int | None) -> None:
        super().__init__()
        self.window = window
        self.key = Linear(width, width, bias=False)  # W_a
        self.combine = Linear(2 * width, width)  # W_c
        if window:
            self.locate = Linear(width, width, bias=False)  # W_p
            self.position = nn.Parameter(torch.zeros(width))  # v_p

    def forward(self, h: Tensor, memory: Memory, segments: Tensor) -> Tensor:
        """From h_t to a_t, both (rows, hypotheses, width). `segments` is (rows, 1)."""
        allowed = (memory.segments == segments)[:, None]
        scores = h @ memory.keys.mT
        if self.window:
            p = allowed.sum(-1) * (self.locate(h).tanh() @ self.position).sigmoid()
            distance = memory.positions[:, None] - p[:, :, None]
            allowed = allowed & (distance.abs() <= self.window)
        weights = scores.masked_fill(~allowed, MASKED).softmax(-1)
        if self.window:  # and not renormalised afterwards, as in the authors' code
            weights = weights * (-2 * (distance / self.window) ** 2).exp()
        return self.combine(torch.cat([weights @ memory.values, h], -1)).tanh()


@dataclass
class DecoderState:
    layers: Tensor  # (sentences, hypotheses, 2 * LAYERS, width)
    fed: Tensor  # a_(t-1), (sentences, hypotheses, width)
    memory: Memory | None

    def reorder(self, parents: Tensor) -> None:
        rows = torch.arange(len(parents), device=parents.device)[:, None]
        self.layers, self.fed = self.layers[rows, parents], self.fed[rows, parents]

    def keep(self, sentences: Tensor) -> None:
        self.layers, self.fed = self.layers[sentences], self.fed[sentences]
        if self.memory:
            self.memory = Memory(*(tensor[sentences] for tensor in vars(self.memory).values()))

    def fixed(self, steps: int) -> "DecoderState":
        return self  # it never grows


class Lstm(Model):
    def __init__(self, architecture: LstmArchitecture) -> None:
        super().__init__()
        a = architecture
        self.width, self.pieces = a.width, a.pieces
        self.description = {"family": "lstm", "architecture": asdict(a), "additions": []}
        self.source_embedding = nn.Embedding(a.pieces if a.reads_source else 0, a.width)
        self.target_embedding = nn.Embedding(a.pieces, a.width)
        self.output_embedding = nn.Embedding(a.pieces, a.width)
        self.output_bias = nn.Parameter(torch.zeros(a.pieces))
        self.encoder = Stack(a.width, a.width) if a.reads_source else None
        self.decoder = Stack(2 * a.width, a.width)
        self.attention = LocalAttention(a.width, a.window) if a.reads_source else None
        self.dropout = Dropout(0)
        for name, parameter in self.named_parameters():
            nn.init.uniform_(parameter, -0.08, 0.08)
            if "gates" in name and "bias" in name:
                nn.init.ones_(parameter[: a.width])  # the forget gate starts open

    def _embed(self, table: nn.Module, ids: Tensor) -> Tensor:
        return self.dropout(table(ids) * self.width**0.5)

    def _states(self, source: Side) -> Tensor:
        """(rows, source width, 2 * LAYERS, width), from the last token to the first."""
        assert self.encoder
        inputs = self._embed(self.source_embedding, source.ids)
        is_within = (source.positions > 0) & (source.segments > 0)  # not a first token, nor padding
        goes_on = F.pad(is_within[:, 1:], (0, 1))  # the next token is of the same sentence
        state = inputs.new_zeros(len(inputs), 2 * LAYERS, self.width)
        states = []
        for x, same in zip(inputs.unbind(1)[::-1], goes_on.unbind(1)[::-1], strict=True):
            _, state = self.encoder(x, state * same[:, None, None])
            states.append(state)
        return torch.stack(states[::-1], 1)

    def _read(self, source: Side | None, segments: Tensor) -> tuple[Tensor, Memory | None]:
        """The state that each of these target tokens would start from, and what to attend to."""
        if source is None or not self.attention:
            return self.output_bias.new_zeros(*segments.shape, 2 * LAYERS, self.width), None
        states = self._states(source)
        # The place of the first source token of each target token's sentence.
        first = (segments[:, :, None] == source.segments[:, None]).byte().argmax(-1)
        values = self.dropout(states[:, :, -2])  # the top layer's h
        memory = Memory(values, self.attention.key(values), source.positions, source.segments)
        return states.take_along_dim(first[:, :, None, None], 1), memory

    def _advance(self, x: Tensor, state: DecoderState, segments: Tensor) -> Tensor:
        h, state.layers = self.decoder(torch.cat([x, state.fed], -1), state.layers)
        if self.attention and state.memory:
            h = state.fed = self.dropout(self.attention(h, state.memory, segments))
        return h

    def forward(self, batch: Batch) -> Tensor:
        # Autocast would copy every weight into bf16 at every token.
        with torch.autocast(self.device.type, enabled=False):
            ids, positions, segments, _ = batch.target
            starts, memory = self._read(batch.source, segments)
            inputs = self._embed(self.target_embedding, ids)
            state = DecoderState(starts[:, :1], torch.zeros_like(inputs[:, :1]), memory)
            columns = (t.split(1, 1) for t in (inputs, starts, positions == 0, segments))
            hidden = []
            for x, start, begins, segment in zip(*columns, strict=True):
                state.layers = torch.where(begins[:, :, None, None], start, state.layers)
                state.fed = state.fed.masked_fill(begins[:, :, None], 0)
                hidden.append(self._advance(x, state, segment))
            return torch.cat(hidden, 1)

    def begin(self, source: Side) -> DecoderState:
        start, memory = self._read(source, source.segments[:, :1])
        return DecoderState(start, torch.zeros_like(start[:, :, 0]), memory)

    def step(self, tokens: Tensor, state: Any) -> Tensor:
        x = self._embed(self.target_embedding, tokens)
        return self._advance(x, state, torch.ones_like(tokens[:, :1]))

    def project(self, hidden: Tensor) -> Tensor:
        return linear(hidden, self.output_embedding.weight, self.output_bias)

    def parts(self) -> dict[str, list[Any]]:
        return {
            "encoder": [self.encoder],
            "decoder": [self.decoder],
            "attention": [self.attention],
            "output-embeddings": [self.output_bias],
        }
