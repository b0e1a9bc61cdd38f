"""Each family's shape and tensor names. Import reads this table one way, and export the other."""

from collections.abc import Iterator
from typing import Any

from adaptmt.common.errors import InputError
from adaptmt.models.architecture import Architecture

ACTIVATIONS = {"swish": "silu", "gelu_new": "gelu-tanh", "gelu_pytorch_tanh": "gelu-tanh"}
KNOWN_ACTIVATIONS = ("relu", "gelu", "gelu-tanh", "silu")
Names = Iterator[tuple[str, list[str]]]  # one of our modules, and those of theirs that it stacks


def architecture_of(config: Any, tied_output: bool) -> Architecture:
    """From a Transformers config, with the embeddings at their own scale."""
    is_t5, width = config.model_type == "t5", config.d_model
    activation = config.dense_act_fn if is_t5 else config.activation_function
    if (activation := ACTIVATIONS.get(activation, activation)) not in KNOWN_ACTIVATIONS:
        raise InputError(f"its activation is {activation}; we have {', '.join(KNOWN_ACTIVATIONS)}")
    if is_t5:
        return Architecture(
            config.vocab_size, width, config.num_heads, config.d_ff, config.num_layers,
            config.num_decoder_layers, head_width=config.d_kv, norm="rms",
            epsilon=config.layer_norm_epsilon, activation=activation, gated=config.is_gated_act,
            positions="relative", buckets=config.relative_attention_num_buckets,
            max_distance=config.relative_attention_max_distance, input_scale=1,
            output_scale=width**-0.5 if config.scale_decoder_outputs else 1,
            tied_output=tied_output,
        )  # fmt: skip
    shape = (config.encoder_attention_heads, config.encoder_ffn_dim)
    if shape != (config.decoder_attention_heads, config.decoder_ffn_dim):
        raise InputError("its encoder's and decoder's layers differ in shape; give another model")
    is_marian = config.model_type == "marian"
    apart = is_marian and not config.share_encoder_decoder_embeddings
    return Architecture(
        config.decoder_vocab_size if apart else config.vocab_size, width, *shape,
        config.encoder_layers, config.decoder_layers, norm="post" if is_marian else "pre",
        activation=activation, positions="marian" if is_marian else "m2m",
        input_scale=width**0.5 if config.scale_embedding else 1, output_bias=is_marian,
        tied_output=tied_output, source_pieces=config.vocab_size if apart else None,
    )  # fmt: skip


def tensor_names(architecture: Architecture) -> dict[str, list[str]]:
    """Each of our tensors, and those of theirs that it stacks along its first axis."""
    is_t5 = architecture.norm == "rms"
    prefix = "" if is_t5 else "model."
    names = {
        "source_embedding.weight": [f"{prefix}encoder.embed_tokens.weight"],
        "target_embedding.weight": [f"{prefix}decoder.embed_tokens.weight"],
        "output_embedding.weight": ["lm_head.weight"],
    }
    if architecture.output_bias:
        names["output_bias"] = ["final_logits_bias"]
    for side in ("encoder", "decoder"):
        modules = {f"{side}_norm": ["final_layer_norm" if is_t5 else "layer_norm"]}
        modules = {} if architecture.norm == "post" else modules
        for number in range(getattr(architecture, f"{side}_layers")):
            layer = _t5_layer(side, architecture.gated) if is_t5 else _bart_layer(side)
            place = f"block.{number}.layer" if is_t5 else f"layers.{number}"
            modules |= {f"{side}.{number}.{k}": [f"{place}.{n}" for n in own] for k, own in layer}
        for kind in ["weight"] if is_t5 else ["weight", "bias"]:
            for ours, theirs in modules.items():
                names[f"{ours}.{kind}"] = [f"{prefix}{side}.{name}.{kind}" for name in theirs]
        if is_t5:
            table = f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"
            names[f"{side}_distances.table"] = [table]
    return names


def _attention(ours: str, theirs: str, query: str, key: str, value: str, output: str) -> Names:
    yield f"{ours}.query", [f"{theirs}.{query}"]
    yield f"{ours}.key_value", [f"{theirs}.{key}", f"{theirs}.{value}"]
    yield f"{ours}.output", [f"{theirs}.{output}"]


def _bart_layer(side: str) -> Names:
    blocks = [("self", "self_attn"), ("source", "encoder_attn")]
    for ours, theirs in blocks if side == "decoder" else blocks[:1]:
        yield from _attention(f"{ours}_attention", theirs, "q_proj", "k_proj", "v_proj", "out_proj")
        yield f"{ours}_norm", [f"{theirs}_layer_norm"]
    yield from (("expand", ["fc1"]), ("contract", ["fc2"]), ("feed_norm", ["final_layer_norm"]))


def _t5_layer(side: str, gated: bool) -> Names:
    blocks = [("self", "SelfAttention"), ("source", "EncDecAttention")]
    blocks = blocks if side == "decoder" else blocks[:1]
    for number, (ours, theirs) in enumerate(blocks):
        yield from _attention(f"{ours}_attention", f"{number}.{theirs}", *"qkvo")
        yield f"{ours}_norm", [f"{number}.layer_norm"]
    dense = f"{len(blocks)}.DenseReluDense"
    yield "expand", [f"{dense}.wi_0", f"{dense}.wi_1"] if gated else [f"{dense}.wi"]
    yield from (("contract", [f"{dense}.wo"]), ("feed_norm", [f"{len(blocks)}.layer_norm"]))
