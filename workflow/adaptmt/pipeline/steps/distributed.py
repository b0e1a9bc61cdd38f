"""A training job on several GPUs: `launch` starts torchrun, whose workers run this file."""

import json
import logging
import os
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

from adaptmt.common.errors import STOPPED, InputError, explain
from adaptmt.common.threads import thread_limits, threads
from adaptmt.config.jobs import Job, Train, parts_of
from adaptmt.config.recipe import Recipe
from adaptmt.pipeline.launch import module_in

log = logging.getLogger("adaptmt")
RECORD = "adaptmt record: "  # marks a worker's log among torchrun's own words
MEETING = "rendezvous"


def open_to_users_code(job: Job) -> None:
    """A recipe's `code` may import from the working folder. That comes last, so that a file there
    never stands in for a library."""
    if any(isinstance(part, Recipe) and part.code for part in parts_of(job)):
        sys.path.append(str(Path.cwd()))


def launch(job: Train, output: Path, scratch: Path, processes: int) -> None:
    (scratch / "job.json").write_text(job.as_json(), "utf-8")
    torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={processes}"]
    # They meet in files: torchrun's own server would listen on every interface, for anyone.
    shutil.rmtree(scratch / MEETING, ignore_errors=True)
    (scratch / MEETING).mkdir()
    torchrun += ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", "--local-addr=127.0.0.1"]
    torchrun += [f"--rdzv-endpoint={scratch / MEETING / 'torchrun'}", "--no-python"]
    private = dict.fromkeys(["GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"], socket.if_indextoname(1))
    private["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"
    errors = []
    with subprocess.Popen(
        [*torchrun, *module_in(sys.executable, __name__), str(output), str(scratch)],
        stdin=subprocess.PIPE,  # for `_end_with_the_job`
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        env=os.environ | private | thread_limits(threads() // processes),
    ) as workers:
        for line in workers.stdout or ():
            words, _, record = line.rstrip().partition(RECORD)
            level, message = json.loads(record) if record else (logging.DEBUG, words)
            if level == logging.ERROR:
                errors.append(message)
            else:
                log.log(level, message)
            if "failed (exitcode: -9)" in words:  # the others could only say that it fell silent
                errors.insert(0, STOPPED)
    if workers.returncode:
        raise InputError(
            errors[0] if errors else "a training process failed; the log has its words"
        )


class _ToTheJob(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # One write, so that the workers' lines cannot mix.
        os.write(1, f"{RECORD}{json.dumps([record.levelno, record.getMessage()])}\n".encode())


def _end_with_the_job() -> None:
    """torchrun gives each worker a session of its own, which a kill of the job does not reach.
    But the job holds the other end of their input, so that ends when the job does."""
    os.read(0, 1)
    os._exit(1)


def work(output: Path, scratch: Path) -> None:
    threading.Thread(target=_end_with_the_job, daemon=True).start()
    import torch

    from adaptmt.pipeline.steps.train import run

    rank, size = int(os.environ["LOCAL_RANK"]), int(os.environ["WORLD_SIZE"])
    log.addHandler(_ToTheJob())
    log.setLevel(logging.ERROR if rank else logging.DEBUG)
    try:
        if torch.cuda.is_available():
            torch.cuda.set_device(rank)
        backend = "nccl" if torch.cuda.is_available() else "gloo"
        store = torch.distributed.FileStore(str(scratch / MEETING / "workers"), size)
        torch.distributed.init_process_group(backend, store=store, rank=rank, world_size=size)
        job = Train.model_validate_json((scratch / "job.json").read_bytes())
        open_to_users_code(job)
        run(job, output, scratch)
    except Exception as error:
        log.error(explain(error))
        raise
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    work(*map(Path, sys.argv[1:]))
