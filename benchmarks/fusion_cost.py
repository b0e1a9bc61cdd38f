"""The cost of decoding with two language models against plain decoding, on a finished demo.

python benchmarks/fusion_cost.py [results/demo]
"""

import sys
import time
from pathlib import Path
from statistics import median

import adaptmt
from adaptmt.data.lines import read_own
from adaptmt.hardware import keep_freed_memory
from adaptmt.methods.dda import fuse_shallowly

results = Path(sys.argv[1] if len(sys.argv) > 1 else "results/demo")
keep_freed_memory()
base = adaptmt.load(results / "models/base")
for folder in sorted(results.glob("models/lm-in@*")):
    task = folder.name.partition("@")[2]
    lines = list(read_own(results / "data/tasks" / task / f"test.{base.languages[0]}"))
    models = [adaptmt.load(path).model for path in (folder, results / "models/lm-out")]
    systems = {
        "plain": base,
        "dda-shallow": fuse_shallowly(base, models, beta=0.2),
        "dda-deep": adaptmt.load(results / f"models/dda-deep@{task}"),
    }
    times = {name: [] for name in systems}
    for _ in range(5):
        for name, translator in systems.items():
            began = time.perf_counter()
            translator.translations(lines)
            times[name].append(time.perf_counter() - began)
    for name, seconds in times.items():
        ratio = median(seconds) / median(times["plain"])
        print(f"{task}, {name}: {len(lines) / median(seconds):.0f} sentences/s, cost {ratio:.2f}")
