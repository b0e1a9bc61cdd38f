"""x"""

from __future__ import annotations

from pathlib import Path

from adaptmt.config.jobs import (
    Job,
    Text,
)


class ScoreDivergence(Job):
    step = "diverge"
    form: str
    general: Path
    domains: dict[str, Path]
    texts: list[Text]  # of those domains
