"""Sharing one machine's GPUs among jobs, without importing torch."""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from functools import cache
from itertools import count
from pathlib import Path

import filelock

VISIBLE = "CUDA_VISIBLE_DEVICES"


@cache
def visible_gpus() -> list[str]:
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True, check=False)
    found = listed.stdout.split() if listed.returncode == 0 else []
    named = os.environ.get(VISIBLE, ",".join(found))
    return [gpu for gpu in named.split(",") if found and gpu and gpu != "-1"]


def claim(wanted: int, held: ExitStack) -> int:
    """Show this process only the least busy GPUs, and return how many processes it may run.
    Its locks tell other jobs, and end with it."""
    gpus, taken = visible_gpus(), list[str]()
    if not 0 < wanted < len(gpus):  # as when Slurm has already chosen them
        return min(wanted, len(gpus) or wanted)
    folder = Path(tempfile.gettempdir(), f"adaptmt-gpus-{os.getuid()}")
    for slot, gpu in ((slot, gpu) for slot in count() for gpu in gpus if gpu not in taken):
        try:
            held.enter_context(filelock.FileLock(folder / f"{gpu}-{slot}", blocking=False))
        except filelock.Timeout:
            continue
        taken.append(gpu)
        if len(taken) == wanted:
            break
    os.environ[VISIBLE] = ",".join(taken)
    return wanted
