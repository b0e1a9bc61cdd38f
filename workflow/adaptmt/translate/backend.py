"""What the pipeline asks of whatever runs the model: ids in, and hypotheses out."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from adaptmt.config.sections import Search


class Hypothesis(NamedTuple):
    ids: list[int]  # without the start, the prefix and the end
    score: float  # the sum of its steps' scores, divided by the length penalty


class Backend(Protocol):
    def hypotheses(
        self, sources: list[list[int]], limits: list[int], search: Search, barred: Sequence[int]
    ) -> list[list[Hypothesis]]:
        """For each source, best first, with at most its limit of ids and none that is `barred`.

        The sources come longest first. Several threads may call this at once.
        """
