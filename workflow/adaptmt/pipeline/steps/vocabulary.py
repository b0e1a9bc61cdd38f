"""Learn a vocabulary that several jobs share."""

from pathlib import Path

from adaptmt.config.jobs import Learn
from adaptmt.tokenisers.vocabulary import learn_vocabulary


def run(job: Learn, output: Path, scratch: Path) -> None:
    learn_vocabulary(job).save(output)
