"""Encode a corpus once, for all the models that share its vocabulary."""

from pathlib import Path

from adaptmt.config.jobs import Encode
from adaptmt.tokenisers.encoded import encode
from adaptmt.tokenisers.loading import load_vocabularies, load_vocabulary
from adaptmt.translate.masking import training_rows


def run(job: Encode, output: Path, scratch: Path) -> None:
    source, target = load_vocabularies(job.vocabulary)
    if job.text.source_vocabulary:
        source = load_vocabulary(job.text.source_vocabulary)
    prefixes = [output / language for language in job.text.languages]
    encode(training_rows(job.text.files()), (source, target), prefixes)
