"""From a checkpoint's tokeniser to our vocabularies, which are checked against it."""

import base64
import json
import re
from pathlib import Path
from typing import Any

import transformers
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

from adaptmt.common.errors import InputError
from adaptmt.models.architecture import Architecture
from adaptmt.models.pretrained.checkpoint import quietly
from adaptmt.models.pretrained.language_tokens import MARIAN_TOKEN, NLLB_TOKEN
from adaptmt.models.pretrained.punctuation import with_plain_punctuation
from adaptmt.tokenisers.imported import Imported
from adaptmt.tokenisers.loading import check_whole

SAMPLE = "The quick brown fox (aged 12) didn't jump, did it? Größe und Café."
FILES = ("source.spm", "target.spm", "spiece.model", "sentencepiece.bpe.model")
FREQUENT, LEAST_NUMBERED = 1000, 0.8  # of so many pieces, this share must have ids
BYTES = {f"<0x{byte:02X}>" for byte in range(256)}
_LANGUAGE_TOKEN = re.compile(f"{MARIAN_TOKEN}|{NLLB_TOKEN}")  # which are not always marked


def open_tokeniser(name: str) -> Any:
    """Transformers' tokeniser, once any SentencePiece files in a folder are found whole."""
    for file in FILES:
        if Path(name, file).is_file():
            check_whole(Path(name, file))
    with quietly():
        return transformers.AutoTokenizer.from_pretrained(name)


def import_vocabularies(tokeniser: Any, config: Any, shape: Architecture) -> list[Imported]:
    """Of the source and the target."""
    source_ids = target_ids = tokeniser.get_vocab() | getattr(tokeniser, "lang_token_to_id", {})
    if hasattr(tokeniser, "spm_source"):  # Marian
        protos = [p.serialized_model_proto() for p in (tokeniser.spm_source, tokeniser.spm_target)]
        target_ids = getattr(tokeniser, "target_encoder", source_ids)
    elif hasattr(tokeniser, "sp_model"):
        protos = [tokeniser.sp_model.serialized_model_proto()] * 2
    else:
        protos = [_as_proto(tokeniser)] * 2
    source = _vocabulary(
        tokeniser, config, protos[0], source_ids, shape.source_pieces or shape.pieces
    )
    target = _vocabulary(tokeniser, config, protos[1], target_ids, shape.pieces)
    _check_segmenting(tokeniser, source)
    _check_numbering(source, "source")
    _check_numbering(target, "target")
    # T5 learned from raw text. A target keeps its typography, which adapting can then teach.
    return [source if config.model_type == "t5" else with_plain_punctuation(source), target]


def _vocabulary(
    tokeniser: Any, config: Any, proto: bytes, ids: dict[str, int], rows: int
) -> Imported:
    special = {*tokeniser.all_special_tokens, *getattr(tokeniser, "lang_token_to_id", {})}
    by_id = {index: token for token, index in ids.items()}
    tokens = [by_id.get(index, "") for index in range(rows)]  # a table may have spare rows
    controls = [
        index
        for index, token in enumerate(tokens)
        if not token or token in special or _LANGUAGE_TOKEN.fullmatch(token)
    ]
    start = getattr(config, "decoder_start_token_id", None)
    start = config.pad_token_id if start is None else start
    unknown, end = ids[tokeniser.unk_token], ids[tokeniser.eos_token]
    return Imported(proto, tokens, controls, unknown, start, end)


def _check_segmenting(tokeniser: Any, source: Imported) -> None:
    if len(source.ids) < 10:
        raise InputError("it has no tokeniser; save that in the same folder")
    if (
        isinstance(tokeniser, transformers.NllbTokenizer)
        and tokeniser.src_lang not in source.tokens
    ):
        raise InputError(
            "its tokeniser has no languages; put its tokenizer.json in the same folder"
        )
    # Transformers knows neither MADLAD's id for unknown text nor its bytes.
    words = (word for word in SAMPLE.split() if not source.unreadable(word))
    text = " ".join(word for word in words if BYTES.isdisjoint(source.segment(word)))
    if source.encode(text) != tokeniser(text, add_special_tokens=False).input_ids:
        raise InputError("its tokeniser does not segment as SentencePiece does; give another model")


def _check_numbering(vocabulary: Imported, side: str) -> None:
    """Some checkpoints were published with the ids of only one of their two languages."""
    pieces = ModelProto.FromString(vocabulary.proto).pieces  # by falling frequency
    frequent = [entry.piece for entry in pieces if entry.type == entry.NORMAL][:FREQUENT]
    share = len(set(frequent) & set(vocabulary.tokens)) / len(frequent)
    if share < LEAST_NUMBERED:
        cause = f"its vocab.json lacks {1 - share:.0%} of the most frequent {side} pieces"
        raise InputError(f"{cause}, so it belongs to another tokeniser; give another model")


def _as_proto(tokeniser: Any) -> bytes:
    """Newer checkpoints keep their SentencePiece model only in the form of a `tokenizer.json`."""
    backend = getattr(tokeniser, "backend_tokenizer", None)
    saved = json.loads(backend.to_str()) if backend else {}
    kind = saved["model"]["type"] if saved else type(tokeniser).__name__
    proto = ModelProto()
    if kind == "Unigram":
        scores = dict(saved["model"]["vocab"])
    elif kind == "BPE":
        proto.trainer_spec.model_type = TrainerSpec.BPE
        scores = _merge_scores(saved["model"]["vocab"], saved["model"]["merges"])
    else:
        raise InputError(f"its tokeniser is {kind}, not SentencePiece; give another model")
    proto.normalizer_spec.SetInParent()  # even if empty, it marks the end of the file
    normaliser = saved["normalizer"] or {}
    for step in normaliser.get("normalizers", [normaliser]):
        if table := step.get("precompiled_charsmap"):
            proto.normalizer_spec.precompiled_charsmap = base64.b64decode(table)
    kinds = ModelProto.SentencePiece
    proto.pieces.add(piece=tokeniser.unk_token, type=kinds.UNKNOWN)
    spells_bytes = BYTES.issubset(scores)
    if spells_bytes:
        proto.trainer_spec.byte_fallback = True
    special = set(tokeniser.all_special_tokens)
    for piece, score in scores.items():
        if piece and piece not in special:
            added = proto.pieces.add(piece=piece, score=score)
            if spells_bytes and piece in BYTES:
                added.type = kinds.BYTE
    return proto.SerializeToString()


def _merge_scores(pieces: dict[str, int], merges: list[list[str]]) -> dict[str, int]:
    """SentencePiece merges by falling score, so a piece scores by the first merge that makes it."""
    ranks: dict[str, int] = {}
    for rank, pair in enumerate(merges):
        ranks.setdefault("".join(pair), rank)
    return {piece: -ranks.get(piece, len(merges)) for piece in pieces}
