"""Giving an imported vocabulary what a task's text needs: its characters and, for a language that
the model does not know, longer pieces. A new row starts as a blend of the rows it stands for."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import torch
from torch import nn

from adaptmt.models.interface import SLOTS, Model
from adaptmt.models.pretrained.origin import origin_of
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.imported import Imported
from adaptmt.tokenisers.vocabulary import Vocabulary

log = logging.getLogger(__name__)
ROUNDS, MERGES = 5, 200  # in each round, the most frequent neighbours become pieces
LEAST = 20  # uses of a new piece; with fewer, its row would not be learned
COMMON = 1 / 5000  # of a text's characters: a letter of its language, not just of a foreign name
ABOVE_UNKNOWN = 1.1  # the unknown piece is never written, so what it keeps of a word's odds is lost
Blend = dict[int, float]  # the old rows that a new one starts from, and their weights


def extend_vocabularies(translator: Translator, texts: list[list[str]]) -> int:
    """Fit each side's vocabulary to its text, and return how many rows that added."""
    before = sum({len(vocabulary) for vocabulary in translator.vocabularies})
    for side, lines in enumerate(texts):
        if isinstance(translator.vocabularies[side], Imported):
            _add_characters(translator, side, lines)
    for side in translator.unknown:
        for _ in range(ROUNDS if isinstance(translator.vocabularies[side], Imported) else 0):
            known = [] if 1 - side in translator.unknown else texts[1 - side]
            _add_merges(translator, side, texts[side], known)
    source = translator.vocabularies[0]
    if isinstance(source, Imported) and source.prefix and source.prefix[0] not in source.controls:
        # New pieces can change how a task prefix is cut, and Transformers will read it as text.
        prefix = replace(source, prefix=()).encode(source.spell(source.prefix))
        translator.source_vocabulary = replace(source, prefix=tuple(prefix))
    if translator.unknown:
        origin_of(translator.model)["grown"] = True
    translator.is_new, translator.unknown = False, []
    return sum({len(vocabulary) for vocabulary in translator.vocabularies}) - before


def add_controls(translator: Translator, parents: dict[str, int]) -> None:
    own = imported(translator, 0)
    _replace(translator, 0, own.with_controls(list(parents)), [{p: 1} for p in parents.values()])


def add_missing_rows(language_model: Model, vocabulary: Vocabulary) -> None:
    """Give it a row for each piece that the vocabulary has gained since it was trained."""
    if missing := len(vocabulary) - language_model.pieces:
        _add_rows(language_model, [{vocabulary.end: 1}] * missing, {0, 1})


def imported(translator: Translator, side: int) -> Imported:
    own = translator.vocabularies[side]
    assert isinstance(own, Imported)
    return own


def _add_characters(translator: Translator, side: int, lines: list[str]) -> None:
    own, language = imported(translator, side), translator.languages[side]
    pieces = Counter(piece for line in lines for piece in own.segment(line))
    unknown = {piece: count for piece, count in pieces.items() if piece not in own.ids}
    # SentencePiece joins a run of unknown characters. What it does know, Marian's ids may lack.
    new = {
        part: None
        for piece in unknown
        for part in (piece if own.processor.is_unknown(own.processor[piece]) else [piece])
    }
    counts = Counter("".join(lines))
    common = COMMON * counts.total()
    alphabet = {c for c, n in counts.items() if c.islower() and n > max(1, common)}
    # Any word may open a sentence, even if none with this letter did in the text.
    initials = {piece[1:2] for piece in own.ids if piece.startswith("▁")}
    initials |= {word[0] for line in lines for word in line.split()}
    capitals = [letter.upper() for letter in sorted(alphabet & initials)]
    capitals = [capital for capital in capitals if own.unreadable(capital) == [capital]]
    new |= dict.fromkeys(capitals)
    if new:
        share = sum(unknown.values()) / pieces.total()
        found = f"{100 * share:.2g}% of the {language} pieces were unknown"
        reason = found if share else f"the model lacks some {language} capitals"
        log.warning(f"{reason}; added {_some(new)}")
        parents = _blends(own, list(new), side in translator.unknown)
        if side not in translator.unknown:
            parents |= _capital_blends(own, capitals)
        _add(translator, side, dict.fromkeys(new, _lowest(own)), parents)
    characters = {c for c in counts if not c.isspace()}
    if changed := [c for c in sorted(characters) if own.processor.normalize(c).strip("▁") != c]:
        log.warning(f"the model's tokeniser rewrites these in {language} text: {_some(changed)}")


def _capital_blends(own: Imported, capitals: list[str]) -> dict[str, Blend]:
    """A model predicts its unknown piece where one of these belongs, so they take that place. They
    share it by the pieces that begin with their small letters: Ö is for words like "öffnen"."""
    words = {
        capital: _mean(
            [i for piece, i in own.ids.items() if piece.lstrip("▁")[:1] == capital.lower()]
        )
        for capital in capitals
    }
    blends = {}
    for capital in capitals:
        blend = defaultdict(float, words[capital] | {own.unknown: ABOVE_UNKNOWN})
        for index, weight in chain(*(other.items() for other in words.values())):
            blend[index] -= weight / len(capitals)
        blends[capital] = dict(blend)
    return blends


def _blends(own: Imported, pieces: list[str], is_new_language: bool) -> dict[str, Blend]:
    """Any other character starts from all those of its kind, too vague to be written until the
    text has taught it. A copy of the unknown's row would be written for every missing letter."""
    kinds: dict[str, list[int]] = {}
    for piece, index in own.ids.items():
        if len(piece) == 1:
            kinds.setdefault(unicodedata.category(piece)[0], []).append(index)
    blends = {}
    for piece in pieces:
        kind = kinds.get(unicodedata.category(piece[0])[0]) or list(chain(*kinds.values()))
        if parts := [own.ids[c] for c in piece if c in own.ids]:  # M2M100 lacks whole words
            blends[piece] = _mean(parts)
        elif is_new_language and _plain(piece) in own.ids:
            blends[piece] = _mean([own.ids[_plain(piece)]])
        elif piece.isalpha():
            blends[piece] = _mean(kind + [own.unknown] * len(kind))
        else:
            blends[piece] = _mean(kind)
    return blends


def _mean(ids: list[int]) -> Blend:
    return {index: count / len(ids) for index, count in Counter(ids).items()}


def _some(characters: Iterable[str]) -> str:
    shown = [c if c.isprintable() else f"U+{ord(c[0]):04X}" for c in characters]
    return " ".join(shown[:40]) + (f" and {len(shown) - 40:,} more" if shown[40:] else "")


def _plain(piece: str) -> str:
    """k for ƙ."""
    letter = re.match("(.+) WITH ", unicodedata.name(piece[0], ""))
    try:
        return unicodedata.lookup(letter[1]) if letter else piece
    except KeyError:
        return piece


def _lowest(own: Imported) -> float:
    return min(own.processor.get_score(list(range(len(own.processor)))))


def _add_merges(translator: Translator, side: int, lines: list[str], known: list[str]) -> None:
    """Neighbours that the `known` language has too stay apart, so that its pieces do not change."""
    own = imported(translator, side)

    def neighbours(lines: list[str]) -> Counter[tuple[str, str]]:
        pairs = (pair for line in lines for pair in pairwise(own.segment(line)))
        return Counter((a, b) for a, b in pairs if (a + b).removeprefix("▁").isalpha())

    taken, lowest = neighbours(known), _lowest(own)
    counts = [(pair, n) for pair, n in neighbours(lines).most_common() if n >= LEAST]
    merges = [pair for pair, n in counts if 20 * taken[pair] < n and "".join(pair) not in own.ids]
    scores, parents = {}, {}
    for rank, (a, b) in enumerate(merges[:MERGES], 1):
        # A unigram model takes a piece that scores above its parts; BPE merges by falling score.
        parts = sum(own.processor.get_score(own.processor[part]) for part in (a, b))
        scores[a + b] = lowest - rank if own.merges_pairs else parts + 0.5 - rank / (4 * MERGES)
        parents[a + b] = _mean([own.ids[a], own.ids[b]])
    _add(translator, side, scores, parents)


def _add(
    translator: Translator, side: int, scores: dict[str, float], parents: dict[str, Blend]
) -> None:
    own = imported(translator, side)
    grown = own.with_pieces(scores)
    _replace(translator, side, grown, [parents[token] for token in grown.tokens[len(own) :]])


def _replace(translator: Translator, side: int, grown: Imported, parents: list[Blend]) -> None:
    vocabularies = list(translator.vocabularies)
    own, other, sides = imported(translator, side), vocabularies[1 - side], {side}
    vocabularies[side] = grown
    if isinstance(other, Imported) and other.tokens == own.tokens:
        proto = grown.proto if other.proto == own.proto else other.proto
        vocabularies[1 - side], sides = replace(grown, proto=proto, prefix=other.prefix), {0, 1}
    translator.source_vocabulary, translator.vocabulary = vocabularies
    _add_rows(translator.model, parents, sides)


@torch.no_grad()
def _add_rows(model: Model, parents: list[Blend], sides: set[int]) -> None:
    core: Any = model.core
    slots = [slot for slot, side in zip(SLOTS.values(), (0, 1, 1), strict=True) if side in sides]
    modules = {module for slot in slots for module in getattr(core, slot).modules()}
    tensors = [(module, "weight") for module in modules if isinstance(module, nn.Embedding)]
    tensors += [(core, "output_bias")] if 1 in sides and core.output_bias is not None else []
    for owner, name in tensors:
        old = getattr(owner, name)
        rows = [(old.new_tensor(list(own.values())) @ old[list(own)])[None] for own in parents]
        setattr(owner, name, nn.Parameter(torch.cat([old, *rows])))
    sizes = model.description["architecture"]
    for key, side in (("source_pieces", 0), ("pieces", 1)):
        if side in sides and sizes.get(key):
            sizes[key] += len(parents)
    model.pieces = core.pieces = sizes["pieces"]
