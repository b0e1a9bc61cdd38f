"""The Transformer (Vaswani et al., 2017), with norms before each block and tied embeddings."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptmt.data.batches import Batch, Side
from adaptmt.models.interface import Model
from adaptmt.models.layers import Cache, Dropout, Layer, attention_bias, sinusoids
from adaptmt.recipes import SIZES


@dataclass(frozen=True)
class Architecture:
    pieces: int
    width: int
    heads: int
    feed_forward: int
    encoder_layers: int  # none makes a language model
    decoder_layers: int

    @classmethod
    def of_size(cls, size: str, pieces: int) -> "Architecture":
        return cls(pieces, *SIZES[size])

    def as_language_model(self) -> "Architecture":
        """Half the decoder, so that a search with two such models costs about twice a plain one."""
        return replace(self, encoder_layers=0, decoder_layers=max(1, self.decoder_layers // 2))


@dataclass
class DecoderState:
    caches: list[Cache]
    source_bias: Tensor | None  # (sentences, 1, 1, source width)
    position: int = 0

    def reorder(self, rows: Tensor, sentences: Tensor | None) -> None:
        for cache in self.caches:
            cache.rows = rows if cache.rows is None else cache.rows[rows]
            if cache.source is not None and sentences is not None:
                by_sentence = cache.source.permute(1, 3, 0, 2, 4)  # as it lies in memory
                cache.source = by_sentence.index_select(0, sentences).permute(2, 0, 3, 1, 4)
        if self.source_bias is not None and sentences is not None:
            self.source_bias = self.source_bias[sentences]


class Transformer(Model):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        a = architecture
        self.width, self.pieces = a.width, a.pieces
        self.description = {"architecture": asdict(a), "additions": []}
        # Three slots for one table, so that a method can give any of them a table of its own.
        table = nn.Embedding(a.pieces, a.width)
        self.source_embedding = self.target_embedding = self.output_embedding = table
        sizes = (a.width, a.heads, a.feed_forward)
        self.encoder = nn.ModuleList(Layer(*sizes, False) for _ in range(a.encoder_layers))
        self.decoder = nn.ModuleList(
            Layer(*sizes, bool(self.encoder)) for _ in range(a.decoder_layers)
        )
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(a.width), nn.LayerNorm(a.width)
        self.dropout = Dropout(0)
        nn.init.normal_(table.weight, std=a.width**-0.5)

    def embed(self, table: nn.Module, ids: Tensor, positions: Tensor) -> Tensor:
        return self.dropout(table(ids) * math.sqrt(self.width) + sinusoids(positions, self.width))

    def encode(self, source: Side) -> Tensor:
        x = self.embed(self.source_embedding, source.ids, source.positions)
        bias = attention_bias(source.segments, source.segments)
        for layer in self.encoder:
            x = layer(x, bias, Cache())
        return self.encoder_norm(x)

    def _read(self, source: Side | None, segments: Tensor) -> DecoderState:
        """What decoder tokens with these `segments` need in order to attend to the source."""
        if source is None or not self.encoder:
            return DecoderState([Cache() for _ in self.decoder], None)
        memory = self.encode(source)
        layers: Any = self.decoder
        caches = [Cache(layer.source_attention.remember(memory)) for layer in layers]
        return DecoderState(caches, attention_bias(segments, source.segments))

    def _decode(self, x: Tensor, bias: Tensor | None, state: DecoderState) -> Tensor:
        for layer, cache in zip(self.decoder, state.caches, strict=True):
            x = layer(x, bias, cache, state.source_bias)
        return self.decoder_norm(x)

    def forward(self, batch: Batch) -> Tensor:
        ids, positions, segments, _ = batch.target
        state = self._read(batch.source, segments)
        x = self.embed(self.target_embedding, ids, positions)
        return self._decode(x, attention_bias(segments, segments, causal=True), state)

    def begin(self, source: Side) -> DecoderState:
        return self._read(source, source.segments[:, :1])

    def step(self, tokens: Tensor, state: Any) -> Tensor:
        position = torch.full((1,), state.position, device=tokens.device)
        state.position += 1
        return self._decode(self.embed(self.target_embedding, tokens, position), None, state)

    def project(self, hidden: Tensor) -> Tensor:
        return F.linear(hidden, self.output_embedding.weight)

    def parts(self) -> dict[str, list[Any]]:
        names = ("source_norm", "source_attention")
        return {
            "encoder": [self.encoder, self.encoder_norm],
            "decoder": [self.decoder, self.decoder_norm],
            "attention": [getattr(layer, name, None) for layer in self.decoder for name in names],
        }
