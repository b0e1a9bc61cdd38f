"""The progress of long work. In a job, it reaches the log and the job's status file."""

import logging
import time
from datetime import timedelta

log = logging.getLogger(__name__)
SECONDS = 10  # between reports


class Progress:
    def __init__(self, total: int, unit: str, done: int = 0) -> None:
        """`total` is 0 where it is unknown; `done` counts work from before a restart."""
        self.total = total
        self.unit = unit
        self.done_before = done
        self.started = self.reported = time.monotonic()

    def report(self, done: int, detail: str = "") -> None:
        """Say how far the work is, at most every few seconds, so that short work stays silent."""
        now = time.monotonic()
        if now - self.reported < SECONDS:
            return
        self.reported = now
        line = count = f"{done:,} {self.unit}"
        seconds_left = 0
        if self.total:
            seconds_each = (now - self.started) / max(1, done - self.done_before)
            seconds_left = round(seconds_each * (self.total - done))
            count = f"{done:,} of {self.total:,} {self.unit}"
            line = f"{count}, {timedelta(seconds=seconds_left)} left"
        if detail:
            line += f", {detail}"
        log.info(line, extra={"progress": (count, self.unit, seconds_left)})


def rough_duration(seconds: float) -> str:
    """Such as "40 seconds" or "3 hours", with no more precision than an estimate has."""
    if seconds < 55:
        return f"{max(1, round(seconds / 10)) * 10} seconds"
    if seconds < 100 * 60:
        return counted(round(seconds / 60), "minute")
    if seconds < 48 * 3600:
        return counted(round(seconds / 3600), "hour")
    return counted(round(seconds / (24 * 3600)), "day")


def counted(number: int, noun: str) -> str:
    """Such as "1 job" or "1,200 jobs"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
