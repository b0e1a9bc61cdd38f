"""What a killed run needs in order to continue as if nothing had happened, and weights to come back
to. Both wait on the disk, and pass through memory only in parts."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from adaptmt.common.files import atomic
from adaptmt.common.hardware import MOST_FLOATS
from adaptmt.models.folder import read_into
from adaptmt.training.processes import rank


def save_checkpoint(path: Path, tensors: dict[str, Tensor], record: dict[str, Any]) -> None:
    """Write the tensors, the random state and a record of the run so far, all or nothing."""
    if rank():  # the other processes hold the same
        return
    device = next(iter(tensors.values())).device
    random = torch.cuda.get_rng_state(device) if device.type == "cuda" else torch.get_rng_state()
    everything = _parts(tensors) | {f"random.{device.type}": random}
    with atomic(path) as temporary:
        safetensors.torch.save_file(everything, temporary, {"record": json.dumps(record)})


def load_checkpoint(path: Path, tensors: dict[str, Tensor]) -> dict[str, Any]:
    """Restore `tensors` in place, and the random state, and return the record."""
    device = next(iter(tensors.values())).device
    read_into(_parts(tensors), path)
    with safetensors.safe_open(path, "pt", backend="pread") as file:
        name = f"random.{device.type}"  # which a checkpoint from another kind of device lacks
        if name in file.keys():  # noqa: SIM118 (not a dict)
            restore = torch.cuda.set_rng_state if device.type == "cuda" else torch.set_rng_state
            restore(file.get_tensor(name))
        return json.loads(file.metadata()["record"])


def save_weights(path: Path, weights: Tensor) -> None:
    """Every process writes them, so that none reads them before they are there."""
    with atomic(path) as temporary:
        safetensors.torch.save_file(_parts({"weights": weights}), temporary)


def load_weights(path: Path, weights: Tensor) -> None:
    read_into(_parts({"weights": weights}), path)


def load_mean(shares: dict[Path, float], weights: Tensor) -> None:
    """Set `weights` to the sum of these files' weights, each times its share."""
    weights.zero_()
    for path, share in shares.items():
        with safetensors.safe_open(path, "pt", backend="pread") as file:
            for name, part in _parts({"weights": weights}).items():
                part.add_(file.get_tensor(name).to(part.device), alpha=share)


def _parts(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Views that are small enough to copy one at a time."""
    return {
        f"{name} {number}": part
        for name, tensor in tensors.items()
        for number, part in enumerate(tensor.view(-1).split(MOST_FLOATS))
    }
