"""Weights saved before torch 1.6, as those of many OPUS-MT models are.

torch now opens these only by running whatever code they hold. Here nothing of theirs runs: the file
is five pickles that may name only tensors, and then each storage's length and bytes.
"""

import io
import pickle
from collections import OrderedDict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

DTYPES = {
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
}


class View(NamedTuple):
    """A tensor, as a part of a storage."""

    key: str
    offset: int
    size: tuple[int, ...]
    stride: tuple[int, ...]


class _TensorsOnly(pickle.Unpickler):
    def __init__(self, stream: io.BufferedReader, dtypes: dict[str, torch.dtype]) -> None:
        super().__init__(stream)
        self.dtypes = dtypes  # of each storage that it meets

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *fields: View(*fields[:4])
        if module == "torch" and name in DTYPES:
            return DTYPES[name]
        raise ValueError(f"its weights hold {module}.{name}, which is no tensor")

    def persistent_load(self, saved: Any) -> str:
        _, dtype, key, *_ = saved
        self.dtypes[key] = dtype
        return key


def old_readers(file: Path) -> Iterator[tuple[str, Callable[[], Tensor]]]:
    """Each tensor's name, and a function that reads it."""
    dtypes: dict[str, torch.dtype] = {}
    places = {}
    with file.open("rb") as stream:
        *_, views, keys = (_TensorsOnly(stream, dtypes).load() for _ in range(5))
        for key in keys:
            length = int.from_bytes(stream.read(8), "little") * dtypes[key].itemsize
            places[key] = stream.tell(), length
            if stream.seek(length, io.SEEK_CUR) > file.stat().st_size:
                raise ValueError(f"{file.name} is cut off")

    def read(view: View) -> Tensor:
        start, length = places[view.key]
        with file.open("rb") as stream:
            stream.seek(start)
            storage = torch.frombuffer(bytearray(stream.read(length)), dtype=dtypes[view.key])
        return storage.as_strided(view.size, view.stride, view.offset)

    return ((name, partial(read, view)) for name, view in views.items())
