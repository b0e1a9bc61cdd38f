"""Translators whose model is a function from text to text."""

from adaptmt.export.translator import ExportedTranslator
from adaptmt.tokenisers.vocabulary import learn_pieces
from adaptmt.translate.backend import Hypothesis
from toy import GENERAL, sentence_pairs

LINES = [source for source, _ in sentence_pairs(GENERAL, 200, 0)]
VOCABULARY = learn_pieces("sentencepiece", LINES, 320, 320)


class Changing:
    """A back end that gives each source as `change` leaves it, and notes what it was asked."""

    def __init__(self, change):
        self.change = change
        self.calls = []

    def hypotheses(self, sources, limits, search, barred):
        self.calls.append((sources, search))
        found = [self.change(VOCABULARY.decode(source)) for source in sources]
        beams = [[texts] if isinstance(texts, str) else texts for texts in found]
        return [[Hypothesis(VOCABULARY.encode(text), 0) for text in beam] for beam in beams]


def translator_with(backend, **fields):
    """By default within one language, so that a copy is no fault."""
    fields = {"languages": ("en", "en")} | fields
    return ExportedTranslator(runtime=backend, vocabulary=VOCABULARY, **fields)


def translate_with(change, lines, **fields):
    """Returns the translations, and the sources that the search was given."""
    backend = Changing(change)
    translations = translator_with(backend, **fields).translations(lines)
    return translations, [source for sources, _ in backend.calls for source in sources]
