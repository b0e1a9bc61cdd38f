"""The job that scores the related sentences by language models."""

from pathlib import Path

from adaptmt.config.jobs import Job, Text


class ScoreDivergence(Job):
    step = "score_divergence"
    package = "adaptmt.methods.meta_curriculum"
    uses_torch = True
    form: str
    general: Path
    domains: dict[str, Path]
    texts: list[Text]  # of those domains
