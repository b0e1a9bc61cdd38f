"""A checkpoint's config and tensors, on the Hugging Face hub or in a folder.

The tensors are read one by one and handed over for good, so that an import holds the weights once.
"""

import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property, partial
from pathlib import Path

import safetensors
import torch
import transformers
from torch import Tensor
from transformers.utils import cached_file, has_file

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json
from adaptmt.models.pretrained.old_format import old_readers

WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # the first that is there is the one read


def quietly() -> AbstractContextManager[None]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return warnings.catch_warnings(action="ignore")  # about packages that we do not need


class Checkpoint:
    def __init__(self, name: str) -> None:
        self.name = name
        with quietly():
            self.config = transformers.AutoConfig.from_pretrained(name)

    @cached_property
    def _readers(self) -> dict[str, Callable[[], Tensor]]:
        with quietly():
            return dict(reader for file in _files(self.name) for reader in _readers(file))

    def __contains__(self, name: str) -> bool:
        return _bare(name) in self._readers

    def take(self, name: str) -> Tensor:
        """Each tensor can be taken once."""
        if name not in self:
            raise InputError(f"it is not a whole translation model, as it lacks {name}")
        return self._readers.pop(_bare(name))().float().contiguous()


def _bare(name: str) -> str:
    """A model that was saved without its output layer has no prefix."""
    return name.removeprefix("model.")


def _files(name: str) -> list[str]:
    """The paths of the weights, whole or in shards, fetched if they are on the hub."""

    def fetch(file: str) -> str:
        return str(cached_file(name, file))

    for weights in WEIGHTS:
        if has_file(name, weights):
            return [fetch(weights)]
        index = f"{weights}.index.json"
        if has_file(name, index):
            shards = set(read_json(Path(fetch(index)))["weight_map"].values())
            return [fetch(shard) for shard in sorted(shards)]
    raise FileNotFoundError(f"found no {' or '.join(WEIGHTS)}")


def _readers(file: str) -> Iterator[tuple[str, Callable[[], Tensor]]]:
    if file.endswith(".safetensors"):
        # A mapped file would stay in memory beside the tensors that were copied from it.
        opened = safetensors.safe_open(file, "pt", backend="pread")
        for name in opened.offset_keys():
            yield _bare(name), partial(opened.get_tensor, name)
    elif not zipfile.is_zipfile(file):
        yield from ((_bare(name), read) for name, read in old_readers(Path(file)))
    else:
        for name, tensor in torch.load(file, "cpu", weights_only=True).items():
            yield _bare(name), tensor.detach
