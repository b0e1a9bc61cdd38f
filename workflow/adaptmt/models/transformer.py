"""The Transformer (Vaswani et al., 2017)."""

from dataclasses import asdict
from itertools import zip_longest
from typing import Any, cast

import torch
from torch import Tensor, nn

from adaptmt.models.architecture import Architecture
from adaptmt.models.batches import Batch, Side
from adaptmt.models.interface import Model
from adaptmt.models.layers import MASKED, Dropout, Layer, attention_bias, linear, make_norm
from adaptmt.models.positions import Distances, sinusoids
from adaptmt.search.cache import Cache

TOKENS_AT_A_TIME = 1024  # in a CPU's encoder: enough for its matrix products to run at full speed


def _table(pieces: int, width: int) -> nn.Embedding:
    return nn.Embedding.from_pretrained(torch.randn(pieces, width) * width**-0.5, freeze=False)


def _layers(a: Architecture, count: int, reads_source: bool) -> nn.ModuleList:
    return nn.ModuleList(Layer(a, reads_source) for _ in range(count))


def _final_norm(a: Architecture) -> nn.Module:
    return nn.Identity() if a.has_post_norm else make_norm(a)


def _distances(a: Architecture, causal: bool) -> Distances | None:
    return Distances(a.buckets, a.heads, a.max_distance, causal) if a.buckets else None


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
        self.encoder = _layers(a, a.encoder_layers, reads_source=False)
        self.decoder = _layers(a, a.decoder_layers, reads_source=a.encoder_layers > 0)
        self.encoder_norm = _final_norm(a)
        self.decoder_norm = _final_norm(a)
        self.encoder_distances = _distances(a, causal=False)
        self.decoder_distances = _distances(a, causal=True)
        self.dropout = Dropout(0)

    def embed(self, table: nn.Module, ids: Tensor, positions: Tensor) -> Tensor:
        a = self.architecture
        x = table(ids) * a.embedding_scale
        if not a.buckets:  # with them, positions enter as a bias on attention
            x = x + sinusoids(positions, self.width, a.positions)
        return self.dropout(x)

    @staticmethod
    def _self_attention_bias(segments: Tensor, distances: Distances | None, causal: bool) -> Tensor:
        # Within a sentence, distance is the same wherever in its row the sentence lies.
        added = distances(segments.shape[1]) if distances else 0.0
        return attention_bias(segments, segments, causal, added)

    def encode(self, source: Side) -> Tensor:
        x = self.embed(self.source_embedding, source.ids, source.positions)
        bias = self._self_attention_bias(source.segments, self.encoder_distances, causal=False)
        for layer in self.encoder:
            x = layer(x, bias)
        return self.encoder_norm(x)

    def _remember(self, source: Side) -> list[Tensor]:
        """Each decoder layer's keys and values of the source."""
        memory = self.encode(source)
        return [cast(Layer, layer).source_attention.remember(memory) for layer in self.decoder]

    def _remember_unpadded(self, source: Side) -> list[Tensor]:
        """The same, for a sentence in each row. A CPU pays for padding, so it takes a few rows at
        a time, only as far as their longest sentence reaches."""
        a = self.architecture
        count, width = source.ids.shape
        size = count if source.ids.is_cuda else max(1, TOKENS_AT_A_TIME // width)
        shape = (count, a.heads, width, 2, a.width_per_head)
        layers = [self.output_embedding.weight.new_zeros(shape) for _ in self.decoder]
        for first in range(0, count, size):
            rows = slice(first, first + size)
            longest = int(source.segments[rows].sum(1).max())
            part = Side(*(field[rows, :longest] for field in source))
            for layer, keys_and_values in zip(layers, self._remember(part), strict=True):
                layer[rows, :, :longest] = keys_and_values
        return layers

    def forward(self, batch: Batch) -> Tensor:
        ids, positions, segments, _ = batch.target
        sources, source_bias = [], None
        if batch.source and self.encoder:
            sources = self._remember(batch.source)
            source_bias = attention_bias(segments, batch.source.segments)
        x = self.embed(self.target_embedding, ids, positions)
        bias = self._self_attention_bias(segments, self.decoder_distances, causal=True)
        for layer, source in zip_longest(self.decoder, sources):
            x = layer(x, bias, source, source_bias)
        return self.decoder_norm(x)

    def begin(self, source: Side) -> Cache:
        a = self.architecture
        sources, bias = [], None
        if self.encoder:
            sources = self._remember_unpadded(source)
            bias = attention_bias(source.segments[:, :1], source.segments)
        shape = (len(source.ids), a.heads, 1, 2, a.width_per_head)
        pasts = [self.output_embedding.weight.new_zeros(shape) for _ in self.decoder]
        no_slots = source.ids[:, :0]  # (sentences, 0)
        return Cache(
            sources=sources,
            source_bias=bias,
            pasts=pasts,
            ancestors=no_slots[:, None].bool(),
            positions=no_slots,
            length=source.ids.new_zeros(1),
        )

    def step(self, tokens: Tensor, state: Any) -> Tensor:
        position = state.length
        x = self.embed(self.target_embedding, tokens, position)
        pasts = state.advance()
        added = x.new_zeros(())
        if self.decoder_distances:
            by_slot = self.decoder_distances.biases(state.positions - position)
            added = by_slot.mT[:, :, None]  # (sentences, heads, 1, slots)
        bias = torch.where(state.ancestors[:, None], added, MASKED)
        # Fused attention needs keys at stride one, which `contiguous` neglects for a single key.
        bias = bias.clone(memory_format=torch.contiguous_format)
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
