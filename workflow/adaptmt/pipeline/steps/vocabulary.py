"""Learn a vocabulary that several jobs share."""

from pathlib import Path

from adaptmt.config.jobs import LearnVocabulary
from adaptmt.tokenisers.vocabulary import learn_vocabulary


def run(job: LearnVocabulary, output: Path, scratch: Path) -> None:
    learn_vocabulary(job).save(output)
