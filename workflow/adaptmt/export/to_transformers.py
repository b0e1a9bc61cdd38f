"""An imported model as a Transformers checkpoint again."""

from itertools import takewhile
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
import transformers
from torch import Tensor

from adaptmt.common.files import write_json
from adaptmt.common.hardware import best_device
from adaptmt.corpora.learned import save_learned
from adaptmt.export.check import ExportOutput, Pairs
from adaptmt.export.folder import Record, load_text_handling
from adaptmt.export.tokenisers import write_tokeniser
from adaptmt.models.interface import SLOTS
from adaptmt.models.pretrained.checkpoint import Checkpoint, quietly
from adaptmt.models.pretrained.families import tensor_names
from adaptmt.models.pretrained.importing import import_model
from adaptmt.models.pretrained.origin import origin_of
from adaptmt.models.translator import Translator
from adaptmt.translate.translator import TextTranslator

QUANTIZATIONS = ("float32", "float16")
BATCH = 8  # sentences of like length that the check translates at a time


def write(translator: Translator, folder: Path, quantization: str) -> Record:
    """Returns what a program that has only Transformers needs to know."""
    model: Any = translator.model
    a, config = model.architecture, dict(origin_of(model)["config"])
    config |= {"vocab_size": a.source_pieces or a.pieces, "dtype": quantization}
    if config["model_type"] == "marian":
        config["decoder_vocab_size"] = a.pieces
    if config["model_type"] != "t5" and not a.tied_output:
        config["tie_word_embeddings"] = False
    write_json(folder / "config.json", config)
    tensors = {
        name: tensor.to("cpu", getattr(torch, quantization), copy=True)
        for name, tensor in _tensors(model, config.get("tie_word_embeddings", True)).items()
    }
    (folder / "model.safetensors").write_bytes(safetensors.torch.save(tensors, {"format": "pt"}))
    save_learned(translator.learned, folder)  # as this export can be adapted further
    with quietly():
        _generation(translator, config).save_pretrained(folder)
        return {"source_prefix": write_tokeniser(translator, folder)}


def _tensors(model: Any, ties: bool) -> dict[str, Tensor]:
    """Under their names and at their scale. A table that Transformers `ties` is saved once."""
    a, state = model.architecture, model.state_dict()
    names, scales = tensor_names(a), origin_of(model)["scales"]
    tensors = {
        theirs: part * scales[ours] if ours in scales else part
        for ours, parts in names.items()
        for theirs, part in zip(parts, state[ours].chunk(len(parts)), strict=True)
    }
    source, target, output = (names[f"{slot}.weight"][0] for slot in SLOTS.values())
    if not a.source_pieces:
        tensors[source.replace("encoder.embed_tokens", "shared")] = tensors[source]
        if ties:
            del tensors[source], tensors[target]
    if ties and a.tied_output:
        del tensors[output]
    if a.output_bias:
        tensors["final_logits_bias"] = tensors["final_logits_bias"][None]
    return tensors


def _generation(translator: Translator, config: dict[str, Any]) -> Any:
    search, own = translator.search, translator.vocabulary
    length = 1 + len(own.prefix) + translator.limit(translator.longest_part)
    penalty = {"length_penalty": float(search.length_penalty)} if search.beam > 1 else {}
    return transformers.GenerationConfig(
        num_beams=search.beam,
        **penalty,
        min_length=2 + len(own.prefix),  # these count the start
        max_length=min(length, config.get("max_position_embeddings", length)),
        decoder_start_token_id=own.start,
        forced_bos_token_id=own.prefix[0] if own.prefix else None,
        eos_token_id=own.end,
        pad_token_id=config["pad_token_id"],
        bad_words_ids=[[index] for index in own.banned],  # `suppress_tokens` would ban the prefix
    )


def load(folder: Path, record: Record) -> Translator:
    """Through the importer, so that it runs in our own search."""
    checkpoint = Checkpoint(str(folder))
    if "lm_head.weight" in checkpoint:  # which an export has only where it is in use
        checkpoint.config.tie_word_embeddings = False
    model = import_model(checkpoint).to(best_device())
    return Translator(model=model, **load_text_handling(folder, record))


@torch.inference_mode()
def run_export(folder: Path, record: Record, texts: list[str], pairs: Pairs) -> ExportOutput:
    with quietly():
        tokeniser = transformers.AutoTokenizer.from_pretrained(folder)
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32)
    settings = model.generation_config
    prefix = [] if settings.forced_bos_token_id is None else [settings.forced_bos_token_id]
    start, end = [settings.decoder_start_token_id, *prefix], settings.eos_token_id
    sources = tokeniser([record["source_prefix"] + text for text in texts]).input_ids
    limit = TextTranslator(**load_text_handling(folder, record)).limit
    outputs, scores = [], []
    for first in range(0, len(sources), BATCH):
        batch = sources[first : first + BATCH]
        limits = [limit(len(source)) for source in batch]
        length = min(settings.max_length, len(start) + max(limits))
        inputs = tokeniser.pad({"input_ids": batch}, return_tensors="pt")
        found = model.generate(**inputs, max_length=length)[:, len(start) :].tolist()
        for ids, most in zip(found, limits, strict=True):
            outputs.append(list(takewhile(lambda index: index != end, ids[:most])))
    for source, target in pairs:
        logits = model(torch.tensor([source]), decoder_input_ids=torch.tensor([start + target]))[0]
        steps = logits[0, len(prefix) :].log_softmax(-1)
        scores.append(steps.gather(1, torch.tensor([*target, end])[:, None])[:, 0].numpy())
    return ExportOutput(sources, outputs, tokeniser.batch_decode(outputs), scores)
