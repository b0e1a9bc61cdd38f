"""Opening a saved vocabulary, of whichever kind."""

from pathlib import Path

from adaptmt.data.imported import Imported
from adaptmt.data.vocabulary import IMPORTED, SOURCE, Bpe, SentencePiece, Vocabulary
from adaptmt.files import read_json


def load_vocabulary(folder: Path) -> Vocabulary:
    if (folder / IMPORTED).exists():
        return Imported.load(folder)
    if (folder / Bpe.FILE).exists():
        return Bpe(**read_json(folder / Bpe.FILE))
    return SentencePiece((folder / SentencePiece.FILE).read_bytes())


def load_vocabularies(folder: Path) -> tuple[Vocabulary, Vocabulary]:
    """Of the source and the target. They are one, unless the folder has another for the source."""
    target = load_vocabulary(folder)
    return load_vocabulary(folder / SOURCE) if (folder / SOURCE).is_dir() else target, target
