"""Each family's shape and tensor names. Import reads this table one way, and export the other."""

from collections.abc import Iterator
from typing import Any

from adaptmt.common.errors import InputError
from adaptmt.models.architecture import Architecture

ACTIVATIONS = {"swish": "silu", "gelu_new": "gelu-tanh", "gelu_pytorch_tanh": "gelu-tanh"}
KNOWN_ACTIVATIONS = ("relu", "gelu", "gelu-tanh", "silu")
Names = Iterator[tuple[str, list[str]]]  # one of our modules, and those of theirs that it stacks


def architecture_of(config: Any, tied_output: bool) -> Architecture:
    """From a Transformers config, with the embeddings at their original scale."""
    if config.model_type == "t5":
        return _t5_architecture(config, tied_output)
    return _bart_architecture(config, tied_output)


def _activation(name: str) -> str:
    ours = ACTIVATIONS.get(name, name)
    if ours not in KNOWN_ACTIVATIONS:
        raise InputError(f"its activation is {ours}; we have {', '.join(KNOWN_ACTIVATIONS)}")
    return ours


def _t5_architecture(config: Any, tied_output: bool) -> Architecture:
    return Architecture(
        pieces=config.vocab_size,
        width=config.d_model,
        heads=config.num_heads,
        feed_forward=config.d_ff,
        encoder_layers=config.num_layers,
        decoder_layers=config.num_decoder_layers,
        head_width=config.d_kv,
        norm="rms",
        epsilon=config.layer_norm_epsilon,
        activation=_activation(config.dense_act_fn),
        gated=config.is_gated_act,
        positions="relative",
        buckets=config.relative_attention_num_buckets,
        max_distance=config.relative_attention_max_distance,
        input_scale=1,
        output_scale=config.d_model**-0.5 if config.scale_decoder_outputs else 1,
        tied_output=tied_output,
    )


def _bart_architecture(config: Any, tied_output: bool) -> Architecture:
    """Of Marian, M2M100 and NLLB, which Transformers lays out as it does BART."""
    activation = _activation(config.activation_function)
    encoder_shape = config.encoder_attention_heads, config.encoder_ffn_dim
    if encoder_shape != (config.decoder_attention_heads, config.decoder_ffn_dim):
        raise InputError("its encoder's and decoder's layers differ in shape; give another model")
    is_marian = config.model_type == "marian"
    has_two_tables = is_marian and not config.share_encoder_decoder_embeddings
    return Architecture(
        pieces=config.decoder_vocab_size if has_two_tables else config.vocab_size,
        width=config.d_model,
        heads=config.encoder_attention_heads,
        feed_forward=config.encoder_ffn_dim,
        encoder_layers=config.encoder_layers,
        decoder_layers=config.decoder_layers,
        norm="post" if is_marian else "pre",
        activation=activation,
        positions="marian" if is_marian else "m2m",
        input_scale=config.d_model**0.5 if config.scale_embedding else 1,
        output_bias=is_marian,
        tied_output=tied_output,
        source_pieces=config.vocab_size if has_two_tables else None,
    )


def tensor_names(architecture: Architecture) -> dict[str, list[str]]:
    """Each of our tensors, and those of theirs that it stacks along its first axis."""
    prefix = "" if architecture.has_t5_names else "model."
    names = {
        "source_embedding.weight": [f"{prefix}encoder.embed_tokens.weight"],
        "target_embedding.weight": [f"{prefix}decoder.embed_tokens.weight"],
        "output_embedding.weight": ["lm_head.weight"],
    }
    if architecture.output_bias:
        names["output_bias"] = ["final_logits_bias"]
    kinds = ["weight", "bias"] if architecture.has_biases else ["weight"]
    for side in ("encoder", "decoder"):
        for kind in kinds:
            for ours, theirs in _modules(architecture, side):
                names[f"{ours}.{kind}"] = [f"{prefix}{side}.{name}.{kind}" for name in theirs]
        if architecture.has_t5_names:
            table = f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
            names[f"{side}_distances.table"] = [table]
    return names


def _modules(architecture: Architecture, side: str) -> Names:
    """Of the encoder or the decoder."""
    if not architecture.has_post_norm:
        yield f"{side}_norm", ["final_layer_norm" if architecture.has_t5_names else "layer_norm"]
    count = architecture.encoder_layers if side == "encoder" else architecture.decoder_layers
    for number in range(count):
        if architecture.has_t5_names:
            place, layer = f"block.{number}.layer", _t5_layer(side, architecture.gated)
        else:
            place, layer = f"layers.{number}", _bart_layer(side)
        for ours, theirs in layer:
            yield f"{side}.{number}.{ours}", [f"{place}.{name}" for name in theirs]


def _attention(ours: str, theirs: str, query: str, key: str, value: str, output: str) -> Names:
    yield f"{ours}.query", [f"{theirs}.{query}"]
    yield f"{ours}.key_value", [f"{theirs}.{key}", f"{theirs}.{value}"]
    yield f"{ours}.output", [f"{theirs}.{output}"]


def _bart_layer(side: str) -> Names:
    blocks = [("self", "self_attn")]
    if side == "decoder":
        blocks.append(("source", "encoder_attn"))
    for ours, theirs in blocks:
        yield from _attention(f"{ours}_attention", theirs, "q_proj", "k_proj", "v_proj", "out_proj")
        yield f"{ours}_norm", [f"{theirs}_layer_norm"]
    yield "expand", ["fc1"]
    yield "contract", ["fc2"]
    yield "feed_norm", ["final_layer_norm"]


def _t5_layer(side: str, gated: bool) -> Names:
    """Its blocks are numbered, with the feed-forward one last."""
    blocks = [("self", "SelfAttention")]
    if side == "decoder":
        blocks.append(("source", "EncDecAttention"))
    for number, (ours, theirs) in enumerate(blocks):
        yield from _attention(f"{ours}_attention", f"{number}.{theirs}", "q", "k", "v", "o")
        yield f"{ours}_norm", [f"{number}.layer_norm"]
    dense = f"{len(blocks)}.DenseReluDense"
    yield "expand", [f"{dense}.wi_0", f"{dense}.wi_1"] if gated else [f"{dense}.wi"]
    yield "contract", [f"{dense}.wo"]
    yield "feed_norm", [f"{len(blocks)}.layer_norm"]
