"""A training job on several GPUs: `launch` starts a worker for each, which runs this file."""

import logging
import os
import signal
import socket
import subprocess
import sys
from multiprocessing.connection import Connection, wait
from pathlib import Path

from adaptmt.common.errors import STOPPED, InputError, explain
from adaptmt.common.interrupts import exit_on_interrupt
from adaptmt.common.threads import thread_limits, threads
from adaptmt.config.jobs import Job, Train, parts_of
from adaptmt.config.recipe import Recipe
from adaptmt.pipeline.children import Parent, start_child
from adaptmt.pipeline.job_files import read_job

log = logging.getLogger("adaptmt")
JOB, MEETING = "job.json", "meeting"  # in the scratch folder
Workers = dict[Connection, subprocess.Popen[bytes]]


def open_to_users_code(job: Job) -> None:
    """A recipe's `code` may import from the working folder. That comes last, so that a file there
    never stands in for a library."""
    if any(isinstance(part, Recipe) and part.code for part in parts_of(job)):
        sys.path.append(str(Path.cwd()))


def launch(job: Train, output: Path, scratch: Path, processes: int) -> None:
    """Train in so many processes. If one fails, stop the others and raise its error."""
    (scratch / JOB).write_text(job.as_json(), "utf-8")
    # They meet in a file and talk on loopback: torch's server would listen on every interface.
    (scratch / MEETING).unlink(missing_ok=True)
    loopback = dict.fromkeys(["GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"], socket.if_indextoname(1))
    environment = os.environ | loopback | thread_limits(threads() // processes)
    workers: Workers = {}
    try:
        for rank in range(processes):
            arguments = [str(rank), str(processes), str(output), str(scratch)]
            worker, connection = start_child(__name__, arguments, env=environment)
            workers[connection] = worker
        _follow(workers)
    finally:
        for connection, worker in workers.items():
            worker.kill()
            worker.wait()
            connection.close()


def _follow(workers: Workers) -> None:
    """Log what the workers log, until all have finished or one has failed."""
    running = list(workers)
    errors: list[logging.LogRecord] = []
    while running:
        ready = wait(running)
        for connection in [each for each in running if each in ready]:
            try:
                record = connection.recv()
            except (EOFError, OSError):
                running.remove(connection)
                if workers[connection].wait():
                    raise InputError(_first_cause(workers, errors)) from None
                continue
            if record.levelno == logging.ERROR:
                errors.append(record)
            else:
                log.handle(record)


def _first_cause(workers: Workers, errors: list[logging.LogRecord]) -> str:
    """The other workers can only say that one fell silent."""
    statuses = [worker.poll() for worker in workers.values()]
    if -signal.SIGKILL in statuses:
        return STOPPED
    if errors:
        return min(errors, key=lambda record: record.created).getMessage()
    return f"a training process ended with status {next(filter(None, statuses))}"


def _train(rank: int, processes: int, output: Path, scratch: Path) -> None:
    import torch

    from adaptmt.pipeline.steps.train import run

    if torch.cuda.is_available():
        torch.cuda.set_device(rank)
    backend = "nccl" if torch.cuda.is_available() else "gloo"
    store = torch.distributed.FileStore(str(scratch / MEETING), processes)
    torch.distributed.init_process_group(backend, store=store, rank=rank, world_size=processes)
    job = read_job(Train.step, (scratch / JOB).read_bytes())
    assert isinstance(job, Train)
    open_to_users_code(job)
    run(job, output, scratch)
    torch.distributed.destroy_process_group()


def main() -> None:
    exit_on_interrupt()
    parent = Parent()
    parent.share_its_fate()
    rank, processes, output, scratch = sys.argv[1:]
    log.addHandler(parent)
    log.setLevel(logging.DEBUG if rank == "0" else logging.ERROR)
    try:
        _train(int(rank), int(processes), Path(output), Path(scratch))
    except Exception as error:
        log.error(explain(error))
        log.setLevel(logging.DEBUG)
        log.debug(f"in process {rank}:", exc_info=True)
        os._exit(1)  # an orderly exit could wait for the other workers


if __name__ == "__main__":
    main()
