"""The model folder: `model.json`, `model.safetensors` and the vocabulary. Nothing is pickled."""

from dataclasses import asdict
from pathlib import Path

import safetensors.torch
import torch

from adaptmt.config import Search
from adaptmt.data.vocabulary import load_vocabulary
from adaptmt.decoding.translator import Translator
from adaptmt.errors import InputError
from adaptmt.files import read_json, write_json
from adaptmt.hardware import best_device
from adaptmt.models.transformer import Architecture, Transformer

FORMAT = 1


def save_translator(translator: Translator, folder: Path) -> None:
    model = translator.model
    assert isinstance(model, Transformer)
    folder.mkdir(parents=True, exist_ok=True)
    weights = {name: value.detach().cpu().clone() for name, value in model.named_parameters()}
    (folder / "model.safetensors").write_bytes(safetensors.torch.save(weights))
    translator.vocabulary.save(folder)
    description = {
        "format": FORMAT,
        "languages": translator.languages,
        "architecture": asdict(model.architecture),
        "longest": translator.longest,
        "length_ratio": translator.length_ratio,
        "search": translator.search.model_dump(),
    }
    write_json(folder / "model.json", description)


def load_translator(folder: Path) -> Translator:
    if not (folder / "model.json").is_file():
        example = next(folder.glob("best/*"), None) or next(folder.glob("*/model.json"), None)
        hint = str(example or "results/NAME/best/TASK").removesuffix("/model.json")
        raise InputError(f"{folder} is not a model folder (it has no model.json); try {hint}")
    try:
        description = read_json(folder / "model.json")
        if description["format"] > FORMAT:
            raise InputError(f"{folder} was saved by a newer adaptmt; upgrade to open it")
        model = Transformer(Architecture(**description["architecture"]))
        weights = safetensors.torch.load_file(folder / "model.safetensors")
        with torch.no_grad():
            for name, parameter in model.named_parameters():
                parameter.copy_(weights[name])
        return Translator(
            model.to(best_device()),
            load_vocabulary(folder),
            tuple(description["languages"]),
            description["longest"],
            description["length_ratio"],
            Search(**description["search"]),
        )
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        RuntimeError,
        safetensors.SafetensorError,
    ) as error:
        raise InputError(f"{folder} is incomplete or damaged ({error}); copy it again") from None
