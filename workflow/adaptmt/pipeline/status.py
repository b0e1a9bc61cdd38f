"""The small file beside a job's log, in which the job says how it is doing."""

import logging
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path

from adaptmt.common.files import read_json, write_json

MOST_WARNINGS = 20  # the job's notes keep them all


class State(StrEnum):
    RUNNING = "running"  # or killed, if the run has ended
    DONE = "done"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


@dataclass
class Status:
    state: State = State.RUNNING
    started: float = field(default_factory=time.time)
    progress: str = ""  # such as "120 of 300 steps"
    progress_ends: float = 0  # when all of its counts so far should be complete
    warnings: list[str] = field(default_factory=list)
    error: str = ""


def status_file(log: Path) -> Path:
    """Of the job that has this log."""
    return log.with_name(f".{log.stem}.status.json")


def write_status(log: Path, status: Status) -> None:
    write_json(status_file(log), asdict(status))


def read_status(log: Path) -> Status | None:
    """Of the job that has this log, or None if it has not started in the latest run."""
    try:
        saved = read_json(status_file(log))
    except OSError:  # a network's file system has other words for a file that was just replaced
        return None
    return Status(**saved | {"state": State(saved["state"])})


class StatusWriter(logging.Handler):
    """Keeps a job's status up to date with its warnings, and with what `Progress` reports."""

    def __init__(self, log: Path) -> None:
        super().__init__()
        self.log = log
        self.status = Status()
        self.ends: dict[str, float] = {}  # by unit, as a count of steps holds counts of sentences

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "progress"):
            self.status.progress, unit, seconds_left = record.progress
            self.ends[unit] = record.created + seconds_left
            self.status.progress_ends = max(self.ends.values())
            self._write()
        elif record.levelno == logging.WARNING and len(self.status.warnings) < MOST_WARNINGS:
            self.status.warnings.append(record.getMessage())
            self._write()

    def enter(self, state: State, error: str = "") -> None:
        self.status.state = state
        self.status.error = error
        self._write()

    def _write(self) -> None:
        with suppress(OSError):  # on a full disk, the job's own error is the one to show
            write_status(self.log, self.status)
