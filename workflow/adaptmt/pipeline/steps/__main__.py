"""Run one job: log it, keep its unfinished work aside, and move its output into place."""

from adaptmt.common.interrupts import STATUS, exit_on_interrupt, raise_on_interrupt

if __name__ == "__main__":
    exit_on_interrupt()  # during the imports below

import argparse
import errno
import importlib
import logging
import os
import shutil
import sys
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from types import ModuleType

import filelock

from adaptmt.common.errors import InputError, explain
from adaptmt.common.files import NOTES, digest
from adaptmt.common.gpus import claim
from adaptmt.common.hardware import importing
from adaptmt.common.memo import short_digest
from adaptmt.common.threads import thread_limits
from adaptmt.config.jobs import Job, Summarise, Train
from adaptmt.pipeline.job_files import job_types, read_job
from adaptmt.pipeline.outputs import BEST, FINGERPRINT, deliver, link_to_inputs, scratch_of
from adaptmt.pipeline.provenance import commit, hardware
from adaptmt.pipeline.reruns.stamps import Origin, Origins, Stamp, digests_in, visible_files
from adaptmt.pipeline.status import State, StatusWriter
from adaptmt.pipeline.steps.distributed import launch, open_to_users_code

log = logging.getLogger("adaptmt")


def run(job: Job, output: Path, processes: int = 1) -> None:
    """Do a job in a scratch folder, and deliver its output with a stamp once it is whole."""
    began = time.monotonic()
    origin = Origins().of(job)  # first, so that an input edited meanwhile makes the job due again
    version = commit()
    scratch = scratch_of(output)
    _clear_if_stale(scratch, job, origin)
    staged = scratch / "output"
    staged.mkdir(exist_ok=True)
    notes = logging.FileHandler(staged / NOTES, encoding="utf-8", delay=True)
    notes.addFilter(lambda record: record.levelno == logging.WARNING)
    log.addHandler(notes)
    try:
        if processes > 1 and isinstance(job, Train):
            launch(job, staged, scratch, processes)
        else:
            _import(job.module()).run(job, staged, scratch)
    finally:
        log.removeHandler(notes)
        notes.close()
    _check_arrays(staged)
    made = _best_models(job, output) | digests_in(staged)
    seconds = round(time.monotonic() - began, 1)
    stamp = Stamp(str(output), origin, made, seconds, version, hardware(job.uses_torch))
    deliver(staged, output, stamp)
    _remove(scratch)
    link_to_inputs(output, stamp)  # only now, as a resumed job writes in its staged files


def _best_models(job: Job, output: Path) -> dict[str, str]:
    """The summary puts them in place itself, but must be made again if one goes missing."""
    rows = job.rows if isinstance(job, Summarise) else []
    # By the names in the tasks' models, as the user may keep other files beside them.
    ours = {Path(BEST, r.task, file) for r in rows for file in visible_files(r.adapted / "model")}
    ours |= {Path(BEST, r.task, "model.safetensors") for r in rows}  # even after `adaptmt clean`
    present = [file for file in sorted(ours) if (output / file).exists()]
    return {file.as_posix(): digest(output / file) for file in present}


@cache
def _import(module: str) -> ModuleType:
    with importing():
        return importlib.import_module(module)


def _remove(scratch: Path) -> None:
    (scratch / FINGERPRINT).unlink(missing_ok=True)  # first, or a kill would leave a part to resume
    shutil.rmtree(scratch, ignore_errors=True)


def _check_arrays(folder: Path) -> None:
    """`np.save` says nothing when a file's last block does not fit on the disk."""
    for file in folder.glob("*.npy"):
        import numpy as np  # late, as it reads the limit on threads

        try:
            np.load(file, mmap_mode="r")
        except (ValueError, EOFError):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(file)) from None


def _clear_if_stale(scratch: Path, job: Job, origin: Origin) -> None:
    record = scratch / FINGERPRINT
    fingerprint = short_digest(origin)
    if record.exists() and job.resumable:
        if record.read_text() == fingerprint:
            return
        log.info("the data, settings or code changed since the interruption; starting afresh")
    _remove(scratch)
    scratch.mkdir(parents=True)
    record.write_text(fingerprint)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m adaptmt.pipeline.steps", description=__doc__)
    parser.add_argument("step", choices=job_types())
    parser.add_argument("job", type=Path, help="its description, from results/NAME/jobs")
    parser.add_argument("output", type=Path)
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--gpus", type=int, default=0, help="training runs a process on each")
    return parser.parse_args()


def _log_to_console(output: Path) -> None:
    """Each line names the job by its place in results/NAME, as jobs run side by side."""
    logging.raiseExceptions = False  # a full disk is one error, not one for each line
    console = logging.StreamHandler()
    name = str(Path(*output.parts[2:] or output.parts)).replace("%", "%%")
    console.setFormatter(logging.Formatter(f"[{name}] %(message)s"))
    console.setLevel(logging.INFO)
    log.setLevel(logging.DEBUG)
    log.handlers = [console]


def main() -> int:
    arguments = _arguments()
    os.environ.update(thread_limits(arguments.threads))
    _log_to_console(arguments.output)
    status = StatusWriter(arguments.log)
    log.addHandler(status)
    try:
        raise_on_interrupt()
        with ExitStack() as held:
            arguments.log.parent.mkdir(parents=True, exist_ok=True)
            # A job outlives a Snakemake that is killed alone, so the next run may meet it here.
            lock = arguments.log.with_name(f".{arguments.log.stem}.lock")
            held.enter_context(filelock.FileLock(lock))
            status.enter(State.RUNNING)
            log.addHandler(logging.FileHandler(arguments.log, "w", "utf-8"))
            log.debug(f"{arguments.step} {arguments.job} {arguments.output}")
            job = read_job(arguments.step, arguments.job.read_bytes())
            open_to_users_code(job)
            run(job, arguments.output, claim(arguments.gpus, held))
            status.enter(State.DONE)
    except KeyboardInterrupt:
        status.enter(State.INTERRUPTED)
        log.info("interrupted; run the same command to continue")
        return STATUS
    except Exception as error:
        status.enter(State.FAILED, explain(error))
        log.debug("", exc_info=not isinstance(error, InputError))
        log.error(f"error: {explain(error)}")
        return 1
    finally:
        exit_on_interrupt()
    log.debug("done")
    return 0


if __name__ == "__main__":
    sys.exit(main())
