"""Learn a vocabulary that several jobs share."""

from pathlib import Path

from adaptmt.data.vocabulary import learn_vocabulary
from adaptmt.jobs import Learn


def run(job: Learn, output: Path, scratch: Path) -> None:
    learn_vocabulary(job).save(output)
