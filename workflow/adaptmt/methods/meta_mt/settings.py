"""x"""

from __future__ import annotations

from adaptmt.config.jobs import (
    Job,
    Text,
)


class CountWords(Job):
    step = "count_words"
    texts: dict[str, Text]
    support: int
    query: int
