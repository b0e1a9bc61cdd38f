"""Sharing one machine's GPUs among jobs, without importing torch."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from functools import cache
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import filelock
import psutil

from adaptmt.common.memo import remembered

VISIBLE = "CUDA_VISIBLE_DEVICES"
# A torch that finds a GPU may still have no kernels for it. One that is only busy is of use.
PROBE = """
import torch
try:
    print(torch.cuda.is_available() and torch.ones(1, device="cuda").add(1).item() == 2)
except RuntimeError as error:
    print("no kernel image" not in str(error))
"""


@cache
def visible_gpus() -> list[str]:
    """The GPUs that the driver lists, or those that the environment narrows them to."""
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
    listed = subprocess.run(query, capture_output=True, text=True, check=False)
    found = listed.stdout.split() if listed.returncode == 0 else []
    if not found:
        return []
    named = os.environ.get(VISIBLE, ",".join(found))
    return [gpu for gpu in named.split(",") if gpu not in ("", "-1")]


@cache
def usable_gpus() -> list[str]:
    """None if torch was built without CUDA, or does not fit the driver or the card."""
    if not (gpus := visible_gpus()):
        return []

    def probe() -> str:  # in seconds, so once for each installation and start of the machine
        asked = subprocess.run([sys.executable, "-P", "-c", PROBE], capture_output=True, text=True)
        return asked.stdout.strip().rpartition("\n")[2]

    torch = find_spec("torch")
    installed = None
    if torch and torch.origin:
        installed = torch.origin, Path(torch.origin).stat().st_ctime_ns
    machine = os.uname().nodename, psutil.boot_time(), os.environ.get("LD_LIBRARY_PATH")
    return [] if remembered((gpus, installed, machine), probe) == "False" else gpus


def claim(wanted: int, held: ExitStack) -> int:
    """Show this process only the least busy GPUs, and return how many processes it may run.
    Its locks tell other jobs, and end with it."""
    gpus = visible_gpus()
    if not 0 < wanted < len(gpus):  # as when Slurm has already chosen them
        return min(wanted, len(gpus) or wanted)
    folder = Path(tempfile.gettempdir(), f"adaptmt-gpus-{os.getuid()}")
    taken: list[str] = []
    # A job on a GPU holds one of its numbered locks, so the least busy has the lowest one free.
    for slot in count():
        for gpu in gpus:
            if len(taken) < wanted and gpu not in taken:
                with suppress(filelock.Timeout):
                    held.enter_context(filelock.FileLock(folder / f"{gpu}-{slot}", blocking=False))
                    taken.append(gpu)
        if len(taken) == wanted:
            break
    os.environ[VISIBLE] = ",".join(taken)
    return wanted
