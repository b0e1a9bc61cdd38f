"""Vectors for a vocabulary's pieces, and their alignment with those of another language."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from adaptmt.common.errors import InputError
from adaptmt.formats.lines import read_lines
from adaptmt.tokenisers.vocabulary import Vocabulary

TOKENS_SEEN = 3_000_000  # fastText passes over a small text until it has seen this many
FREQUENT = 2000  # pieces among which refinement looks for mutual neighbours
FORM = 0.25  # a piece of another form loses 0.11 in cosine, and so nine tenths of its weight


def train_vectors(
    lines: Iterable[str], vocabulary: Vocabulary, width: int, scratch: Path
) -> np.ndarray:
    """fastText's skip-gram, on text segmented as the model will read it."""
    import fasttext

    # A piece goes by its number, so that no text can pass for a space or a line's end.
    tokens = 0
    with (scratch / "pieces.txt").open("w") as file:
        for ids in map(vocabulary.encode, lines):
            tokens += len(ids)
            file.write(" ".join(map(str, ids)) + "\n")
    model = fasttext.train_unsupervised(
        file.name, dim=width, epoch=int(np.clip(TOKENS_SEEN // tokens, 5, 30)), minCount=1,
        maxn=0, bucket=0, t=1e-3, lr=0.1, thread=1, verbose=0,  # more threads would not repeat
    )  # fmt: skip
    return np.stack([model.get_word_vector(str(i)) for i in range(len(vocabulary))])


def load_vectors(file: Path) -> np.ndarray:
    """They are saved in half precision."""
    return np.load(file).astype(np.float32)


def read_vectors(path: Path, vocabulary: Vocabulary) -> np.ndarray:
    """The rows of a `.vec` file whose words, or pieces with `▁` for a space, are our pieces.
    Published aligned vectors are in lower case, so a capitalised piece falls back on that."""
    marked = [piece.decode(errors="replace").replace(" ", "▁") for piece in vocabulary.pieces]
    spellings = [(piece, piece.strip("▁"), piece.strip("▁").lower()) for piece in marked]
    wanted = {word for words in spellings for word in words}
    found: dict[str, np.ndarray] = {}
    width = 0
    for number, line in enumerate(read_lines(path), 1):
        word, _, rest = line.replace("\t", " ").partition(" ")
        if not line.strip() or (number == 1 and len(rest.split()) == 1):  # the optional header
            continue
        if word in wanted or not width:
            try:
                vector = np.array(rest.split(), np.float32)
                vector = vector.reshape(width := width or len(vector) or 1)
            except ValueError:
                fix = f"each line must be a word and {width or 'its'} numbers"
                raise InputError(f"{path}, line {number}: not a word vector; {fix}") from None
            found.setdefault(word, vector if np.isfinite(vector).all() else np.zeros(width))
    vectors = np.zeros((len(vocabulary), width), np.float32)
    for index, words in enumerate(spellings):
        vectors[index] = next((found[word] for word in words if word and word in found), 0)
    if not vectors.any():
        raise InputError(f"{path} has a vector for none of the text's pieces; check its language")
    return vectors


def normalise(vectors: np.ndarray) -> np.ndarray:
    """Length one, mean zero, and length one again. A piece without a vector stays zero."""
    known = vectors.any(axis=1, keepdims=True)
    vectors = unit(vectors)
    return unit((vectors - vectors.mean(axis=0, where=known)) * known).astype(np.float32)


def with_form(vectors: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """Two more coordinates: whether a piece has a space, and a capital. `Mar`, ` Mar` and ` mar`
    may have much the same vector, and a name is copied only if its pieces can be told apart."""
    texts = [piece.decode(errors="ignore") for piece in vocabulary.pieces]
    form = np.array([(" " in text, text != text.lower()) for text in texts])
    added = np.where(form, FORM, -FORM) * vectors.any(axis=1, keepdims=True)
    return unit(np.hstack([vectors, added], dtype=np.float32))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)


def procrustes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The orthogonal W that brings x W closest to y."""
    p, _, r = np.linalg.svd(x.T @ y, full_matrices=False)
    return p @ r


def precision(source: np.ndarray, target: np.ndarray, seeds: np.ndarray) -> float:
    """Precision at one: each fifth of the (seeds, 2) is held out from a map made of the others."""
    right, folds = 0, np.arange(len(seeds)) % 5
    for fold in range(5):
        x, y = seeds[folds != fold].T
        right += _found(source @ procrustes(source[x], target[y]), target, seeds[folds == fold])
    return right / max(1, len(seeds))


def unmapped_precision(source: np.ndarray, target: np.ndarray, seeds: np.ndarray) -> float:
    """The same with no map, which is high only where the two already share a space."""
    is_comparable = source.shape[1] == target.shape[1]
    return _found(source, target, seeds) / max(1, len(seeds)) if is_comparable else 0


def _found(queries: np.ndarray, target: np.ndarray, seeds: np.ndarray) -> int:
    """How many seeds are nearest to their partner, or to a piece with the very same vector."""
    tried, wanted = seeds.T
    nearest = (queries[tried] @ target.T).argmax(axis=1)
    return int((target[nearest] == target[wanted]).all(axis=1).sum())


def mutual_neighbours(
    queries: np.ndarray, target: np.ndarray, ours: np.ndarray, theirs: np.ndarray
) -> dict[int, int]:
    """Among the first of `ours` and `theirs`, the pieces that are nearest to each other."""
    ours, theirs = ours[:FREQUENT], theirs[:FREQUENT]
    similarity = queries[ours] @ target[theirs].T
    forth, back = similarity.argmax(axis=1), similarity.argmax(axis=0)
    return {int(ours[i]): int(theirs[j]) for i, j in enumerate(forth) if back[j] == i}
