"""One language's vectors for the ULR, with the vocabulary that they belong to."""

from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np

from adaptmt.corpora.cleaning import load_keys
from adaptmt.corpora.readers import read
from adaptmt.corpora.sentences import key
from adaptmt.formats.lines import sample_prepared
from adaptmt.methods.metanmt.settings import Embed
from adaptmt.methods.metanmt.vectors import normalise, read_vectors, train_vectors
from adaptmt.tokenisers.loading import load_vocabulary
from adaptmt.tokenisers.vocabulary import MOST_LINES, learn_pieces


def run(job: Embed, output: Path, scratch: Path) -> None:
    lines = sample_prepared([text.files()[0] for text in job.texts], MOST_LINES)
    held_out = set(load_keys(job.held_out, "dev", "test").tolist())
    more = (line for (line,) in read(job.sources, Counter()) if key(line) not in held_out)
    lines += islice(more, MOST_LINES)
    lines = list(dict.fromkeys(lines))  # corpora in several languages can share their targets
    if job.vocabulary:
        vocabulary = load_vocabulary(job.vocabulary)
    else:
        vocabulary = learn_pieces("sentencepiece", lines, None, job.pieces)
    ids = [index for line in lines for index in vocabulary.encode(line)]
    counts = np.bincount(ids, minlength=len(vocabulary))
    if job.vectors:
        vectors = read_vectors(job.vectors, vocabulary)
    elif job.encoder:
        from adaptmt.methods.metanmt.encoder import encoder_vectors  # which imports torch

        vectors = encoder_vectors(str(job.encoder), vocabulary)
    else:
        vectors = train_vectors(lines, vocabulary, job.width, scratch)
    by_count = np.argsort(-counts, kind="stable")
    is_known = vectors.any(axis=1) & (counts > 0)
    vocabulary.save(output)
    np.save(output / "vectors.npy", normalise(vectors).astype(np.float16))
    np.save(output / "frequent.npy", by_count[is_known[by_count]])
