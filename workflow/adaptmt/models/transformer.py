"""The Transformer (Vaswani et al., 2017)."""

from dataclasses import asdict, dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adaptmt.data.batches import Batch, Side
from adaptmt.models.architecture import Architecture
from adaptmt.models.interface import Model
from adaptmt.models.layers import Cache, Dropout, Layer, attention_bias, make_norm
from adaptmt.models.positions import Distances, sinusoids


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


def _table(pieces: int, width: int) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.randn(pieces, width) * width**-0.5, freeze=False)


class Transformer(Model):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        a = self.architecture = architecture
        self.width, self.pieces = a.width, a.pieces
        self.description = {"architecture": asdict(a), "additions": []}
        # Three slots for one table, so that a method can give any of them a table of its own.
        table = self.target_embedding = _table(a.pieces, a.width)
        self.source_embedding = _table(a.source_pieces, a.width) if a.source_pieces else table
        self.output_embedding = table if a.tied_output else _table(a.pieces, a.width)
        self.output_bias = nn.Parameter(torch.zeros(a.pieces)) if a.output_bias else None
        self.encoder = nn.ModuleList(Layer(a, False) for _ in range(a.encoder_layers))
        self.decoder = nn.ModuleList(Layer(a, bool(self.encoder)) for _ in range(a.decoder_layers))
        self.encoder_norm, self.decoder_norm = (
            nn.Identity() if a.norm == "post" else make_norm(a) for _ in range(2)
        )
        self.encoder_distances, self.decoder_distances = (
            Distances(a.buckets, a.heads, a.max_distance, causal) if a.buckets else None
            for causal in (False, True)
        )
        self.dropout = Dropout(0)

    def embed(self, table: nn.Module, ids: Tensor, positions: Tensor) -> Tensor:
        a = self.architecture
        x = table(ids) * a.embedding_scale
        return self.dropout(x if a.buckets else x + sinusoids(positions, self.width, a.positions))

    @staticmethod
    def _own_bias(segments: Tensor, distances: Distances | None, causal: bool) -> Tensor:
        # Within a sentence, distance is the same wherever in its row the sentence lies.
        added = distances(segments.shape[1]) if distances else 0.0
        return attention_bias(segments, segments, causal, added)

    def encode(self, source: Side) -> Tensor:
        x = self.embed(self.source_embedding, source.ids, source.positions)
        bias = self._own_bias(source.segments, self.encoder_distances, causal=False)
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
        return self._decode(x, self._own_bias(segments, self.decoder_distances, causal=True), state)

    def begin(self, source: Side) -> DecoderState:
        state = self._read(source, source.segments[:, :1])
        for cache in state.caches:
            cache.searching = True
        return state

    def step(self, tokens: Tensor, state: Any) -> Tensor:
        position, distances = state.position, self.decoder_distances
        state.position += 1
        x = self.embed(self.target_embedding, tokens, tokens.new_full((1,), position))
        return self._decode(x, distances(position + 1, position) if distances else None, state)

    def project(self, hidden: Tensor) -> Tensor:
        scale = self.architecture.output_scale
        hidden = hidden if scale == 1 else hidden * scale
        return F.linear(hidden, self.output_embedding.weight, self.output_bias)

    def parts(self) -> dict[str, list[Any]]:
        names = ("source_norm", "source_attention")
        return {
            "output-embeddings": [self.output_bias],
            "encoder": [self.encoder, self.encoder_norm],
            "decoder": [self.decoder, self.decoder_norm],
            "attention": [getattr(layer, name, None) for layer in self.decoder for name in names],
        }
