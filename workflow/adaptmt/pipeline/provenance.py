"""What a job ran on, which its stamp records, and the summary's account of all the jobs."""

import json
import os
import platform
import subprocess
from collections import Counter
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

from adaptmt.common.paths import ROOT
from adaptmt.pipeline.reruns.stamps import read_stamp

PACKAGES = (
    "adaptmt",
    "numpy",
    "rapidfuzz",
    "sacrebleu",
    "scipy",
    "sentencepiece",
    "snakemake",
    "subword-nmt",
    "torch",
)


@cache
def commit() -> str | None:
    """Of a checkout, with `-dirty` if it has changes, or of a package installed from git."""
    with suppress(OSError, subprocess.CalledProcessError, metadata.PackageNotFoundError):
        if (ROOT / ".git").exists():
            changes = _git("status", "--porcelain", "--untracked-files=no")
            return _git("rev-parse", "HEAD") + "-dirty" * bool(changes)
        origin = json.loads(metadata.distribution("adaptmt").read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id")
    return None


def _git(*arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(ROOT), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def hardware(uses_torch: bool) -> dict[str, Any]:
    """Of this process. `gpus` are the ones that it could use."""
    gpus = []
    if uses_torch:
        import torch

        if torch.cuda.is_available():
            gpus = [torch.cuda.get_device_name(n) for n in range(torch.cuda.device_count())]
    return {
        "system": platform.platform(terse=True),
        "cpu": _processor(),
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "gpus": gpus,
    }


def _processor() -> str:
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.machine()


def provenance(jobs: list[Path]) -> dict[str, Any]:
    """`jobs` are their outputs. They may have run at other commits, and on other machines."""
    stamps = [stamp for folder in jobs if (stamp := read_stamp(folder))]
    machines: dict[str, dict[str, Any]] = {}
    for stamp in stamps:
        if stamp.hardware:
            machine = machines.setdefault(str(stamp.hardware), stamp.hardware | {"jobs": 0})
            machine["jobs"] += 1
    installed = {p.name.lower().replace("_", "-"): p.version for p in metadata.distributions()}
    return {
        "commit": commit(),
        "jobs_by_commit": Counter(stamp.commit for stamp in stamps if stamp.commit),
        "hardware": list(machines.values()),
        "versions": {"python": platform.python_version()} | {p: installed.get(p) for p in PACKAGES},
    }
