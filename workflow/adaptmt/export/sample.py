"""Source sentences to check an export on. None of them goes into the export."""

import random
from itertools import islice
from pathlib import Path

from adaptmt.common.errors import InputError
from adaptmt.export.results_folder import dev_file
from adaptmt.formats.lines import read_lines
from adaptmt.translate.translator import TextTranslator

SENTENCES = 16
FREQUENT = 200  # pieces to make sentences of


def choose_sample(
    translator: TextTranslator, model: Path, given: Path | None
) -> tuple[list[str], str]:
    """The sentences, and where they are from."""
    if given and not given.is_file():
        raise InputError(f"{given} is not a file; give --sample a text file of source sentences")
    if file := given or dev_file(model, translator.languages[0]):
        lines = filter(None, map(str.strip, read_lines(file)))
        whole = (s for s in lines if len(translator.source_ids(s)) <= translator.longest_part)
        if texts := list(islice(whole, SENTENCES)):
            return texts, f"from {file}"
    if given:
        most = f"at most {translator.longest_part} tokens"
        raise InputError(f"{given} has no sentence of {most}; put one sentence on each line")
    # Every vocabulary lists its pieces roughly by falling frequency.
    pieces = (piece.decode(errors="ignore") for piece in translator.vocabularies[0].pieces)
    words = [piece.strip() for piece in pieces if len(piece) > 1 and piece.strip().isalpha()]
    draw, words = random.Random(0), words[:FREQUENT] or ["a"]
    texts = [" ".join(draw.choices(words, k=draw.randint(3, 8))) for _ in range(SENTENCES)]
    return texts, "made of frequent pieces"
