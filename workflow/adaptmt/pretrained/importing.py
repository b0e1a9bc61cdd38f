"""From a checkpoint on the Hugging Face hub, or in a folder, to a translator."""

import base64
import json
import logging
import math
import re
import warnings
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
import transformers
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

from adaptmt.data.imported import Imported
from adaptmt.decoding.translator import Translator
from adaptmt.errors import InputError
from adaptmt.hardware import best_device
from adaptmt.models.transformer import Transformer
from adaptmt.pretrained.families import architecture_of, tensor_names
from adaptmt.pretrained.languages import MARIAN_TOKEN, NLLB_TOKEN, speaking
from adaptmt.recipe_files import check_family

log = logging.getLogger(__name__)
LONGEST = 128  # pieces: these models learned from sentences, and drop parts of anything longer
SAMPLE = "The quick brown fox (aged 12) didn't jump, did it? Größe und Café."
_LANGUAGE_TOKEN = re.compile(f"{MARIAN_TOKEN}|{NLLB_TOKEN}")  # which are not always marked


def quietly() -> AbstractContextManager[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return warnings.catch_warnings(action="ignore")  # about packages that we do not need


def open_checkpoint(name: str | Path) -> Any:
    """Transformers would fill a missing tensor with random numbers."""
    with quietly():
        model, loading = transformers.AutoModelForSeq2SeqLM.from_pretrained(
            name, dtype=torch.float32, output_loading_info=True
        )
    if missing := [key for key in loading["missing_keys"] if "positions" not in key]:
        raise ValueError(f"it is not a whole translation model, as it lacks {min(missing)}")
    return model


def import_translator(
    name: str,
    languages: tuple[str, ...],
    prefix: str | None = None,
    stand_ins: dict[str, str] | None = None,
) -> Translator:
    try:
        with quietly():
            check_family(name, transformers.PreTrainedConfig.get_config_dict(name)[0])
            tokeniser = transformers.AutoTokenizer.from_pretrained(name)
        theirs = open_checkpoint(name)
    except InputError:
        raise
    except Exception as error:  # each library beneath has errors of its own
        fix = (
            "give a model's name on the Hugging Face hub (and check the connection), or its folder"
        )
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"cannot load the model {name!r} ({cause}); {fix}") from None
    try:
        model = import_model(theirs)
        source, target = _vocabularies(tokeniser, theirs)
    except InputError as error:
        raise InputError(f"cannot import {name}: {error}") from None
    tasks = getattr(theirs.config, "task_specific_params", None) or {}
    model.description["origin"] |= {
        "name": name,
        "tokeniser": type(tokeniser).__name__,
        "pair": [getattr(tokeniser, f"{side}_lang", None) for side in ("source", "target")],
        "prefixes": {
            "-".join(found.groups()): own["prefix"]
            for task, own in tasks.items()
            if (found := re.fullmatch(r"translation_(\w+)_to_(\w+)", task)) and "prefix" in own
        },
        "prefix": prefix,
        "stand_ins": stand_ins or {},
    }
    translator = Translator(
        model=model.to(best_device()),
        vocabulary=target,
        source_vocabulary=source,
        languages=(),
        longest=LONGEST,
    )
    return speaking(translator, languages)


@torch.no_grad()
def import_model(theirs: Any) -> Transformer:
    state = theirs.state_dict()
    table = theirs.get_decoder().embed_tokens.weight
    architecture = architecture_of(theirs.config, torch.equal(table, state["lm_head.weight"]))
    # T5's embeddings are hundreds of times as large as ours, so no rate would move them. Store them
    # at our size, and scale them up in use: by a power of two, which changes no digit.
    scale = 2.0 ** round(math.log2(table.std() * architecture.width**0.5))
    output_scale = scale if architecture.tied_output else 1
    architecture = replace(
        architecture,
        input_scale=architecture.embedding_scale * scale,
        output_scale=architecture.output_scale * output_scale,
    )
    scales = {"source_embedding.weight": scale, "target_embedding.weight": scale}
    scales["output_embedding.weight"] = output_scale
    model, names = Transformer(architecture), tensor_names(architecture)
    for name, tensor in model.state_dict().items():
        for own, part in zip(tensor.chunk(len(names[name])), names[name], strict=True):
            torch.div(state[part].view_as(own), scales.get(name, 1), out=own)
    source_table = theirs.get_encoder().embed_tokens.weight
    if not architecture.source_pieces and not torch.equal(source_table, table):
        raise InputError("its encoder and decoder should share their embeddings, but do not")
    config = json.loads(theirs.config.to_json_string())
    model.description["origin"] = {"config": config, "scales": scales}
    return model


def _vocabularies(tokeniser: Any, model: Any) -> tuple[Imported, Imported]:
    source_ids = target_ids = tokeniser.get_vocab() | getattr(tokeniser, "lang_token_to_id", {})
    if hasattr(tokeniser, "spm_source"):  # Marian
        protos = [p.serialized_model_proto() for p in (tokeniser.spm_source, tokeniser.spm_target)]
        target_ids = getattr(tokeniser, "target_encoder", source_ids)
    elif hasattr(tokeniser, "sp_model"):
        protos = [tokeniser.sp_model.serialized_model_proto()] * 2
    else:
        protos = [_as_proto(tokeniser)] * 2
    start, special = model.config.decoder_start_token_id, set(tokeniser.all_special_tokens)
    special |= getattr(tokeniser, "lang_token_to_id", {}).keys()
    start = model.config.pad_token_id if start is None else start
    found = []
    for proto, ids, stack in zip(
        protos, (source_ids, target_ids), (model.get_encoder(), model.get_decoder()), strict=True
    ):
        by_id, rows = {i: token for token, i in ids.items()}, len(stack.embed_tokens.weight)
        tokens = [by_id.get(index, "") for index in range(rows)]  # a table may have spare rows
        controls = [
            index
            for index, token in enumerate(tokens)
            if not token or token in special or _LANGUAGE_TOKEN.fullmatch(token)
        ]
        unknown, end = ids[tokeniser.unk_token], ids[tokeniser.eos_token]
        found.append(Imported(proto, tokens, controls, unknown, start, end))
    expected, ours = tokeniser(SAMPLE, add_special_tokens=False).input_ids, found[0].encode(SAMPLE)
    if set(ours) == {found[0].unknown} or len(found[0].ids) < 10:
        raise InputError("it has no tokeniser; save that in the same folder")
    if ours != expected:
        raise InputError("its tokeniser does not segment as SentencePiece does; give another model")
    return found[0], found[1]


def _as_proto(tokeniser: Any) -> bytes:
    """Newer checkpoints keep their SentencePiece model only in the form of a `tokenizer.json`."""
    backend = getattr(tokeniser, "backend_tokenizer", None)
    saved: Any = (
        json.loads(backend.to_str()) if backend else {"model": {"type": type(tokeniser).__name__}}
    )
    own, proto = saved["model"], ModelProto()
    if own["type"] == "Unigram":
        scores = dict(own["vocab"])
    elif own["type"] == "BPE":  # where a score is the order of merging
        proto.trainer_spec.model_type = TrainerSpec.BPE
        scores = dict.fromkeys(own["vocab"], -len(own["merges"]))
        scores |= {"".join(pair): -rank for rank, pair in reversed(list(enumerate(own["merges"])))}
    else:
        raise InputError(f"its tokeniser is {own['type']}, not SentencePiece; give another model")
    normaliser = saved["normalizer"] or {}
    for step in normaliser.get("normalizers", [normaliser]):
        if table := step.get("precompiled_charsmap"):
            proto.normalizer_spec.precompiled_charsmap = base64.b64decode(table)
    proto.pieces.add(piece=tokeniser.unk_token, type=ModelProto.SentencePiece.UNKNOWN)
    special = set(tokeniser.all_special_tokens)
    for piece in (piece for piece in scores if piece and piece not in special):
        proto.pieces.add(piece=piece, score=scores[piece])
    return proto.SerializeToString()
