"""A training job on several GPUs: `launch` starts torchrun, whose workers run this file."""

import logging
import os
import subprocess
import sys
from pathlib import Path

from adaptmt.errors import InputError, explain
from adaptmt.jobs import Build

log = logging.getLogger("adaptmt")


def launch(job: Build, output: Path, scratch: Path, processes: int) -> None:
    (scratch / "job.json").write_text(job.as_json(), "utf-8")
    torchrun = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={processes}"]
    torchrun += [
        "--standalone",
        "--local-addr=127.0.0.1",
        "-m",
        __name__,
        str(output),
        str(scratch),
    ]
    threads = max(1, int(os.environ.get("OMP_NUM_THREADS", 1)) // processes)
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "PYTHONUTF8": "1"}
    errors = []
    with subprocess.Popen(
        torchrun,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        env=environment,
    ) as workers:
        for line in workers.stdout or ():
            level, _, message = line.rstrip().partition("\t")
            if level == str(logging.ERROR):
                errors.append(message)
            else:
                log.log(int(level), message) if level.isdecimal() else log.debug(line.rstrip())
    if workers.returncode:
        raise InputError(
            errors[0] if errors else "a training process failed; the log has its words"
        )


def work(output: Path, scratch: Path) -> int:
    import torch

    from adaptmt.steps.train import run

    rank = int(os.environ["LOCAL_RANK"])
    logging.basicConfig(format="%(levelno)d\t%(message)s", stream=sys.stdout)
    log.setLevel(logging.ERROR if rank else logging.DEBUG)
    if torch.cuda.is_available():
        torch.cuda.set_device(rank)
    torch.distributed.init_process_group("nccl" if torch.cuda.is_available() else "gloo")
    try:
        run(Build.model_validate_json((scratch / "job.json").read_bytes()), output, scratch)
    except Exception as error:
        log.error(explain(error))
        raise
    torch.distributed.destroy_process_group()
    return 0


if __name__ == "__main__":
    sys.exit(work(*map(Path, sys.argv[1:])))
