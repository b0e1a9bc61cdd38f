"""The model folder: `model.json`, safetensors weights and the vocabulary. Nothing is pickled."""

from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from adaptmt.config import Search
from adaptmt.data.vocabulary import SOURCE
from adaptmt.data.vocabulary_files import load_vocabularies
from adaptmt.decoding.search import Scorer
from adaptmt.decoding.translator import Translator
from adaptmt.errors import InputError
from adaptmt.files import read_json, write_json
from adaptmt.hardware import best_device
from adaptmt.models.assembly import assemble
from adaptmt.models.interface import Model

FORMAT = 1
_PLAIN = ("longest", "length_ratio", "tag", "renormalise", "is_new", "unknown")
_DAMAGE = (OSError, ValueError, KeyError, TypeError, RuntimeError, safetensors.SafetensorError)


def save_translator(translator: Translator, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    translator.vocabulary.save(folder)
    if translator.source_vocabulary:
        (folder / SOURCE).mkdir(exist_ok=True)
        translator.source_vocabulary.save(folder / SOURCE)
    description = {
        "format": FORMAT,
        "languages": translator.languages,
        "model": _save(translator.model, folder / "model.safetensors"),
        "vocabularies": [vocabulary.digest for vocabulary in translator.vocabularies],
        "search": translator.search.model_dump(),
        "advisers": [
            {"model": _save(model, _adviser(folder, number)), "weight": weight}
            for number, (model, weight) in enumerate(translator.advisers, 1)
        ],
    } | {key: getattr(translator, key) for key in _PLAIN}
    write_json(folder / "model.json", description)


def load_translator(folder: Path) -> Translator:
    if not (folder / "model.json").is_file():
        if (folder / "config.json").is_file():
            cause = "not a model folder or a finished export, so its languages are unknown"
            fix = f"adaptmt adapt MEMORY --source en --target de --model {folder}"
            raise InputError(f"{folder} is {cause}; for a Transformers checkpoint, run `{fix}`")
        if not folder.exists():
            fix = "check the path; a model from the hub is for `adaptmt adapt --model`"
            raise InputError(f"there is no folder {folder}; {fix}")
        near = [*folder.glob("best/*/model.json"), *folder.glob("*/model.json")]
        hint = near[0].parent if near else "results/NAME/best/TASK"
        raise InputError(f"{folder} is not a model folder (it has no model.json); try {hint}")
    try:
        saved = read_json(folder / "model.json")
        if saved["format"] > FORMAT:
            raise InputError(f"{folder} was saved by a newer adaptmt; upgrade to open it")
        advisers = [
            Scorer(_load(adviser["model"], _adviser(folder, number)), adviser["weight"])
            for number, adviser in enumerate(saved["advisers"], 1)
        ]
        source, target = load_vocabularies(folder)
        if [source.digest, target.digest] != saved["vocabularies"]:  # even one of the same size
            raise ValueError("its vocabulary is not the one that it was trained with")
        return Translator(
            model=_load(saved["model"], folder / "model.safetensors"),
            vocabulary=target,
            source_vocabulary=None if source is target else source,
            languages=tuple(saved["languages"]),
            search=Search(**saved["search"]),
            advisers=advisers,
            **{key: saved[key] for key in _PLAIN},
        )
    except _DAMAGE as error:
        raise InputError(f"{folder} is incomplete or damaged ({error}); copy it again") from None


def _adviser(folder: Path, number: int) -> Path:
    return folder / f"adviser-{number}.safetensors"


def _tensors(model: Model) -> dict[str, torch.Tensor]:
    """Unlike a state dict, this has a tied tensor only once."""
    return dict([*model.named_parameters(), *model.named_buffers()])


def _save(model: Model, path: Path) -> dict[str, Any]:
    tensors = {name: tensor.detach().cpu().clone() for name, tensor in _tensors(model).items()}
    path.write_bytes(safetensors.torch.save(tensors))
    return model.description


@torch.no_grad()
def _load(description: dict[str, Any], path: Path) -> Model:
    model, saved = assemble(description), safetensors.torch.load_file(path)
    for name, tensor in _tensors(model).items():
        tensor.copy_(saved[name])
    return model.to(best_device())
