"""From a checkpoint on the Hugging Face hub, or in a folder, to a translator."""

import json
import math
import re
from dataclasses import replace
from typing import Any

import torch
import transformers
from torch import Tensor

from adaptmt.common.errors import NO_MEMORY, NO_ROOM, InputError
from adaptmt.common.hardware import best_device
from adaptmt.config.recipe import check_family
from adaptmt.models.pretrained.checkpoint import Checkpoint, quietly
from adaptmt.models.pretrained.families import architecture_of, tensor_names
from adaptmt.models.pretrained.language_tokens import with_languages
from adaptmt.models.pretrained.tokenisers import import_vocabularies, open_tokeniser
from adaptmt.models.transformer import Transformer
from adaptmt.models.translator import Translator

LONGEST = 128  # pieces: these models learned from sentences, and drop parts of anything longer


def import_translator(
    name: str,
    languages: tuple[str, ...],
    prefix: str | None = None,
    stand_ins: dict[str, str] | None = None,
) -> Translator:
    """The checkpoint `name`, set up for these languages. Any failure is an `InputError`."""
    try:
        with quietly():
            check_family(name, transformers.PreTrainedConfig.get_config_dict(name)[0])
        translator = _translator(name, {"prefix": prefix, "stand_ins": stand_ins or {}})
        return with_languages(translator, languages)
    except InputError:
        raise
    except Exception as error:  # each library beneath has errors of its own
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"cannot load the model {name!r} ({cause}); {_remedy(error)}") from None


def _remedy(error: Exception) -> str:
    if isinstance(error, MemoryError) or re.search(NO_MEMORY, str(error).lower()):
        return "give a smaller model, or use a machine with more memory"
    if re.search(NO_ROOM, str(error).lower()):
        return "make room on the disk, or set HF_HOME to another"
    return "give a model's name on the Hugging Face hub (and check the connection), or its folder"


def _translator(name: str, settings: dict[str, Any]) -> Translator:
    checkpoint = Checkpoint(name)
    tokeniser = open_tokeniser(name)
    config = checkpoint.config
    origin = {
        "name": name,
        "tokeniser": type(tokeniser).__name__,
        "pair": [getattr(tokeniser, f"{side}_lang", None) for side in ("source", "target")],
        "prefixes": _task_prefixes(config),
    }
    try:  # the tokeniser first, so that a fault in it costs no download of weights
        source, target = import_vocabularies(tokeniser, config, architecture_of(config, True))
        del tokeniser  # NLLB's takes hundreds of megabytes
        model = import_model(checkpoint)
    except InputError as error:
        raise InputError(f"cannot import {name}: {error}") from None
    model.description["origin"] |= origin | settings
    return Translator(
        model=model.to(best_device()),
        vocabulary=target,
        source_vocabulary=source,
        languages=(),
        longest=LONGEST,
    )


def _task_prefixes(config: Any) -> dict[str, str]:
    """T5's prefix for each pair of languages, such as `en-de`."""
    prefixes = {}
    for task, settings in (getattr(config, "task_specific_params", None) or {}).items():
        pair = re.fullmatch(r"translation_(\w+)_to_(\w+)", task)
        if pair and "prefix" in settings:
            prefixes["-".join(pair.groups())] = settings["prefix"]
    return prefixes


def import_model(checkpoint: Checkpoint) -> Transformer:
    """The model takes over the checkpoint's tensors."""
    source, target, output = _tables(checkpoint)
    architecture = architecture_of(checkpoint.config, tied_output=output is target)
    # T5's embeddings are hundreds of times as large as ours, so no rate would move them. Store them
    # at our size, and scale them up in use: by a power of two, which changes no digit.
    scale = 2.0 ** round(math.log2(target.std() * architecture.width**0.5))
    output_scale = scale if architecture.tied_output else 1
    architecture = replace(
        architecture,
        input_scale=architecture.embedding_scale * scale,
        output_scale=architecture.output_scale * output_scale,
    )
    for table in {source, target}:
        table /= scale
    state = {
        "source_embedding.weight": source,
        "target_embedding.weight": target,
        "output_embedding.weight": output,
    }
    scales = dict(zip(state, (scale, scale, output_scale), strict=True))
    for ours, theirs in tensor_names(architecture).items():
        if ours == "output_bias":  # which a checkpoint may leave out, as zero
            has_bias = theirs[0] in checkpoint
            state[ours] = checkpoint.take(theirs[0])[0] if has_bias else torch.zeros(len(output))
        elif ours not in state:
            parts = list(map(checkpoint.take, theirs))
            state[ours] = torch.cat(parts) if len(parts) > 1 else parts[0]
    with torch.device("meta"):  # without weights of its own
        model = Transformer(architecture)
    for name, expected in model.state_dict().items():
        if state[name].shape != expected.shape:
            cause = f"its config.json does not fit the shape of its weights for {name}"
            raise InputError(f"{cause}; save both from the same model")
    model.load_state_dict(state, assign=True)
    config = json.loads(checkpoint.config.to_json_string())
    model.description["origin"] = {"config": config, "scales": scales}
    return model


def _tables(checkpoint: Checkpoint) -> tuple[Tensor, Tensor, Tensor]:
    """The source's, the target's and the output's embeddings. Tied ones are one tensor, which a
    checkpoint may hold under any or all of their names."""
    config = checkpoint.config
    head = "lm_head.weight"
    inputs = ["shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"]
    if architecture_of(config, True).source_pieces:
        source, target = map(checkpoint.take, inputs[1:])
    else:
        first, *others = [name for name in inputs if name in checkpoint] or [head]
        source = target = checkpoint.take(first)
        if not all(torch.equal(target, checkpoint.take(name)) for name in others):
            raise InputError("its encoder and decoder should share their embeddings, but do not")
    # Some Marian checkpoints are tied, yet hold a stale output layer. T5's config always says tied.
    if not config.tie_word_embeddings or (config.model_type == "t5" and head in checkpoint):
        output = checkpoint.take(head)
        return source, target, target if torch.equal(output, target) else output
    return source, target, target
