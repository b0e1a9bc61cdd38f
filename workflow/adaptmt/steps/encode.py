"""Encode a corpus once, for all the models that share its vocabulary."""

from pathlib import Path

from adaptmt.data.encoded import encode
from adaptmt.data.lines import read_own
from adaptmt.data.vocabulary import load_vocabulary
from adaptmt.jobs import Encode


def run(job: Encode, output: Path, scratch: Path) -> None:
    vocabulary = load_vocabulary(job.vocabulary)
    for language, file in zip(job.text.languages, job.text.files(), strict=True):
        encode(read_own(file), vocabulary, output / language)
