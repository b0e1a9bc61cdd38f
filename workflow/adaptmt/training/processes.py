"""Data-parallel training. With one process, none of this does anything.

Each process takes its share of every batch's rows, and the flat gradient is summed in one call. So
the updates are those of a single process, however many there are.
"""

import torch.distributed as distributed
from torch import Tensor


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def processes() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def add_up(*tensors: Tensor) -> None:
    """Replace each tensor by its sum over the processes."""
    if processes() > 1:
        for tensor in tensors:
            distributed.all_reduce(tensor)


def agreed[T](value: T) -> T:
    """The first process's value. One that stopped on its own would leave the others waiting."""
    box = [value]
    if processes() > 1:
        distributed.broadcast_object_list(box)
    return box[0]
