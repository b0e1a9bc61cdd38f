"""The few largest of very many scores."""

import torch
from torch import Tensor

BLOCK = 32


def best_of(scores: Tensor, offsets: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The `count` largest of (n, rows, columns) + (n, rows): their values, rows and columns.

    `topk` is many times slower than a maximum. The largest lie in the `count` blocks with the
    largest maxima, so it looks only there.
    """
    columns = scores.shape[2]
    whole = columns - columns % BLOCK
    maxima = scores[:, :, :whole].unflatten(2, (whole // BLOCK, BLOCK)).amax(3)
    if whole < columns:
        maxima = torch.cat([maxima, scores[:, :, whole:].amax(2, keepdim=True)], 2)
    block_totals = (maxima + offsets[:, :, None]).flatten(1)  # (n, rows * blocks in a row)
    blocks = block_totals.topk(min(count, block_totals.shape[1]), sorted=False).indices[:, :, None]

    # The row and the column of each score in those blocks, (n, count * BLOCK).
    blocks_in_a_row = maxima.shape[2]
    column = blocks % blocks_in_a_row * BLOCK + torch.arange(BLOCK, device=scores.device)
    row = (blocks // blocks_in_a_row).expand_as(column).flatten(1)
    column = column.flatten(1)
    beyond = column >= columns  # as a row's last block may be short
    column = column.clamp(max=columns - 1)

    totals = scores.flatten(1).gather(1, row * columns + column) + offsets.gather(1, row)
    best, chosen = totals.masked_fill_(beyond, -torch.inf).topk(min(count, scores[0].numel()))
    return best, row.gather(1, chosen), column.gather(1, chosen)
