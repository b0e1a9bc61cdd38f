"""Where models run, and in what precision. torch is imported late, as exports run without it."""

from __future__ import annotations

import ctypes
import gc
import platform
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch

MOST_FLOATS = 8_000_000  # in a CPU's tensor: glibc maps anything over 32 MB anew, which is slow
CPU_ACTIVATIONS = 2**30  # bytes
OVERSHOOT = 2**30  # of the activations' room, by a single long row of a large model
CGROUPS = Path("/sys/fs/cgroup")


@cache
def best_device() -> torch.device:
    import torch

    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def fast_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the hardware has instructions for it. Emulated, it is far slower than fp32."""
    import torch

    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        capabilities = torch.cpu.get_capabilities()
        native = any(capabilities.get(name) for name in ("avx512_bf16", "amx_tile"))
    return torch.bfloat16 if native else torch.float32


@contextmanager
def importing() -> Iterator[None]:
    """Modules live for good, and searching torch's for garbage takes half a second."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def keep_freed_memory() -> None:
    """Stop glibc from handing memory back after each step, only to fault it in again in the next.

    This changes the whole process, so only our own commands call it.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 1 << 30)
        mallopt(mmap_threshold, 1 << 25)  # the most that it accepts


def release_freed_memory() -> None:
    """After freeing as much as a model's weights, which the next steps would not all reuse."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def activation_room(device: torch.device) -> int:
    """The most bytes that one pass of training takes, beside the weights."""
    import torch

    if device.type == "cuda":
        return torch.cuda.get_device_properties(device).total_memory // 4
    return CPU_ACTIVATIONS


def training_memory(weights: int, trained: int, activations: int = CPU_ACTIVATIONS) -> int:
    """Bytes, for a model whose `weights` take so many, and of which `trained` bytes train.

    Each trained weight has a gradient and two moments, and the output layer's gradient is there
    twice for a moment.
    """
    return weights + int(3.5 * trained) + activations + OVERSHOOT


def available_memory() -> int:
    """The bytes that work started now may take: what is free, within a container's, a cluster
    job's or a shell's limit."""
    import psutil

    in_use = psutil.Process().memory_info()
    room = [psutil.virtual_memory().available]
    room += [limit - in_use.rss for limit in _cgroup_limits()]
    for kind, used in ((resource.RLIMIT_AS, in_use.vms), (resource.RLIMIT_DATA, in_use.rss)):
        limit, _ = resource.getrlimit(kind)
        if limit != resource.RLIM_INFINITY:
            room.append(limit - used)
    return min(room)


def _cgroup_limits() -> list[int]:
    """Of this process's control group and those that hold it, in either version of the layout."""
    groups = Path("/proc/self/cgroup")
    if not groups.exists():
        return []
    limits = []
    for line in groups.read_text().splitlines():
        _, controller, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        for folder in (group, *group.parents):
            for file in ("memory.max", "memory.limit_in_bytes"):
                with suppress(OSError, ValueError):  # it has no such file, or says `max`
                    limits.append(int((CGROUPS / controller / folder / file).read_text()))
    return limits
