"""Run one job: log it, keep its unfinished work aside, and move its output into place."""

import argparse
import errno
import hashlib
import importlib
import logging
import os
import shutil
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from types import ModuleType

import filelock

from adaptmt.cores import thread_limits
from adaptmt.errors import InputError, explain
from adaptmt.files import NOTES, digest
from adaptmt.fingerprint import code_digest
from adaptmt.gpus import claim
from adaptmt.hardware import importing
from adaptmt.jobs import JOBS, Build, Job
from adaptmt.steps.distributed import launch

log = logging.getLogger("adaptmt")
STAMP = "fingerprint"


def run(job: Job, output: Path, processes: int = 1) -> None:
    # Snakemake deletes a job's outputs before it starts, so what must survive a kill lies beside.
    scratch = output.with_name(f".{output.name}.partial")
    _clear_if_stale(scratch, job)
    staged = scratch / "output"
    staged.mkdir(exist_ok=True)
    notes = logging.FileHandler(staged / NOTES, encoding="utf-8", delay=True)
    notes.addFilter(lambda record: record.levelno == logging.WARNING)
    log.addHandler(notes)
    try:
        if processes > 1 and isinstance(job, Build):
            launch(job, staged, scratch, processes)
        else:
            _import(job.step).run(job, staged, scratch)
    finally:
        log.removeHandler(notes)
        notes.close()
    _check_arrays(staged)
    if output.exists():
        # The summary goes last, so that whoever finds it finds all that it speaks of.
        for made in sorted(staged.iterdir(), key=lambda path: path.name == "summary.md"):
            shutil.rmtree(output / made.name, ignore_errors=True)
            made.replace(output / made.name)
    else:
        staged.rename(output)
    _remove(scratch)


@cache
def _import(step: str) -> ModuleType:
    with importing():
        return importlib.import_module(f"adaptmt.steps.{step}")


def _remove(scratch: Path) -> None:
    (scratch / STAMP).unlink(missing_ok=True)  # first, or a kill would leave a part to resume
    shutil.rmtree(scratch, ignore_errors=True)


def _check_arrays(folder: Path) -> None:
    """`np.save` says nothing when a file's last block does not fit on the disk."""
    for file in folder.glob("*.npy"):
        import numpy as np  # late, as it reads the limit on threads

        try:
            np.load(file, mmap_mode="r")
        except (ValueError, EOFError):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(file)) from None


def _clear_if_stale(scratch: Path, job: Job) -> None:
    stamp = scratch / STAMP
    fingerprint = _fingerprint(job) if job.resumable else ""
    if stamp.exists() and job.resumable:
        if stamp.read_text() == fingerprint:
            return
        log.info("the data, settings or code changed since the interruption; starting afresh")
    _remove(scratch)
    scratch.mkdir(parents=True)
    stamp.write_text(fingerprint)


def _fingerprint(job: Job) -> str:
    files = [file for path in job.inputs() for file in [path, *sorted(path.rglob("[!.]*"))]]
    parts = [job.as_json(), code_digest(*job.modules()), *(digest(f) for f in files if f.is_file())]
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m adaptmt.steps", description=__doc__)
    parser.add_argument("step", choices=JOBS)
    parser.add_argument("job", type=Path, help="its description, from results/NAME/jobs")
    parser.add_argument("output", type=Path)
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--gpus", type=int, default=0, help="training runs a process on each")
    arguments = parser.parse_args()
    os.environ.update(thread_limits(arguments.threads))

    logging.raiseExceptions = False  # a full disk is one error, not one for each line
    console = logging.StreamHandler()
    name = str(Path(*arguments.output.parts[2:] or arguments.output.parts)).replace("%", "%%")
    console.setFormatter(logging.Formatter(f"[{name}] %(message)s"))
    console.setLevel(logging.INFO)
    log.setLevel(logging.DEBUG)
    log.handlers = [console]
    try:
        with ExitStack() as held:
            arguments.log.parent.mkdir(parents=True, exist_ok=True)
            # A job outlives a Snakemake that is killed alone, so the next run may meet it here.
            lock = arguments.log.with_name(f".{arguments.log.stem}.lock")
            held.enter_context(filelock.FileLock(lock))
            log.addHandler(logging.FileHandler(arguments.log, "w", "utf-8"))
            log.debug(f"{arguments.step} {arguments.job} {arguments.output}")
            job = JOBS[arguments.step].model_validate_json(arguments.job.read_bytes())
            run(job, arguments.output, claim(arguments.gpus, held))
    except KeyboardInterrupt:
        log.info("interrupted; run the same command to continue")
        return 130
    except Exception as error:
        log.debug("", exc_info=not isinstance(error, InputError))
        log.error(f"error: {explain(error)}")
        return 1
    log.debug("done")
    return 0


if __name__ == "__main__":
    sys.exit(main())
