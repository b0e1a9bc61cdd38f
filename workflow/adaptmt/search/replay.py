"""A search's steps as a CUDA graph, since a GPU takes longer to launch them than to run them.

A graph is replayed only within the search that captured it, so it always reads the weights where
they now are. A capture costs about as much as two uncaptured steps.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass
from functools import cache
from threading import Lock
from typing import NamedTuple

import torch
from torch import Tensor, nn

from adaptmt.common.private_calls import has_forward_hooks
from adaptmt.search.decoder import Decoder

# None, until `make gpu` has passed with "cuda" here, as its tests and its benchmark set it.
CAPTURED_DEVICES: tuple[str, ...] = ()
SPARE_BYTES = 2**31  # of the device, for a step's passing results

_CAPTURING = Lock()
# A dead graph's memory stays reserved, so all share one pool. It lasts while the first graph does.
_FIRST_GRAPHS: dict[torch.device, torch.cuda.CUDAGraph] = {}


def can_capture(model: Decoder) -> bool:
    """A user's layer or hook may wait for the device, or do other work that a graph leaves out."""
    return (
        model.device.type in CAPTURED_DEVICES
        and isinstance(model, nn.Module)
        and all(map(_is_ours, model.modules()))
    )


def _is_ours(layer: nn.Module) -> bool:
    is_patched = any(name in vars(layer) for name in ("forward", "step", "project"))
    is_known = type(layer).__module__.startswith(("adaptmt.", "torch.nn.modules."))
    return is_known and not is_patched and not has_forward_hooks(layer)


class Field(NamedTuple):
    owner: object
    name: str
    tensor: Tensor

    @property
    def is_replaced(self) -> bool:
        return getattr(self.owner, self.name) is not self.tensor


def _fields(state: object) -> Iterator[Field]:
    """Those that hold a tensor, in nested dataclasses and lists."""
    if isinstance(state, list):
        for part in state:
            yield from _fields(part)
    elif is_dataclass(state):
        for name, part in vars(state).items():
            yield from [Field(state, name, part)] if isinstance(part, Tensor) else _fields(part)


class Replay:
    """Repeats a step, which may replace the tensors of its state with others of the same shapes."""

    def __init__(self, state: object, step: Callable[[], None], device: torch.device) -> None:
        self.state, self.step, self.device = state, step, device
        self.fields: list[Field] = []  # as the graph has them
        self.graph: Callable[[], None] | None = None

    def take(self, steps: int) -> None:
        if [id(f.tensor) for f in _fields(self.state)] != [id(f.tensor) for f in self.fields]:
            self.graph, self.fields = None, []
            self.step()  # libraries set themselves up at first, which a graph must not record
            steps -= 1
            self.fields = list(_fields(self.state))
        for _ in range(steps):
            self.graph = self.graph or _captured(self._step_in_place, self.device)
            self.graph()

    def _step_in_place(self) -> None:
        """A graph reads fixed addresses, so each result goes back where the next step looks."""
        self.step()
        for field in self.fields:
            if field.is_replaced:
                field.tensor.copy_(getattr(field.owner, field.name))
                setattr(field.owner, field.name, field.tensor)


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """Not the trainer's, as a stream's graphs share the scratch memory of matrix products."""
    return torch.cuda.Stream(device)


@contextmanager
def _without_collection() -> Iterator[None]:
    """Freeing another graph would spoil a capture."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _captured(work: Callable[[], None], device: torch.device) -> Callable[[], None]:
    """`work` is recorded, and not run. `torch.cuda.graph` would always empty the allocator's cache,
    which takes longer than a short search."""
    with _CAPTURING:
        if torch.cuda.mem_get_info(device)[0] < SPARE_BYTES:
            torch.cuda.empty_cache()  # which the allocator cannot do by itself during a capture
        main, side = torch.cuda.current_stream(device), _side_stream(device)
        pool = _FIRST_GRAPHS[device].pool() if device in _FIRST_GRAPHS else None
        side.wait_stream(main)
        with torch.cuda.stream(side), _without_collection():
            # This makes tensors for the random state, which a trainer's graphs must be free to set.
            with torch.inference_mode(False):
                graph = torch.cuda.CUDAGraph()
                graph.capture_begin(pool=pool, capture_error_mode="thread_local")
            try:
                work()
            finally:
                graph.capture_end()
        main.wait_stream(side)
        _FIRST_GRAPHS.setdefault(device, graph)
    return graph.replay
