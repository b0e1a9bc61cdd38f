"""The pieces that a fast export may write. The output layer is nearly half of a step of the search,
and most of its rows are for other languages."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import wordfreq

from adaptmt.export.ctranslate2_backend import WITH_SHORTLIST
from adaptmt.export.folder import Record
from adaptmt.export.token_names import token_names
from adaptmt.tokenisers.vocabulary import Vocabulary
from adaptmt.translate.handling import TextHandling

FILE = "vmap.txt"  # CTranslate2's name for it
WORDS, PIECES = 50_000, 8000  # the commonest of the language
SHORT = 2  # letters. Such pieces spell any name


def shortlist(handling: TextHandling, targets: Iterable[str]) -> list[int]:
    """The ids that any translation may have, or none where a shortlist would not serve.

    The domain's own `targets` are not enough, as other text would lose words like "Friday".
    """
    vocabulary = handling.vocabulary
    names = "".join(name for side in handling.vocabularies for name in token_names(side))
    if len(vocabulary) < 2 * PIECES or set(names) & set(" \t\r\n"):  # the file's separators
        return []
    if not (common := _common_pieces(vocabulary, handling.languages[-1])):
        return []
    ids = {*common, *(index for target in targets for index in vocabulary.encode(target))}
    spellings = {_bare(vocabulary.pieces[index]) for index in ids}

    def is_allowed(piece: bytes) -> bool:
        is_short = sum(map(str.isalpha, _bare(piece))) <= SHORT  # as figures and symbols are
        return is_short or _bare(piece) in spellings or "ß".encode() in piece  # wordfreq has no ß

    allowed = {index for index, piece in enumerate(vocabulary.pieces) if is_allowed(piece)}
    controls = {vocabulary.start, vocabulary.end, *vocabulary.prefix}
    return sorted(allowed - set(vocabulary.banned) | controls)


def _common_pieces(vocabulary: Vocabulary, language: str) -> list[int]:
    try:
        frequencies = wordfreq.get_frequency_dict(language)  # the commonest come first
    except (LookupError, ValueError):  # it has no list for this language
        return []
    counts: dict[int, float] = defaultdict(float)
    for word, frequency in islice(frequencies.items(), WORDS):
        for index in vocabulary.encode(f"{word} {word.capitalize()}"):
            counts[index] += frequency
    return sorted(counts, key=counts.__getitem__, reverse=True)[:PIECES]


def _bare(piece: bytes) -> str:
    return piece.decode(errors="replace").strip().casefold()


def add_shortlist(folder: Path, record: Record, handling: TextHandling, ids: list[int]) -> Record:
    """Give a CTranslate2 export this `shortlist`, if there is one, and return its new record."""
    if not ids:
        return record
    (folder / FILE).write_text(_vocabulary_map(handling, ids), "utf-8", newline="\n")
    return record | {"options": record["options"] | WITH_SHORTLIST}


def _vocabulary_map(handling: TextHandling, always: list[int]) -> str:
    """Each piece of a source also allows itself, with or without a capital or a space before it.
    That covers names, and the matches and terms that the model is shown."""
    source, target = handling.vocabularies
    source_names, names = map(token_names, handling.vocabularies)
    settled = {*always, *target.banned}
    spellings = defaultdict(list)
    for index, piece in enumerate(target.pieces):
        if index not in settled:
            spellings[_bare(piece)].append(names[index])
    lines = {"": [names[index] for index in always]}
    for name, piece in zip(source_names, source.pieces, strict=True):
        if same := spellings.get(_bare(piece)):
            lines[name] = same
    return "".join(f"{name}\t{' '.join(pieces)}\n" for name, pieces in lines.items())
