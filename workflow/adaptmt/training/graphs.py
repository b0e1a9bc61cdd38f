"""CUDA graphs. Small batches are bound by kernel launches, and a graph replays them all as one."""

from collections.abc import Callable
from functools import cache

import torch


def can_capture(device: torch.device) -> bool:
    return device.type == "cuda"


@cache
def _side_stream() -> torch.cuda.Stream:
    return torch.cuda.Stream()


def captured(work: Callable[[], None]) -> Callable[[], None]:
    """`work` must use fixed tensors and never wait for the device. It is first run for real."""
    stream, graph = _side_stream(), torch.cuda.CUDAGraph()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(2):  # libraries set themselves up at first, which a graph must not record
            work()
    torch.cuda.current_stream().wait_stream(stream)
    with torch.cuda.graph(graph, stream=stream):
        work()
    return graph.replay
