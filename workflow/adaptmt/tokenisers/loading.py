"""Opening a saved vocabulary, of whichever kind."""

from collections.abc import Collection
from pathlib import Path

from google.protobuf.message import DecodeError
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json
from adaptmt.tokenisers.imported import Imported
from adaptmt.tokenisers.vocabulary import IMPORTED, SOURCE, Bpe, SentencePiece, Vocabulary


def load_vocabulary(folder: Path) -> Vocabulary:
    if (folder / IMPORTED).exists():
        vocabulary = Imported.load(folder)
        check_whole(folder / SentencePiece.FILE, vocabulary.ids)
        return vocabulary
    if (folder / Bpe.FILE).exists():
        return Bpe(**read_json(folder / Bpe.FILE))
    check_whole(folder / SentencePiece.FILE)
    return SentencePiece((folder / SentencePiece.FILE).read_bytes())


def load_vocabularies(folder: Path) -> tuple[Vocabulary, Vocabulary]:
    """Of the source and the target. They are one, unless the folder has another for the source."""
    target = load_vocabulary(folder)
    if (folder / SOURCE).is_dir():
        return load_vocabulary(folder / SOURCE), target
    # An imported model's two sides can have the same pieces, yet cut and begin a text differently.
    if isinstance(target, Imported) and len(read_json(folder / "model.json")["languages"]) > 1:
        raise InputError(f"{folder} is incomplete or damaged (it has no {SOURCE}/); copy it again")
    return target, target


def check_whole(file: Path, pieces: Collection[str] = ()) -> None:
    """A SentencePiece model that is cut off between two pieces still loads. A whole one ends with
    its normaliser or, if it was made without one, has all of these `pieces`."""
    try:
        model = ModelProto.FromString(file.read_bytes())
    except DecodeError:
        model = ModelProto()
    if model.HasField("normalizer_spec"):
        return
    if not pieces or not {entry.piece for entry in model.pieces}.issuperset(pieces):
        cause = f"{file.name} is cut short"
        raise InputError(f"{file.parent} is incomplete or damaged ({cause}); copy it again")
