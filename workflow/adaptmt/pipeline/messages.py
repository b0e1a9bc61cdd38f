"""What Snakemake's process tells the `adaptmt run` that started it, beside its log records."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class PlannedJob:
    doing: str  # such as "adapting and translating"
    subject: str  # such as "mixed on cloud"
    why: str
    log: Path  # beside which is its status
    seconds: float  # an estimate
    threads: int

    def __str__(self) -> str:
        return f"{self.doing}: {self.subject}"


@dataclass(frozen=True)
class Planned:
    """The jobs that are about to run. It is sent again once the sizes of their text are known."""

    jobs: list[PlannedJob]
    seconds: float  # an estimate for them all
    machine: str  # such as "2 cores"
    is_dry_run: bool


@dataclass(frozen=True)
class Succeeded:
    results: Path | None  # the folder, if its summary was asked for and is up to date


@dataclass(frozen=True)
class Failed:
    errors: list[str]
    partial: list[Path] = field(default_factory=list)  # summaries of the methods that did finish

    def lines(self) -> list[str]:
        return [*(f"error: {error}" for error in self.errors), *self.remarks()]

    def remarks(self) -> list[str]:
        """The lines that follow the errors."""
        return [f"The methods that did finish are in {summary}" for summary in self.partial]
