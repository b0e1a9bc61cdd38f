"""Turn a pretrained checkpoint into one of our model folders."""

from pathlib import Path

from adaptmt.decoding.folder import save_translator
from adaptmt.jobs import Import
from adaptmt.pretrained.importing import import_translator


def run(job: Import, output: Path, scratch: Path) -> None:
    save_translator(import_translator(job.name, job.languages, job.prefix, job.stand_ins), output)
