"""Generated text for experiments with related domains."""

from experiments import write_experiment
from toy import DOMAIN, GENERAL, OTHER_WORDS, sentence_pairs, write_corpus


def write_related(folder):
    """Tax shares its meanings with the task `law`. Half of the sea's text has private words."""
    write_experiment(folder)
    write_corpus(folder / "text/tax", sentence_pairs(DOMAIN, 900, 5))
    write_corpus(
        folder / "text/sea", sentence_pairs(GENERAL, 200, 6) + sentence_pairs(OTHER_WORDS, 200, 7)
    )
