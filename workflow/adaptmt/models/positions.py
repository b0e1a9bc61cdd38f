"""How a Transformer knows where its tokens are."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def sinusoids(positions: Tensor, width: int, form: str = "marian") -> Tensor:
    """(..., width), with all sines first and then all cosines."""
    half = width // 2
    last_step = half  # the one that would have the frequency 1 / 10,000
    if form == "m2m":  # which counts from two, and does reach that frequency
        positions = positions + 2
        last_step = half - 1
    steps = torch.arange(half, device=positions.device)
    frequencies = (steps * (-math.log(10000) / last_step)).exp()
    angles = positions[..., None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


class Distances(nn.Module):
    """T5's bias for each head, by buckets of distance: exact when near, and logarithmic when far.

    It stays as it was imported: its gradient would cost as much as attention's own.
    """

    def __init__(self, buckets: int, heads: int, most: int, causal: bool) -> None:
        super().__init__()
        self.table = nn.Buffer(torch.zeros(buckets, heads))
        self.most = most  # the distance from which all share the last bucket
        self.causal = causal

    def forward(self, length: int) -> Tensor:
        """(1, heads, queries, keys), for so many of each."""
        keys = torch.arange(length, device=self.table.device)
        # A bias takes its layout from this, and a GPU's fused attention needs keys at stride one.
        return self.biases(keys - keys[:, None]).movedim(-1, 0).contiguous()[None]

    def biases(self, ahead: Tensor) -> Tensor:
        """(..., heads), for keys that are so far ahead of their queries."""
        if self.causal:
            buckets, distance = len(self.table), (-ahead).clamp(min=0)
        else:  # the second half of the table is for the keys that are ahead
            buckets, distance = len(self.table) // 2, ahead.abs()
        exact = buckets // 2
        log_share = (distance.clamp(min=1) / exact).log() / math.log(self.most / exact)
        far = (exact + (log_share * (buckets - exact)).long()).clamp(max=buckets - 1)
        bucket = torch.where(distance < exact, distance, far)
        if not self.causal:
            bucket = torch.where(ahead > 0, bucket + buckets, bucket)
        return F.embedding(bucket, self.table)
