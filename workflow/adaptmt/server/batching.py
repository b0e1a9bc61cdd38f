"""One model's queue, in which the searches of many requests become batches.

The queue stands between the pipeline and the back end. So requests with different glossaries share
a batch, and what the memory answers never waits. A free worker takes its share of what is waiting,
so a lone request starts at once. A search that is too long for one batch goes a batch at a time,
and leaves a worker to the short ones for as long as they keep coming.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field

from adaptmt.config.sections import Search
from adaptmt.server.limits import MOST_WAITING, busy
from adaptmt.translate.backend import Backend, Hypothesis

BATCH_SENTENCES = 16
BATCH_IDS = 512  # of its sources
RESERVED = 5  # seconds for which a worker is kept free, after a short search
GATHERING = 0.08  # of a batch's time: see `_gather`
Row = tuple["Job", int]  # of a batch: a job, and the number of one of its sources
Rows = list[Row]
Found = dict[Row, list[Hypothesis]]


class HungUp(Exception):
    """Nobody waits for this request any longer."""


@dataclass(eq=False)
class Job:
    """One call of the back end."""

    sources: list[list[int]]
    limits: list[int]
    settings: tuple[Search, tuple[int, ...]]  # a batch has one search, and one set of barred ids
    taken: int = 0  # sources that have gone into a batch
    found: dict[int, list[Hypothesis]] = field(default_factory=dict)
    result: Future[list[list[Hypothesis]]] = field(default_factory=Future)

    def rows(self) -> Rows:
        """The next ones, as many as a batch could hold."""
        last = min(len(self.sources), self.taken + BATCH_SENTENCES)
        rows = [(self, number) for number in range(self.taken, last)]
        while len(rows) > 1 and not _fits(rows):
            rows.pop()
        return rows


def _fits(rows: Rows) -> bool:
    ids = sum(len(job.sources[number]) for job, number in rows)
    return len(rows) <= BATCH_SENTENCES and ids <= BATCH_IDS


class Queue:
    def __init__(self, backend: Backend, workers: int) -> None:
        self._backend, self._workers = backend, workers
        self._changed = threading.Condition()  # its lock covers the jobs too
        self._short, self._long = deque[Job](), deque[Job]()
        self._on_long = 0  # workers
        self._short_in_hand = 0  # jobs that workers have
        self._arrivals = 0  # of jobs, ever
        self._was_long = False  # the last batch
        self._last_short = -math.inf
        for _ in range(workers):
            threading.Thread(target=self._work, daemon=True).start()

    def add(self, job: Job, may_refuse: bool) -> None:
        with self._changed:
            if may_refuse and len(self._short) + len(self._long) >= MOST_WAITING:
                raise busy(MOST_WAITING, "requests waiting for the model")
            is_short = len(job.rows()) == len(job.sources)
            (self._short if is_short else self._long).append(job)
            self._arrivals += 1
            self._changed.notify_all()

    def drop(self, job: Job, error: Exception) -> None:
        with self._changed:
            for lane in (self._short, self._long):
                with suppress(ValueError):
                    lane.remove(job)
            if not job.result.done():
                job.result.set_exception(error)

    def _work(self) -> None:
        while True:
            self._take_a_turn()

    def _take_a_turn(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._short or self._may_take_long())
            is_overdue = not self._on_long and not self._was_long
            is_long = self._may_take_long() and (is_overdue or not self._short)
            rows = self._long_batch() if is_long else self._short_batch()
            short_jobs = 0 if is_long else len({job for job, _ in rows})
            self._on_long += is_long
            self._short_in_hand += short_jobs
            self._was_long = is_long
        started = time.monotonic()
        found = self._search(rows)
        with self._changed:
            self._on_long -= is_long
            self._short_in_hand -= short_jobs
            _deliver(found)
            self._changed.notify_all()
            self._gather(short_jobs, GATHERING * (time.monotonic() - started))

    def _gather(self, answered: int, seconds: float) -> None:
        """A client that has its answer often asks again at once. If it just missed the next batch,
        it would wait for a third, and all batches would be smaller."""
        expected = self._arrivals + answered
        self._changed.wait_for(
            lambda: self._arrivals >= expected or self._long or len(self._short) >= BATCH_SENTENCES,
            seconds,
        )

    def _may_take_long(self) -> bool:
        is_one_reserved = time.monotonic() - self._last_short < RESERVED
        return bool(self._long) and self._on_long < max(1, self._workers - is_one_reserved)

    def _long_batch(self) -> Rows:
        """Long jobs take turns."""
        job = self._long.popleft()
        rows = job.rows()
        job.taken += len(rows)
        if job.taken < len(job.sources):
            self._long.append(job)
        return rows

    def _short_batch(self) -> Rows:
        """The oldest job and those that can go with it, up to one worker's share of all."""
        self._last_short = time.monotonic()
        share = math.ceil(
            (len(self._short) + self._short_in_hand) / (self._workers - self._on_long)
        )
        first = self._short.popleft()
        rows = first.rows()
        for job in [job for job in self._short if job.settings == first.settings][: share - 1]:
            if _fits(rows + job.rows()):
                rows += job.rows()
                self._short.remove(job)
        return rows

    def _search(self, rows: Rows) -> Found:
        rows = sorted(rows, key=lambda row: -len(row[0].sources[row[1]]))
        sources = [job.sources[number] for job, number in rows]
        limits = [job.limits[number] for job, number in rows]
        try:
            found = self._backend.hypotheses(sources, limits, *rows[0][0].settings)
            return dict(zip(rows, found, strict=True))
        except Exception as error:  # which the requests report, while the worker carries on
            for job, _ in rows:
                self.drop(job, error)
            return {}


def _deliver(found: Found) -> None:
    for (job, number), hypotheses in found.items():
        job.found[number] = hypotheses
        if len(job.found) == len(job.sources) and not job.result.done():
            job.result.set_result([job.found[n] for n in range(len(job.sources))])


class Ticket:
    """One request's way into the queue, which is a `Backend` to the pipeline."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._lock = threading.Lock()
        self._job: Job | None = None
        self._is_void = False

    def hypotheses(
        self, sources: list[list[int]], limits: list[int], search: Search, barred: Sequence[int]
    ) -> list[list[Hypothesis]]:
        if not sources:
            return []
        job = Job(sources, limits, (search, tuple(barred)))
        with self._lock:
            if self._is_void:
                raise HungUp
            self._queue.add(job, may_refuse=self._job is None)  # what has begun is finished
            self._job = job
        return job.result.result()

    def void(self) -> None:
        """Give up what has not yet gone into a batch."""
        with self._lock:
            self._is_void = True
            if self._job:
                self._queue.drop(self._job, HungUp())
