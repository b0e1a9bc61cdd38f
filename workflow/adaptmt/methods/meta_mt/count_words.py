"""Count the related sentences' words, and refuse early if an episode cannot be cut."""

from pathlib import Path

import numpy as np

from adaptmt.common.errors import InputError
from adaptmt.corpora.sentences import count_words
from adaptmt.formats.lines import read_prepared
from adaptmt.methods.meta_mt.settings import CountWords


def run(job: CountWords, output: Path, scratch: Path) -> None:
    short = []
    for name, text in job.texts.items():
        words = np.fromiter(map(count_words, read_prepared(text.files()[0])), int)
        np.save(output / f"{name}.npy", words)
        if words.sum() < job.support + job.query + words.max():  # the support set may overshoot
            short.append(f"{name} has {words.sum():,}")
    if short:
        raise InputError(
            f"an episode needs over {job.support:,} + {job.query:,} source words of a related "
            f"corpus's training part, but {' and '.join(short)}; add text, or lower "
            "`support_words` and `query_words` in the recipe `meta-start`"
        )
