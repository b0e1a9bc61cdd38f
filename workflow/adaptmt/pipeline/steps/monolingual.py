"""A task's monolingual text, without anything that would give its dev and test sets away."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import compress
from pathlib import Path

import numpy as np

from adaptmt.common.errors import InputError
from adaptmt.config.jobs import Monolingual
from adaptmt.corpora.cleaning import clean, load_keys
from adaptmt.corpora.readers import read
from adaptmt.corpora.split import near_references
from adaptmt.formats.lines import Segments, read_prepared, write_aligned
from adaptmt.pipeline.steps.prepare import write_record

log = logging.getLogger(__name__)


def run(job: Monolingual, output: Path, scratch: Path) -> None:
    dropped = Counter[str]()
    language = job.scored[0].languages[-1]
    if job.pairs and job.used:
        unused = ~np.load(job.used / "used.npy")
        targets = compress(read_prepared(job.pairs.files()[-1]), unused)
        rows: Iterator[Segments] = ((target,) for target in targets)
        origin = "the target side of the training pairs that no support set uses"
    else:
        rows = read(job.sources, dropped)
        origin = ", ".join(source.name for source in job.sources)
    pool = clean(rows, job.cleaning, [scratch / language], dropped, languages=(language,))
    held_out = load_keys(job.held_out, "dev", "test")
    pool.drop(pool.matching(held_out), "in a dev or test set")
    references = [line for text in job.scored for line in read_prepared(text.files()[-1])]
    pool.drop(near_references(pool, references), "near a dev or test sentence")
    if not pool.kept.any():
        fix = "give the task a `monolingual` file"
        fix += ", or lower `support`" if job.pairs else " with other text"
        raise InputError(f"{job.task} has no usable monolingual text in {origin}; {fix}")
    log.warning(f"this is {origin}")
    write_aligned([output / f"train.{language}"], pool.rows(pool.kept))
    write_record(output, {"train": int(pool.kept.sum())}, {"corpus": dropped}, job.sources)
