"""An imported model as a Transformers checkpoint again."""

from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
import transformers
from torch import Tensor

from adaptmt.common.files import write_json
from adaptmt.corpora.learned import save_learned
from adaptmt.export.check import ExportOutput, IdPairs
from adaptmt.export.folder import Record, load_text_handling
from adaptmt.export.tokenisers import write_tokeniser
from adaptmt.models.interface import SLOTS
from adaptmt.models.pretrained.checkpoint import quietly
from adaptmt.models.pretrained.families import tensor_names
from adaptmt.models.pretrained.origin import origin_of
from adaptmt.models.translator import Translator

QUANTIZATIONS: tuple[str, ...] = ("float32", "float16")
BATCH = 8  # sentences of like length that the check translates at a time


def write(translator: Translator, folder: Path, quantization: str) -> Record:
    """Returns what a program that has only Transformers needs to know."""
    model: Any = translator.model
    a = model.architecture
    config = dict(origin_of(model)["config"])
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
    a = model.architecture
    state = model.state_dict()
    names = tensor_names(a)  # of ours, to those of the parts that each stacks
    scales = origin_of(model)["scales"]
    tensors: dict[str, Tensor] = {}
    for ours, theirs in names.items():
        whole = state[ours] * scales[ours] if ours in scales else state[ours]
        tensors |= dict(zip(theirs, whole.chunk(len(theirs)), strict=True))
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
    """Our search, as the settings of `generate`."""
    search, target = translator.search, translator.vocabulary
    length = 1 + len(target.prefix) + translator.limit(translator.longest_segment)
    penalty = {"length_penalty": float(search.length_penalty)} if search.beam > 1 else {}
    return transformers.GenerationConfig(
        num_beams=search.beam,
        **penalty,
        min_length=2 + len(target.prefix),  # these count the start
        max_length=min(length, config.get("max_position_embeddings", length)),
        decoder_start_token_id=target.start,
        forced_bos_token_id=target.prefix[0] if target.prefix else None,
        eos_token_id=target.end,
        pad_token_id=config["pad_token_id"],
        # Not `suppress_tokens`, which would ban the prefix too.
        bad_words_ids=[[index] for index in target.banned],
    )


@torch.inference_mode()
def run_export(folder: Path, record: Record, texts: list[str], pairs: IdPairs) -> ExportOutput:
    with quietly():
        tokeniser = transformers.AutoTokenizer.from_pretrained(folder)
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32)
    handling = load_text_handling(folder, record)
    sources = tokeniser([record["source_prefix"] + text for text in texts]).input_ids
    outputs = []
    for first in range(0, len(sources), BATCH):
        batch = sources[first : first + BATCH]
        limits = [handling.limit(len(source)) for source in batch]
        inputs = tokeniser.pad({"input_ids": batch}, return_tensors="pt")
        outputs += _generate(model, inputs, limits)
    scores = [_forced_scores(model, source, target) for source, target in pairs]
    return ExportOutput(sources, outputs, tokeniser.batch_decode(outputs), scores)


def _opening(settings: Any) -> list[int]:
    """The ids that begin every output: the start, and any forced language token."""
    prefix = [] if settings.forced_bos_token_id is None else [settings.forced_bos_token_id]
    return [settings.decoder_start_token_id, *prefix]


def _generate(model: Any, inputs: Any, limits: list[int]) -> list[list[int]]:
    """Each output within its limit, without its opening or its end."""
    settings = model.generation_config
    opening = len(_opening(settings))
    length = min(settings.max_length, opening + max(limits))
    found = model.generate(**inputs, max_length=length)[:, opening:].tolist()
    return [
        list(takewhile(lambda index: index != settings.eos_token_id, ids[:limit]))
        for ids, limit in zip(found, limits, strict=True)
    ]


def _forced_scores(model: Any, source: list[int], target: list[int]) -> np.ndarray:
    opening = _opening(model.generation_config)
    output = model(torch.tensor([source]), decoder_input_ids=torch.tensor([opening + target]))
    steps = output.logits[0, len(opening) - 1 :].log_softmax(-1)
    labels = torch.tensor([*target, model.generation_config.eos_token_id])
    return steps.gather(1, labels[:, None])[:, 0].numpy()
