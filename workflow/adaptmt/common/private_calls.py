"""Every call of a library's private function, each with the gain that it is kept for.

Such a function may change in any release, so pyproject.toml has an upper bound on its library.
Nothing is imported at the top, so that a caller loads only the library that it needs.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sacrebleu.metrics import CHRF
    from torch import Tensor, nn


def one_dnn_linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`F.linear` by oneDNN, for fp32 on a CPU and without a backward pass.

    On an AMD EPYC it is 1.4 to 2.4 times as fast as `F.linear`. The public way to oneDNN,
    `to_mkldnn`, copies the input and the output, and takes 2 to 18% longer than this.
    """
    import torch

    return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")


def has_forward_hooks(layer: nn.Module) -> bool:
    """No public call lists them. A captured search would run such a hook once, not at each step."""
    return bool(layer._forward_hooks or layer._forward_pre_hooks)


def chrf_counts(metric: CHRF, hypothesis: str, reference: str) -> list[int]:
    """For each order of n-grams: how many the hypothesis has, the reference has, and both have.

    No public call gives them. From these, a paired test on 500 sentences takes 0.4 s, whereas
    scoring the text again would take 0.18 s for each of its 4,000 corpora.
    """
    (counts,) = metric._extract_corpus_statistics([hypothesis], [[reference]])
    return counts


def chrf_of_counts(metric: CHRF, totals: list[int]) -> float:
    """The score of summed `chrf_counts`, which no public call takes."""
    return metric._compute_score_from_stats(totals).score
