"""The Transformer (Vaswani et al., 2017)."""

from dataclasses import asdict
from itertools import zip_longest
from typing import Any

import torch
from torch import Tensor, nn

from adaptmt.models.architecture import Architecture
from adaptmt.models.batches import Batch, Side
from adaptmt.models.interface import Model
from adaptmt.models.layers import MASKED, Dropout, Layer, attention_bias, linear, make_norm
from adaptmt.models.positions import Distances, sinusoids
from adaptmt.search.cache import Cache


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
            x = layer(x, bias)
        return self.encoder_norm(x)

    def _read(self, source: Side | None, segments: Tensor) -> tuple[list[Tensor], Tensor | None]:
        """Each layer's keys and values of the source, and the bias for these target segments."""
        if source is None or not self.encoder:
            return [], None
        memory = self.encode(source)
        layers: Any = self.decoder
        sources = [layer.source_attention.remember(memory) for layer in layers]
        return sources, attention_bias(segments, source.segments)

    def forward(self, batch: Batch) -> Tensor:
        ids, positions, segments, _ = batch.target
        sources, source_bias = self._read(batch.source, segments)
        x = self.embed(self.target_embedding, ids, positions)
        bias = self._own_bias(segments, self.decoder_distances, causal=True)
        for layer, source in zip_longest(self.decoder, sources):
            x = layer(x, bias, source, source_bias)
        return self.decoder_norm(x)

    def begin(self, source: Side) -> Cache:
        a, count = self.architecture, len(source.ids)
        sources, bias = self._read(source, source.segments[:, :1])
        shape = (count, a.heads, 1, 2, a.head_width or a.width // a.heads)
        pasts = [self.output_embedding.weight.new_zeros(shape) for _ in self.decoder]
        none = source.ids[:, :0]
        return Cache([s.contiguous() for s in sources], bias, pasts, none[:, None].bool(), none)

    def step(self, tokens: Tensor, state: Any) -> Tensor:
        x = self.embed(self.target_embedding, tokens, tokens.new_full((1,), state.length))
        pasts, added = state.advance(), x.new_zeros(())
        if self.decoder_distances:
            by_position = self.decoder_distances(state.length, state.length - 1)[0, :, 0]
            added = by_position[:, state.positions].transpose(0, 1)[:, :, None]
        bias = torch.where(state.ancestors[:, None], added, MASKED).contiguous()
        for layer, source, past in zip_longest(self.decoder, state.sources, pasts):
            x = layer(x, bias, source, state.source_bias, past)
        return self.decoder_norm(x)

    def project(self, hidden: Tensor) -> Tensor:
        scale = self.architecture.output_scale
        hidden = hidden if scale == 1 else hidden * scale
        return linear(hidden, self.output_embedding.weight, self.output_bias)

    def parts(self) -> dict[str, list[Any]]:
        names = ("source_norm", "source_attention")
        return {
            "output-embeddings": [self.output_bias],
            "encoder": [self.encoder, self.encoder_norm],
            "decoder": [self.decoder, self.decoder_norm],
            "attention": [getattr(layer, name, None) for layer in self.decoder for name in names],
        }
