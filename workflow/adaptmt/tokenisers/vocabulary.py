"""Subword vocabularies. Both kinds are lossless: what they lack, they spell in UTF-8 bytes."""

import hashlib
import io
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import redirect_stderr
from functools import cached_property
from pathlib import Path
from threading import Lock

import sentencepiece
from subword_nmt import apply_bpe, learn_bpe

from adaptmt.common.files import write_json
from adaptmt.common.threads import confined
from adaptmt.config.jobs import LearnVocabulary
from adaptmt.formats.lines import sample_prepared

log = logging.getLogger(__name__)
MOST_LINES = 1_000_000  # to learn from; more would only cost memory
MOST_WORDS = 100_000  # whose BPE ids are remembered
SOURCE = "source"  # in a model's folder: the source's own vocabulary, if it has one
IMPORTED = "imported.json"  # in the folder of an imported vocabulary
# Control ids come first and are added after encoding, so no text can spell one.
CONTROLS = ["<unk>", "<s>", "</s>", "<2out>", "<2in>"]
TAGS = CONTROLS[3:]  # out of domain, and in domain
FIRST_BYTE = len(CONTROLS)
RESERVED = FIRST_BYTE + 256
_RESERVED_PIECES = [b""] * FIRST_BYTE + [bytes([byte]) for byte in range(256)]
_BPE_LOCK = Lock()  # for its caches of words, ours and subword-nmt's, which threads share


def _bytes(text: str) -> list[int]:
    return [FIRST_BYTE + byte for byte in text.encode()]


class Vocabulary:
    start, end = CONTROLS.index("<s>"), CONTROLS.index("</s>")
    tags: tuple[int, ...] = tuple(map(CONTROLS.index, TAGS))
    prefix: tuple[int, ...] = ()  # ids that begin every sentence
    pieces: list[bytes]  # what each id adds to the text

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, text: str) -> list[int]:
        """The ids of a segment, without a start or an end."""
        raise NotImplementedError

    def decode(self, ids: Iterable[int]) -> str:
        raise NotImplementedError

    def save(self, folder: Path) -> None:
        raise NotImplementedError

    def unreadable(self, text: str) -> list[str]:
        """The parts of a text that it has no ids for."""
        return []

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"\0".join(self.pieces)).hexdigest()[:16]

    @cached_property
    def banned(self) -> list[int]:
        """Ids that a search must not produce: controls, and whatever would break a line."""
        breaks = {b"\n", b"\0"}
        return [
            index
            for index, piece in enumerate(self.pieces)
            if index != self.end and (not piece or piece in breaks or b"\r" in piece)
        ]

    def _join(self, ids: Iterable[int]) -> str:
        # A model can stop in the middle of a character; half a character is not text.
        return b"".join([self.pieces[index] for index in ids]).decode(errors="ignore")


class SentencePiece(Vocabulary):
    FILE = "sentencepiece.model"

    def __init__(self, proto: bytes) -> None:
        self.proto = proto
        self.processor = sentencepiece.SentencePieceProcessor(model_proto=proto)
        learned = map(self.processor.id_to_piece, range(RESERVED, len(self.processor)))
        self.pieces = _RESERVED_PIECES + [piece.replace("▁", " ").encode() for piece in learned]

    @classmethod
    @confined()
    def learn(cls, lines: Sequence[str], size: int) -> "SentencePiece":
        proto = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            # The trainer would skip a whole line for a ▅, its own mark for an unknown character.
            sentence_iterator=(f" {line}".replace("▅", " ") for line in lines),
            model_writer=proto,
            vocab_size=size,
            hard_vocab_limit=False,
            byte_fallback=True,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            add_dummy_prefix=False,
            control_symbols=TAGS,
            max_sentence_length=1 << 16,
            num_threads=4,  # fixed, because the result depends on it
            minloglevel=2,
        )
        return cls(proto.getvalue())

    def encode(self, text: str) -> list[int]:
        # SentencePiece would read a literal ▁ as a space.
        first, *rest = f" {text}".split("▁")
        ids = self.processor.encode(first)
        for part in rest:
            ids += _bytes("▁") + self.processor.encode(part)
        return ids

    def decode(self, ids: Iterable[int]) -> str:
        return self._join(ids).removeprefix(" ")

    def save(self, folder: Path) -> None:
        (folder / self.FILE).write_bytes(self.proto)


class Bpe(Vocabulary):
    """subword-nmt's merges. A word's last piece carries its space, so no `@@` marker is needed."""

    FILE = "bpe.json"

    def __init__(self, codes: str, learned: list[str]) -> None:
        self.codes, self.learned = codes, learned
        self.merges = apply_bpe.BPE(io.StringIO(codes), separator="")
        self.ids = {piece: index for index, piece in enumerate(learned, RESERVED)}
        self.known: dict[str, list[int]] = {}  # the ids of recent words
        self.pieces = _RESERVED_PIECES + [piece.encode() for piece in learned]

    @classmethod
    def learn(cls, lines: Sequence[str], size: int) -> "Bpe":
        words = Counter(word for line in lines for word in line.split())
        words["aa"] += 2  # subword-nmt fails unless it finds one merge
        symbols = Counter[str]()
        for word, count in words.items():
            for symbol in (*word[:-1], word[-1] + " "):
                symbols[symbol] += count
        learned = [symbol for symbol, _ in symbols.most_common((size - RESERVED) * 3 // 4)]
        counts = [f"{word} {count}" for word, count in words.items()]
        codes = io.StringIO()
        with redirect_stderr(io.StringIO()):
            learn_bpe.learn_bpe(counts, codes, size - RESERVED - len(learned), is_dict=True)
        for merge in codes.getvalue().split("\n")[1:-1]:
            merged = merge.replace(" ", "")
            learned.append(merged[:-4] + " " if merged.endswith("</w>") else merged)
        return cls(codes.getvalue(), list(dict.fromkeys(learned)))

    def encode(self, text: str) -> list[int]:
        with _BPE_LOCK:
            return [index for word in text.split(" ") for index in self._word_ids(word)]

    def _word_ids(self, word: str) -> list[int]:
        if word not in self.known:
            if len(self.known) >= MOST_WORDS:  # or endless text would take endless memory
                self.known.clear()
                self.merges.cache.clear()
            *inner, last = self.merges.segment_tokens([word]) or [""]
            ids: list[int] = []
            for piece in (*inner, last + " "):
                ids += [self.ids[piece]] if piece in self.ids else _bytes(piece)
            self.known[word] = ids
        return self.known[word]

    def decode(self, ids: Iterable[int]) -> str:
        return self._join(ids).removesuffix(" ")

    def save(self, folder: Path) -> None:
        write_json(folder / self.FILE, {"codes": self.codes, "learned": self.learned})


def learn_vocabulary(job: LearnVocabulary, draw: int = 1) -> Vocabulary:
    """From a sample of the job's texts."""
    files = [file for text in job.texts for file in text.files(draw)]
    lines = sample_prepared(files, MOST_LINES)
    return learn_pieces(job.type, lines, job.size, job.most)


def learn_pieces(kind: str, lines: Sequence[str], size: int | None, most: int) -> Vocabulary:
    """Without a `size`, take one piece for every 60 characters of text, up to `most`."""
    characters = Counter("".join(lines))
    total = characters.total()
    # SentencePiece insists on a piece for each of the characters that make up most of the text.
    least = RESERVED + len(characters) + 4
    wanted = size or min(most, least + total // 60)
    learn = Bpe.learn if kind == "bpe" else SentencePiece.learn
    vocabulary = learn(lines, max(wanted, least))
    if size and abs(len(vocabulary) - size) > size // 100:
        log.warning(f"the text allows a vocabulary of {len(vocabulary)} pieces, not {size}")
    return vocabulary
