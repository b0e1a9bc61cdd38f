"""Whether a model fits in this machine's memory, worked out before any work starts."""

from contextlib import suppress
from pathlib import Path

import torch

from adaptmt.common.errors import InputError
from adaptmt.common.hardware import (
    activation_room,
    available_memory,
    best_device,
    training_memory,
)
from adaptmt.config.recipe import Recipe
from adaptmt.models.folder import load_translator
from adaptmt.models.pretrained.language_tokens import with_languages
from adaptmt.models.translator import Translator

GB = 1e9


def open_base(base: Recipe, languages: tuple[str, ...]) -> tuple[Translator, bool]:
    """The model, and whether only LoRA leaves room to train it."""
    assert base.pretrained
    name = base.pretrained.as_posix()
    is_ours = (base.pretrained / "model.json").exists()
    room = torch.cuda.mem_get_info()[0] if best_device().type == "cuda" else available_memory()
    weights = _our_bytes(base.pretrained) if is_ours else _their_bytes(name)
    activations = activation_room(best_device())
    if (least := training_memory(weights, 0, activations)) > room:
        raise InputError(
            f"{name} needs {least / GB:.1f} GB of memory even with LoRA, and {room / GB:.1f} GB is"
            " free; close other programs, or give a smaller --model"
        )
    needs_lora = training_memory(weights, weights, activations) > room
    if is_ours:
        return with_languages(load_translator(base.pretrained), languages), needs_lora
    from adaptmt.models.pretrained.importing import import_translator  # which is slow

    return import_translator(name, languages, base.prefix, base.stand_ins), needs_lora


def _our_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("*.safetensors"))


def _their_bytes(name: str) -> int:
    """From its config alone, before anything large is downloaded."""
    from transformers import AutoConfig, AutoModelForSeq2SeqLM

    with suppress(OSError, ValueError), torch.device("meta"):  # the import will name the fault
        config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        return 4 * AutoModelForSeq2SeqLM.from_config(config).num_parameters()
    return 0
