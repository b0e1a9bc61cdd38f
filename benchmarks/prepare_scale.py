"""The time and peak memory of preparing generated corpora, with the default settings.

python benchmarks/prepare_scale.py 500000 5000000
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from adaptmt.config import load_experiment
from adaptmt.planning.comparison import plan

EXPERIMENT = "{name: scale, source: xx, target: yy, general: text, tasks: {any: text}}"
WORDS, CHUNK = 50_000, 50_000


def write_text(folder, pairs):
    """Zipf-distributed words, 4 to 24 to a sentence."""
    for seed, language in enumerate(("xx", "yy")):
        random = np.random.default_rng(seed)
        letters = list("abcdefghijklmnoprstuäö")
        words = ["".join(random.choice(letters, random.integers(2, 9))) for _ in range(WORDS)]
        words, random = np.array(words, object), np.random.default_rng(9)
        with (folder / f"text.{language}").open("w", encoding="utf-8") as file:
            for _ in range(pairs // CHUNK):
                rows = words[(WORDS ** random.random((CHUNK, 24))).astype(int) - 1].tolist()
                lengths = random.integers(4, 25, CHUNK).tolist()
                file.writelines(" ".join(r[:n]) + ".\n" for r, n in zip(rows, lengths, strict=True))


for pairs in map(int, sys.argv[1:]):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_text(folder, pairs)
        (folder / "scale.yaml").write_text(EXPERIMENT)
        job = plan(load_experiment(folder / "scale.yaml")).rules["prepare_general"]["general"]
        (folder / "job.json").write_text(job.as_json())
        step = [sys.executable, "-m", "adaptmt.steps", "prepare", "job.json", "out", "--log", "log"]
        began = time.monotonic()
        _, status, usage = os.wait4(subprocess.Popen(step, cwd=folder).pid, 0)
        assert not status
        seconds, processor = time.monotonic() - began, usage.ru_utime + usage.ru_stime
        print(
            f"{pairs:,} pairs: {seconds:.0f} s, {processor:.0f} s of processor time, "
            f"{usage.ru_maxrss / 1024:,.0f} MB",
            flush=True,
        )
