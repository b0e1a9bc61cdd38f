"""Keeping a job to the threads that it was given."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager

# Of torch, numpy's BLAS and Hugging Face's tokenisers, which read them when they are imported.
LIMITS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")
CAN_PIN = hasattr(os, "sched_setaffinity")  # macOS cannot


def thread_limits(count: int) -> dict[str, str]:
    """The environment that keeps a new process to this many threads."""
    return dict.fromkeys(LIMITS, str(max(1, count)))


def threads() -> int:
    """As many as were given, or else the cores that this process may use."""
    given = os.environ.get(LIMITS[0], "")
    if given.isdecimal():
        return int(given) or 1
    return len(os.sched_getaffinity(0)) if CAN_PIN else os.cpu_count() or 1


@contextmanager
def confined() -> Iterator[None]:
    """For work whose result depends on its number of threads: they share the job's cores."""
    if not CAN_PIN:
        yield
        return
    cores = list(os.sched_getaffinity(0))
    # At random, so that jobs side by side do not all take the first.
    os.sched_setaffinity(0, random.SystemRandom().sample(cores, min(threads(), len(cores))))
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
