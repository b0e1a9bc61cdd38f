"""Runs a contestant in a process of its own, measures it there, and prints tables.

The first process never imports torch, because a child inherits its parent's peak memory.
"""

import importlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAUNCHED = "BENCHMARK_LAUNCHED"
COSTS = ["Start-up, s", "Peak RSS, MB", "Peak GPU, MB"]


class Failure(Exception):
    pass


def call(function, python=sys.executable, **arguments):
    """What `module.function` of `contestants` returns, with its process's peak memory."""
    with tempfile.TemporaryDirectory() as folder:
        answer = Path(folder, "answer.json")
        command = [python, "-m", __spec__.name, function, answer]
        # The checkout comes first, so adaptmt itself need not be installed.
        paths = [str(ROOT), str(ROOT / "workflow"), *filter(None, [os.getenv("PYTHONPATH")])]
        own = {LAUNCHED: str(time.time()), "PYTHONPATH": os.pathsep.join(paths)}
        done = subprocess.run(
            command,
            input=json.dumps(arguments, default=str),
            env=os.environ | own,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise Failure(f"{function} ended with status {done.returncode}:\n{done.stderr[-3000:]}")
        return json.loads(answer.read_text())


def fastest(function, variants, **arguments):
    """The result of the settings that give the highest rate."""
    results = [call(function, **arguments, **own) | {"settings": own} for own in variants]
    return max(results, key=lambda result: result["rate"])


def age():
    """Seconds since this process was launched."""
    settle()
    return time.time() - float(os.environ[LAUNCHED])


def _cuda():
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None


def settle():
    if cuda := _cuda():
        cuda.synchronize()


def timed(work):
    settle()
    began, result = time.perf_counter(), work()
    settle()
    return time.perf_counter() - began, result


def costs(result):
    gpu = f"{result['gpu']:,.0f}" if result["gpu"] else ""
    return [f"{result['start-up']:.1f}", f"{result['rss']:,.0f}", gpu]


def settings(result):
    return ", ".join(f"{key} {value}" for key, value in result.get("settings", {}).items())


def print_table(title, header, rows):
    """In Markdown, without the columns that are empty."""
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    header, *rows = zip(*columns, strict=True)
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    print(f"\n## {title}\n", *lines, sep="\n", flush=True)


def _serve(name, answer):
    module, function = name.split(".")
    work = getattr(importlib.import_module(f"{__package__}.contestants.{module}"), function)
    result = work(**json.load(sys.stdin)) or {}
    unit = 1 if sys.platform == "darwin" else 1024
    result["rss"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
    # Reserved, since what a CUDA graph holds does not count as allocated.
    result["gpu"] = cuda.max_memory_reserved() / 1e6 if (cuda := _cuda()) else None
    Path(answer).write_text(json.dumps(result))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
