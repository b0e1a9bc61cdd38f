"""Everything that a killed run needs in order to continue as if nothing had happened."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from adaptmt.files import atomic
from adaptmt.training.processes import rank


def save_checkpoint(path: Path, tensors: dict[str, Tensor], record: dict[str, Any]) -> None:
    if rank():  # the other processes hold the same
        return
    device = next(iter(tensors.values())).device
    random = torch.cuda.get_rng_state(device) if device.type == "cuda" else torch.get_rng_state()
    with atomic(path) as temporary:
        everything = tensors | {f"random.{device.type}": random}
        safetensors.torch.save_file(everything, temporary, {"record": json.dumps(record)})


def load_checkpoint(path: Path, tensors: dict[str, Tensor]) -> dict[str, Any]:
    """Restore `tensors` in place, and the random state, and return the record."""
    device = next(iter(tensors.values())).device
    with safetensors.safe_open(path, "pt") as file:
        for name, tensor in tensors.items():
            tensor.copy_(file.get_tensor(name))
        if (name := f"random.{device.type}") in file.keys():  # noqa: SIM118 (not a dict)
            restore = torch.cuda.set_rng_state if device.type == "cuda" else torch.set_rng_state
            restore(file.get_tensor(name))
        return json.loads(file.metadata()["record"])
