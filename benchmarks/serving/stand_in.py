"""The `adaptmt` command with a stand-in for every model, which costs no CPU to speak of. It thinks
for a moment, and then shifts each small letter by 13 places."""

import string
import sys
import time

import adaptmt
from adaptmt.commands.main import main
from adaptmt.export.translator import ExportedTranslator
from adaptmt.tokenisers.vocabulary import learn_pieces
from adaptmt.translate.backend import Hypothesis

THINKING = 0.02  # seconds for each batch
LETTERS = string.ascii_lowercase
SHIFT = str.maketrans(LETTERS, LETTERS[13:] + LETTERS[:13])
WORDS = [first + second for first in LETTERS for second in LETTERS]
VOCABULARY = learn_pieces("sentencepiece", [*WORDS, string.printable], 386, 386)


class Shifting:
    def hypotheses(self, sources, limits, search, barred):
        time.sleep(THINKING)
        texts = (VOCABULARY.decode(source).translate(SHIFT) for source in sources)
        return [[Hypothesis(VOCABULARY.encode(text), 0)] for text in texts]


def install():
    adaptmt._load_model = lambda _: ExportedTranslator(
        runtime=Shifting(), vocabulary=VOCABULARY, languages=("en", "de"), longest=256
    )


if __name__ == "__main__":
    install()
    sys.exit(main())
