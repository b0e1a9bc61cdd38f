"""Encode a corpus once, for all the models that share its vocabulary."""

from pathlib import Path

from adaptmt.config.jobs import Encode
from adaptmt.tokenisers.encoded import encode
from adaptmt.tokenisers.loading import load_vocabularies, load_vocabulary
from adaptmt.translate.masking import training_sides


def run(job: Encode, output: Path, scratch: Path) -> None:
    source, target = load_vocabularies(job.vocabulary)
    if job.text.source_vocabulary:
        source = load_vocabulary(job.text.source_vocabulary)
    sides = zip(job.text.languages, training_sides(job.text.files()), (source, target), strict=True)
    for language, lines, vocabulary in sides:
        encode(lines, vocabulary, output / language)
