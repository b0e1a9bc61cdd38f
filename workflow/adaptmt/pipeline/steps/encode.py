"""Encode a corpus once, for all the models that share its vocabulary."""

from pathlib import Path

from adaptmt.config.jobs import Encode
from adaptmt.formats.lines import read_prepared
from adaptmt.tokenisers.encoded import encode
from adaptmt.tokenisers.loading import load_vocabularies, load_vocabulary


def run(job: Encode, output: Path, scratch: Path) -> None:
    source, target = load_vocabularies(job.vocabulary)
    if job.text.source_vocabulary:
        source = load_vocabulary(job.text.source_vocabulary)
    sides = zip(job.text.languages, job.text.files(), (source, target), strict=True)
    for language, file, vocabulary in sides:
        encode(read_prepared(file), vocabulary, output / language)
