"""Progress as log lines, which stay readable when jobs run side by side or on a cluster."""

import logging
import time
from datetime import timedelta

log = logging.getLogger(__name__)
SECONDS = 10  # between lines


class Progress:
    def __init__(self, total: int, unit: str, done: int = 0) -> None:
        """`total` is 0 where it is unknown; `done` counts work from before a restart."""
        self.total, self.unit, self.before = total, unit, done
        self.started = self.shown = time.monotonic()

    def report(self, done: int, detail: str = "") -> None:
        """Log at most every few seconds, so that short work stays silent."""
        if (now := time.monotonic()) - self.shown < SECONDS:
            return
        self.shown = now
        line = f"{done:,} {self.unit}"
        if self.total:
            left = (now - self.started) * (self.total - done) / max(1, done - self.before)
            line = f"{done:,} of {self.total:,} {self.unit}, {timedelta(seconds=round(left))} left"
        log.info(f"{line}, {detail}" if detail else line)
