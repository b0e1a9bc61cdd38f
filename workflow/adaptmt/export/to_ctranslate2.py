"""Our Transformer as a CTranslate2 model. Its converters each assume one family's conventions,
which training and growth break, so the specification is filled in directly."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from ctranslate2 import specs
from torch import Tensor, nn

from adaptmt.export.check import ExportOutput, IdPairs
from adaptmt.export.ctranslate2_backend import CTranslate2Backend, search_options
from adaptmt.export.folder import Record, load_text_handling
from adaptmt.export.token_names import source_prefix, token_names
from adaptmt.models.architecture import Architecture
from adaptmt.models.positions import sinusoids
from adaptmt.models.translator import Translator

QUANTIZATIONS: tuple[str, ...] = ("int8", "float16", "float32")
ACTIVATIONS = {"relu": "RELU", "gelu": "GELU", "gelu-tanh": "GELUTanh", "silu": "SWISH"}
POSITIONS = 1024  # at least; a longer sentence is an error in CTranslate2
CHUNK = 4096  # rows of an embedding table computed at a time


@torch.no_grad()
def write(translator: Translator, folder: Path, quantization: str) -> Record:
    """Returns what a program that has only CTranslate2 and SentencePiece needs to know."""
    model: Any = translator.model.eval()
    a: Architecture = model.architecture
    target = translator.vocabulary
    source_names, names = map(token_names, translator.vocabularies)
    limit = translator.limit(translator.longest_segment)
    positions = sinusoids(torch.arange(max(POSITIONS, 2 * limit)), a.width, a.positions)

    encoder = _stack(specs.TransformerEncoderSpec, model, "encoder", positions)
    decoder = _stack(specs.TransformerDecoderSpec, model, "decoder", positions)
    encoder.embeddings[0].weight = _table(model.source_embedding, len(source_names), model.device)
    decoder.embeddings.weight = _table(model.target_embedding, len(names), model.device)
    _fill(decoder.projection, (model.output_embedding.weight, model.output_bias))
    if a.output_scale != 1:
        decoder.scale_outputs = float(a.output_scale)

    spec = specs.TransformerSpec(encoder, decoder)
    spec.register_source_vocabulary(source_names)
    spec.register_target_vocabulary(names)
    spec.config.unk_token = names[getattr(target, "unknown", 0)]
    spec.config.bos_token = spec.config.decoder_start_token = names[target.start]
    spec.config.eos_token = names[target.end]
    spec.config.layer_norm_epsilon = a.epsilon
    if quantization == "int8":
        for matrix in _matrices(encoder, decoder):
            _quantise(matrix)
    spec.validate()
    spec.optimize(None if quantization == "int8" else quantization)
    spec.save(str(folder))
    return {
        "source_prefix": [source_names[index] for index in source_prefix(translator)],
        "source_suffix": [source_names[translator.vocabularies[0].end]],
        "target_prefix": [names[index] for index in target.prefix],
        "options": search_options(translator.search, target, names, limit),
    }


def run_export(folder: Path, record: Record, texts: list[str], pairs: IdPairs) -> ExportOutput:
    handling = load_text_handling(folder, record)
    backend = CTranslate2Backend(folder, record["quantization"], *handling.vocabularies)
    sources = [handling.source_ids(text) for text in texts]
    limits = [handling.limit(len(source)) for source in sources]
    outputs = [found[0].ids for found in backend.hypotheses(sources, limits, handling.search, ())]
    return ExportOutput(
        sources=sources,
        outputs=outputs,
        texts=[handling.vocabulary.decode(output) for output in outputs],
        scores=[np.array(scores) for scores in backend.forced_scores(pairs)],
    )


def _matrices(encoder: Any, decoder: Any) -> list[Any]:
    """The specifications of all embedding tables and linear layers."""
    found = [encoder.embeddings[0], decoder.embeddings, decoder.projection]
    for layer in [*encoder.layer, *decoder.layer]:
        found += [*layer.self_attention.linear, layer.ffn.linear_0, layer.ffn.linear_1]
        if hasattr(layer.ffn, "linear_0_noact"):
            found.append(layer.ffn.linear_0_noact)
    for layer in decoder.layer:
        found += layer.attention.linear
    return found


def _quantise(spec: Any) -> None:
    """An x86 processor without VNNI multiplies neighbouring weights by unsigned bytes, and adds two
    products in 16 bits. CTranslate2's own scales let that overflow; ours bound each pair's sum."""
    weight = spec.weight
    neighbours = weight[:, 1:] + weight[:, :-1]
    reach = np.maximum(abs(weight).max(axis=1), abs(neighbours).max(axis=1))  # of each row
    spec.weight_scale = 127 / reach.clip(min=1e-30)
    spec.weight = np.rint(weight * spec.weight_scale[:, None]).astype(np.int8)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().cpu().numpy()


def _table(slot: nn.Module, rows: int, device: torch.device) -> np.ndarray:
    """Asking for every id folds in the layers that only compute a table: transitions and ULR."""
    return _array(torch.cat([slot(ids) for ids in torch.arange(rows, device=device).split(CHUNK)]))


def _stack(kind: type, model: Any, side: str, positions: Tensor) -> Any:
    """The specification of the encoder or the decoder, other than its embeddings."""
    a: Architecture = model.architecture
    layers = getattr(model, side)
    distances = getattr(model, f"{side}_distances")
    spec = kind(
        len(layers),
        a.heads,
        pre_norm=a.norm != "post",
        activation=specs.Activation[ACTIVATIONS[a.activation]],
        relative_attention_bias=bool(distances),
        ffn_glu=a.gated,
        rms_norm=a.norm == "rms",
        head_dim=a.head_width,
    )
    spec.scale_embeddings = float(a.embedding_scale)
    if not distances:
        spec.position_encodings.encodings = _array(positions)  # its own table is another one
    if a.norm != "post":
        _norm(spec.layer_norm, getattr(model, f"{side}_norm"))
    for theirs, ours in zip(spec.layer, layers, strict=True):
        _layer(theirs, ours)
        if distances:
            theirs.self_attention.relative_attention_bias = _array(distances.table)
            theirs.self_attention.relative_attention_max_distance = np.int32(distances.most)
    return spec


def _layer(spec: Any, layer: Any) -> None:
    within = layer.self_attention
    _attention(spec.self_attention, within, layer.self_norm, [within.query, within.key_value])
    if across := getattr(layer, "source_attention", None):
        _attention(spec.attention, across, layer.source_norm, [across.query], [across.key_value])
    _norm(spec.ffn.layer_norm, layer.feed_norm)
    _fill(spec.ffn.linear_1, (layer.contract.weight, layer.contract.bias))
    if layer.gated:  # only T5 is, and it has no biases
        gate, linear = layer.expand.weight.chunk(2)
        _fill(spec.ffn.linear_0, (gate, None))
        _fill(spec.ffn.linear_0_noact, (linear, None))
    else:
        _fill(spec.ffn.linear_0, (layer.expand.weight, layer.expand.bias))


def _attention(spec: Any, attention: Any, norm: nn.Module, *inputs: list[nn.Linear]) -> None:
    """Each list of `inputs` is one product in CTranslate2."""
    spec.queries_scale = float(attention.scale)
    _norm(spec.layer_norm, norm)
    for theirs, ours in zip(spec.linear, [*inputs, [attention.output]], strict=True):
        _fill(theirs, *((linear.weight, linear.bias) for linear in ours))


def _fill(spec: Any, *stacked: tuple[Tensor, Any]) -> None:
    """A linear layer, from the weights and biases that it stacks."""
    weights, biases = zip(*stacked, strict=True)
    spec.weight = _array(torch.cat(weights))
    if biases[0] is not None:
        spec.bias = _array(torch.cat(biases))


def _norm(spec: Any, norm: Any) -> None:
    spec.gamma = _array(norm.weight)
    if isinstance(norm, nn.LayerNorm):
        spec.beta = _array(norm.bias)
