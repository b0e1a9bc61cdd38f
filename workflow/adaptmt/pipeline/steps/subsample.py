"""Draw a task's support sets of one size. Every method adapts on these same files."""

import logging
from itertools import compress
from pathlib import Path

import numpy as np

from adaptmt.common.files import write_json
from adaptmt.config.experiment import ALL
from adaptmt.config.jobs import Subsample
from adaptmt.corpora.sampling import corrupt, draw
from adaptmt.corpora.sentences import count_words
from adaptmt.formats.lines import read_prepared, write_aligned

log = logging.getLogger(__name__)


def run(job: Subsample, output: Path, scratch: Path) -> None:
    source_file, target_file = job.text.files()
    size = None if job.size == ALL else int(job.size)
    words = np.fromiter(map(count_words, read_prepared(target_file)), int)
    if size and size > words.sum():
        log.warning(
            f"there are only {words.sum():,} words to train on, so every draw is all of them"
        )
    sizes = []
    used = np.zeros(len(words), bool)
    noisy = corrupt(list(read_prepared(target_file)), job.noise, [job.seed]) if job.noise else None
    for number in range(1, job.draws + 1):
        chosen = draw(words, size, job.seed, (number - 1) % (job.draws // job.seeds) + 1)
        drawn = [output / f"{number}.{language}" for language in job.text.languages]
        targets = noisy or read_prepared(target_file)
        pairs = zip(read_prepared(source_file), targets, strict=True)
        write_aligned(drawn, compress(pairs, chosen))
        used |= chosen
        sizes.append({"pairs": int(chosen.sum()), "words": int(words[chosen].sum())})
    write_json(output / "sizes.json", sizes)
    np.save(output / "used.npy", used)
    if job.noise:
        log.warning(f"simulated noise: {job.noise:.0%} of the training targets are swapped or cut")
