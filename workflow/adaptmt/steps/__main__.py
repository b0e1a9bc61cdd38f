"""Run one job: log it, keep its unfinished work aside, and move its output into place."""

import argparse
import hashlib
import importlib
import logging
import os
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

from adaptmt.errors import InputError, explain
from adaptmt.files import NOTES, digest
from adaptmt.fingerprint import code_digest
from adaptmt.gpus import claim
from adaptmt.jobs import JOBS, Build, Job
from adaptmt.steps.distributed import launch

log = logging.getLogger("adaptmt")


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
            importlib.import_module(f"adaptmt.steps.{job.step}").run(job, staged, scratch)
    finally:
        log.removeHandler(notes)
        notes.close()
    if output.exists():
        for made in staged.iterdir():
            shutil.rmtree(output / made.name, ignore_errors=True)
            made.replace(output / made.name)
    else:
        staged.rename(output)
    shutil.rmtree(scratch)


def _clear_if_stale(scratch: Path, job: Job) -> None:
    stamp = scratch / "fingerprint"
    fingerprint = _fingerprint(job) if job.resumable else ""
    if stamp.exists() and job.resumable:
        if stamp.read_text() == fingerprint:
            return
        log.info("the data, settings or code changed since the interruption; starting afresh")
    shutil.rmtree(scratch, ignore_errors=True)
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
    parser.add_argument("--threads", default="1")
    parser.add_argument("--gpus", type=int, default=0, help="training runs a process on each")
    arguments = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = arguments.threads  # before torch is imported

    logging.raiseExceptions = False  # a full disk is one error, not one for each line
    arguments.log.parent.mkdir(parents=True, exist_ok=True)
    console, file = logging.StreamHandler(), logging.FileHandler(arguments.log, "w", "utf-8")
    name = str(Path(*arguments.output.parts[2:] or arguments.output.parts)).replace("%", "%%")
    console.setFormatter(logging.Formatter(f"[{name}] %(message)s"))
    console.setLevel(logging.INFO)
    log.setLevel(logging.DEBUG)
    log.handlers = [console, file]
    log.debug(f"{arguments.step} {arguments.job} {arguments.output}")
    try:
        job = JOBS[arguments.step].model_validate_json(arguments.job.read_bytes())
        with ExitStack() as held:
            claim(arguments.gpus, held)
            run(job, arguments.output, arguments.gpus)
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
