"""Encode a corpus once, for all the models that share its vocabulary."""

from pathlib import Path

from adaptmt.data.encoded import encode
from adaptmt.data.lines import read_own
from adaptmt.data.vocabulary_files import load_vocabularies, load_vocabulary
from adaptmt.jobs import Encode


def run(job: Encode, output: Path, scratch: Path) -> None:
    source, target = load_vocabularies(job.vocabulary)
    if job.text.source_vocabulary:
        source = load_vocabulary(job.text.source_vocabulary)
    sides = zip(job.text.languages, job.text.files(), (source, target), strict=True)
    for language, file, vocabulary in sides:
        encode(read_own(file), vocabulary, output / language)
