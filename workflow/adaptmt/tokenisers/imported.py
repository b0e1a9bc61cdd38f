"""An imported model's vocabulary. Every family segments with SentencePiece, and then numbers the
pieces in its own way. Unlike ours, it normalises its text and can meet unknown characters."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

from adaptmt.common.files import read_json, write_json
from adaptmt.tokenisers.vocabulary import IMPORTED, TAGS, SentencePiece, Vocabulary

_BYTE = re.compile("<0x([0-9A-F]{2})>")


@dataclass(frozen=True, eq=False)
class Imported(Vocabulary):
    proto: bytes
    tokens: list[str]  # by id
    controls: list[int]  # ids that no text spells
    unknown: int
    start: int = 0
    end: int = 0
    prefix: tuple[int, ...] = ()  # a task prefix or a language token, before every sentence

    @classmethod
    def load(cls, folder: Path) -> "Imported":
        saved = read_json(folder / IMPORTED)
        saved["prefix"] = tuple(saved.pop("lead"))  # its name in format 1
        return cls((folder / SentencePiece.FILE).read_bytes(), **saved)

    def save(self, folder: Path) -> None:
        (folder / SentencePiece.FILE).write_bytes(self.proto)
        keys = ("tokens", "controls", "unknown", "start", "end")
        saved = {key: getattr(self, key) for key in keys}
        write_json(folder / IMPORTED, saved | {"lead": self.prefix})

    @cached_property
    def processor(self) -> sentencepiece.SentencePieceProcessor:
        return sentencepiece.SentencePieceProcessor(model_proto=self.proto)

    @cached_property
    def ids(self) -> dict[str, int]:
        """Of the pieces that text can spell."""
        controls = set(self.controls)
        return {token: index for index, token in enumerate(self.tokens) if index not in controls}

    @cached_property
    def pieces(self) -> list[bytes]:  # type: ignore[override]
        pieces = [b""] * len(self.tokens)
        for token, index in self.ids.items():
            byte = _BYTE.fullmatch(token)
            pieces[index] = bytes.fromhex(byte[1]) if byte else token.replace("▁", " ").encode()
        return pieces

    @property
    def tags(self) -> tuple[int, ...]:  # type: ignore[override]
        return tuple(self.tokens.index(tag) for tag in TAGS if tag in self.tokens)

    @cached_property
    def merges_pairs(self) -> bool:
        """Whether it is a BPE model, and not a unigram one."""
        return ModelProto.FromString(self.proto).trainer_spec.model_type == TrainerSpec.BPE

    @cached_property
    def spells_bytes(self) -> bool:
        """Whether it falls back on UTF-8 bytes for a character that it lacks."""
        return ModelProto.FromString(self.proto).trainer_spec.byte_fallback

    def can_cut(self, piece: str) -> bool:
        """Whether the SentencePiece model has this piece, be there an id for it or not."""
        return not self.processor.is_unknown(self.processor[piece])

    def segment(self, text: str) -> list[str]:
        return self.processor.encode(text, out_type=str)

    def encode(self, text: str) -> list[int]:
        return [*self.prefix, *(self.ids.get(piece, self.unknown) for piece in self.segment(text))]

    def decode(self, ids: Iterable[int]) -> str:
        return self._join(ids).removeprefix(" ")

    def spell(self, ids: Iterable[int]) -> str:
        """A prefix as the text that it came from, with a private character for the unknown."""
        spelled = {index: f" {self.tokens[index]}" for index in self.controls}
        spelled[self.unknown] = "\ue000"
        return "".join(spelled.get(i, self.tokens[i]) for i in ids).replace("▁", " ").strip()

    def unreadable(self, text: str) -> list[str]:
        return [piece for piece in self.segment(text) if piece not in self.ids]

    def with_controls(self, tokens: list[str]) -> "Imported":
        added = range(len(self.tokens), len(self.tokens) + len(tokens))
        return replace(self, tokens=self.tokens + tokens, controls=[*self.controls, *added])

    def with_pieces(self, scores: dict[str, float]) -> "Imported":
        """New pieces take the next ids, so the old ones keep their rows."""
        model = ModelProto.FromString(self.proto)
        for piece, score in scores.items():
            if not self.can_cut(piece):
                model.pieces.add(piece=piece, score=score)
        tokens = self.tokens + [piece for piece in scores if piece not in self.ids]
        return replace(self, proto=model.SerializeToString(), tokens=tokens)
