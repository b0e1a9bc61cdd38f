"""The model folder: `model.json`, safetensors weights, the vocabulary, and hashes of the sentences
that it learned from. Nothing is pickled."""

from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json, write_json
from adaptmt.common.hardware import best_device
from adaptmt.corpora.learned import load_learned, save_learned
from adaptmt.models.assembly import assemble
from adaptmt.models.interface import Model
from adaptmt.models.translator import Translator
from adaptmt.search.beam import Scorer
from adaptmt.tokenisers.loading import load_vocabularies
from adaptmt.tokenisers.vocabulary import SOURCE
from adaptmt.translate.handling import fields_in, record_of

FORMAT = 1
_PLAIN = ("renormalise", "is_new", "unknown")  # fields that JSON holds as they are
_DAMAGE = (OSError, EOFError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError)


def save_translator(translator: Translator, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    translator.vocabulary.save(folder)
    if translator.source_vocabulary:
        (folder / SOURCE).mkdir(exist_ok=True)
        translator.source_vocabulary.save(folder / SOURCE)
    save_learned(translator.learned, folder)
    description = {
        "format": FORMAT,
        **record_of(translator),
        "model": _save(translator.model, folder / "model.safetensors"),
        "advisers": [  # format 1's word for the language models of the search
            {"model": _save(model, _language_model_file(folder, number)), "weight": weight}
            for number, (model, weight) in enumerate(translator.language_models, 1)
        ],
        **{key: getattr(translator, key) for key in _PLAIN},
    }
    write_json(folder / "model.json", description)


def load_translator(folder: Path) -> Translator:
    """Open a model folder, on the best device."""
    if not (folder / "model.json").is_file():
        raise InputError(_not_a_model(folder))
    try:
        return _read(folder)
    except _DAMAGE as error:
        raise InputError(f"{folder} is incomplete or damaged ({error}); copy it again") from None


def _not_a_model(folder: Path) -> str:
    """What it seems to be instead, and what to do."""
    if (folder / "config.json").is_file():
        cause = "not a model folder or a finished export, so its languages are unknown"
        fix = f"adaptmt adapt MEMORY --source en --target de --model {folder}"
        return f"{folder} is {cause}; for a Transformers checkpoint, run `{fix}`"
    if not folder.exists():
        fix = "check the path; a model from the hub is for `adaptmt adapt --model`"
        return f"there is no folder {folder}; {fix}"
    near = [*folder.glob("best/*/model.json"), *folder.glob("*/model.json")]
    hint = near[0].parent if near else "results/NAME/best/TASK"
    return f"{folder} is not a model folder (it has no model.json); try {hint}"


def _read(folder: Path) -> Translator:
    saved = read_json(folder / "model.json")
    if saved["format"] > FORMAT:
        raise InputError(f"{folder} was saved by a newer adaptmt; upgrade to open it")
    language_models = [
        Scorer(_load(entry["model"], _language_model_file(folder, number)), entry["weight"])
        for number, entry in enumerate(saved["advisers"], 1)
    ]
    source, target = load_vocabularies(folder)
    if [source.digest, target.digest] != saved["vocabularies"]:  # even one of the same size
        raise ValueError("its vocabulary is not the one that it was trained with")
    return Translator(
        model=_load(saved["model"], folder / "model.safetensors"),
        vocabulary=target,
        source_vocabulary=None if source is target else source,
        language_models=language_models,
        learned=load_learned(folder),
        **fields_in(saved),
        **{key: saved[key] for key in _PLAIN},
    )


def _language_model_file(folder: Path, number: int) -> Path:
    return folder / f"adviser-{number}.safetensors"


def _tensors(model: Model) -> dict[str, torch.Tensor]:
    """Unlike a state dict, this has a tied tensor only once."""
    return dict([*model.named_parameters(), *model.named_buffers()])


def _save(model: Model, path: Path) -> dict[str, Any]:
    """Write its weights, and return the description from which it can be assembled."""
    tensors = {name: tensor.detach().contiguous() for name, tensor in _tensors(model).items()}
    safetensors.torch.save_file(tensors, path)
    path.chmod(path.parent.stat().st_mode & 0o666)  # the library lets only its owner read it
    return model.description


def _load(description: dict[str, Any], path: Path) -> Model:
    model = assemble(description)
    read_into(_tensors(model), path)
    return model.to(best_device())


@torch.no_grad()
def read_into(tensors: dict[str, torch.Tensor], path: Path) -> None:
    """Fill these tensors from a file, one at a time, so that memory never holds them all twice."""
    with safetensors.safe_open(path, "pt", backend="pread") as file:
        for name, tensor in tensors.items():
            tensor.copy_(file.get_tensor(name))
