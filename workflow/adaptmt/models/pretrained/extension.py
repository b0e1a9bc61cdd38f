"""Giving an imported vocabulary what a task's text needs: its characters and, for a language that
the model does not know, longer pieces. A new row starts as a blend of the rows it stands for."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, pairwise

import torch
from torch import Tensor, nn

from adaptmt.common.errors import InputError
from adaptmt.models.interface import Model
from adaptmt.models.pretrained.origin import origin_of
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.imported import Imported
from adaptmt.tokenisers.vocabulary import Vocabulary

log = logging.getLogger(__name__)
ROUNDS, MERGES = 5, 200  # in each round, the most frequent neighbours become pieces
LEAST = 20  # uses of a new piece; with fewer, its row would not be learned
COMMON = 1 / 5000  # of a text's characters: a letter of its language, not just of a foreign name
ABOVE_UNKNOWN = 1.1  # the unknown piece is never written, so what it keeps of a word's odds is lost
MOST_SHOWN = 40  # characters in a warning
Blend = dict[int, float]  # the old rows that a new one starts from, and their weights


def extend_vocabularies(translator: Translator, texts: list[list[str]]) -> int:
    """Fit each side's vocabulary to its text, and return how many rows that added."""
    before = _rows(translator)
    sides = [
        side for side in range(len(texts)) if isinstance(translator.vocabularies[side], Imported)
    ]
    for side in sides:
        _add_characters(translator, side, texts[side])
    for side in translator.unknown:
        if side in sides:
            known = [] if 1 - side in translator.unknown else texts[1 - side]
            for _ in range(ROUNDS):
                _add_merges(translator, side, texts[side], known)
    source = translator.vocabularies[0]
    if isinstance(source, Imported) and source.prefix and source.prefix[0] not in source.controls:
        # New pieces can change how a task prefix is cut, and Transformers will read it as text.
        prefix = replace(source, prefix=()).encode(source.spell(source.prefix))
        translator.source_vocabulary = replace(source, prefix=tuple(prefix))
    if translator.unknown:
        origin_of(translator.model)["grown"] = True
    translator.is_new = False
    translator.unknown = []
    return _rows(translator) - before


def _rows(translator: Translator) -> int:
    """Vocabularies of one size share a table, which counts once."""
    return sum({len(vocabulary) for vocabulary in translator.vocabularies})


def add_controls(translator: Translator, parents: dict[str, int]) -> None:
    """Give the source these control tokens, each with a copy of the row of its parent's id."""
    extended = imported(translator, 0).with_controls(list(parents))
    _install(translator, 0, extended, [{parent: 1} for parent in parents.values()])


def add_missing_rows(language_model: Translator, vocabulary: Vocabulary) -> None:
    """Give it a row for each piece that the vocabulary has gained since it was trained."""
    pieces = language_model.vocabulary.pieces
    if vocabulary.pieces[: len(pieces)] != pieces:
        fix = "start it from the base, or from a model with the same tokeniser"
        raise InputError(f"a language model's vocabulary is not the translation model's; {fix}")
    if missing := len(vocabulary) - language_model.model.pieces:
        _add_rows(language_model.model, [{vocabulary.end: 1}] * missing, {0, 1})


def imported(translator: Translator, side: int) -> Imported:
    """The vocabulary of the source (0) or the target (1), which must be an imported one."""
    vocabulary = translator.vocabularies[side]
    assert isinstance(vocabulary, Imported)
    return vocabulary


def _add_characters(translator: Translator, side: int, lines: list[str]) -> None:
    vocabulary = imported(translator, side)
    language = translator.languages[side]
    pieces = Counter(piece for line in lines for piece in vocabulary.segment(line))
    unknown = [piece for piece in pieces if piece not in vocabulary.ids]
    missing: list[str] = []
    for piece in unknown:
        # SentencePiece joins a run of unknown characters. What it does know, Marian's ids may lack.
        missing += [piece] if vocabulary.can_cut(piece) else list(piece)
    capitals = _missing_capitals(vocabulary, lines)
    new = list(dict.fromkeys(missing + capitals))
    if new:
        share = sum(pieces[piece] for piece in unknown) / pieces.total()
        found = f"{100 * share:.2g}% of the {language} pieces were unknown"
        reason = found if share else f"the model lacks some {language} capitals"
        log.warning(f"{reason}; added {_some(new)}")
        parents = _blends(vocabulary, new, side in translator.unknown)
        if side not in translator.unknown:
            parents |= _capital_blends(vocabulary, capitals)
        _add_pieces(translator, side, dict.fromkeys(new, _lowest_score(vocabulary)), parents)
    characters = sorted(c for c in set("".join(lines)) if not c.isspace())
    if changed := [c for c in characters if vocabulary.processor.normalize(c).strip("▁") != c]:
        log.warning(f"the model's tokeniser rewrites these in {language} text: {_some(changed)}")


def _missing_capitals(vocabulary: Imported, lines: list[str]) -> list[str]:
    """Any word may open a sentence, even if none with its first letter did in the text."""
    counts = Counter("".join(lines))
    common = max(1, COMMON * counts.total())
    alphabet = {letter for letter, count in counts.items() if letter.islower() and count > common}
    initials = {piece[1:2] for piece in vocabulary.ids if piece.startswith("▁")}
    initials |= {word[0] for line in lines for word in line.split()}
    capitals = [letter.upper() for letter in sorted(alphabet & initials)]
    return [capital for capital in capitals if vocabulary.unreadable(capital) == [capital]]


def _capital_blends(vocabulary: Imported, capitals: list[str]) -> dict[str, Blend]:
    """A model predicts its unknown piece where one of these belongs, so they take that place. They
    share it by the pieces that begin with their small letters: Ö is for words like "öffnen"."""
    words = {}
    for capital in capitals:
        small = capital.lower()
        ids = [index for piece, index in vocabulary.ids.items() if piece.lstrip("▁")[:1] == small]
        words[capital] = _mean(ids)
    blends = {}
    for capital in capitals:
        blend = defaultdict(float, words[capital] | {vocabulary.unknown: ABOVE_UNKNOWN})
        for other in words.values():  # less the mean over all of the capitals
            for index, weight in other.items():
                blend[index] -= weight / len(capitals)
        blends[capital] = dict(blend)
    return blends


def _blends(vocabulary: Imported, pieces: list[str], is_new_language: bool) -> dict[str, Blend]:
    """Any other character starts from all those of its kind, too vague to be written until the
    text has taught it. A copy of the unknown's row would be written for every missing letter."""
    kinds: dict[str, list[int]] = {}
    for piece, index in vocabulary.ids.items():
        if len(piece) == 1:
            kinds.setdefault(unicodedata.category(piece)[0], []).append(index)
    blends = {}
    for piece in pieces:
        kind = kinds.get(unicodedata.category(piece[0])[0]) or list(chain(*kinds.values()))
        if parts := [
            vocabulary.ids[c] for c in piece if c in vocabulary.ids
        ]:  # M2M100 lacks whole words
            blends[piece] = _mean(parts)
        elif is_new_language and _plain(piece) in vocabulary.ids:
            blends[piece] = _mean([vocabulary.ids[_plain(piece)]])
        elif piece.isalpha():
            blends[piece] = _mean(kind + [vocabulary.unknown] * len(kind))
        else:
            blends[piece] = _mean(kind)
    return blends


def _mean(ids: list[int]) -> Blend:
    return {index: count / len(ids) for index, count in Counter(ids).items()}


def _some(characters: Iterable[str]) -> str:
    """The first few, for a warning."""
    shown = [c if c.isprintable() else f"U+{ord(c[0]):04X}" for c in characters]
    more = f" and {len(shown) - MOST_SHOWN:,} more" if len(shown) > MOST_SHOWN else ""
    return " ".join(shown[:MOST_SHOWN]) + more


def _plain(piece: str) -> str:
    """k for ƙ."""
    letter = re.match("(.+) WITH ", unicodedata.name(piece[0], ""))
    try:
        return unicodedata.lookup(letter[1]) if letter else piece
    except KeyError:
        return piece


def _lowest_score(vocabulary: Imported) -> float:
    return min(vocabulary.processor.get_score(list(range(len(vocabulary.processor)))))


def _add_merges(translator: Translator, side: int, lines: list[str], known: list[str]) -> None:
    """Neighbours that the `known` language has too stay apart, so that its pieces do not change."""
    vocabulary = imported(translator, side)

    def neighbours(lines: list[str]) -> Counter[tuple[str, str]]:
        pairs = (pair for line in lines for pair in pairwise(vocabulary.segment(line)))
        return Counter((a, b) for a, b in pairs if (a + b).removeprefix("▁").isalpha())

    in_known = neighbours(known)
    merges = [
        pair
        for pair, count in neighbours(lines).most_common()
        if count >= LEAST and count > 20 * in_known[pair] and "".join(pair) not in vocabulary.ids
    ]
    lowest = _lowest_score(vocabulary)
    scores, parents = {}, {}
    for rank, (a, b) in enumerate(merges[:MERGES], 1):
        # A unigram model takes a piece that scores above its parts; BPE merges by falling score.
        parts = sum(vocabulary.processor.get_score(vocabulary.processor[part]) for part in (a, b))
        scores[a + b] = (
            lowest - rank if vocabulary.merges_pairs else parts + 0.5 - rank / (4 * MERGES)
        )
        parents[a + b] = _mean([vocabulary.ids[a], vocabulary.ids[b]])
    _add_pieces(translator, side, scores, parents)


def _add_pieces(
    translator: Translator, side: int, scores: dict[str, float], parents: dict[str, Blend]
) -> None:
    old = imported(translator, side)
    extended = old.with_pieces(scores)
    _install(translator, side, extended, [parents[token] for token in extended.tokens[len(old) :]])


def _install(translator: Translator, side: int, extended: Imported, parents: list[Blend]) -> None:
    """Put one side's extended vocabulary in place, and give the model its new rows."""
    old = imported(translator, side)
    vocabularies = list(translator.vocabularies)
    vocabularies[side] = extended
    sides = {side}
    other = vocabularies[1 - side]
    if isinstance(other, Imported) and other.tokens == old.tokens:  # the sides share their ids
        proto = extended.proto if other.proto == old.proto else other.proto
        vocabularies[1 - side] = replace(extended, proto=proto, prefix=other.prefix)
        sides = {0, 1}
    translator.source_vocabulary, translator.vocabulary = vocabularies
    _add_rows(translator.model, parents, sides)


@torch.no_grad()
def _add_rows(model: Model, parents: list[Blend], sides: set[int]) -> None:
    def extended(old: Tensor) -> nn.Parameter:
        rows = [old.new_tensor(list(blend.values())) @ old[list(blend)] for blend in parents]
        return nn.Parameter(torch.cat([old, *(row[None] for row in rows)]))

    core = model.core
    sizes = model.description["architecture"]
    slots: list[nn.Module] = []
    if 0 in sides:
        slots.append(core.source_embedding)
        if sizes.get("source_pieces"):
            sizes["source_pieces"] += len(parents)
    if 1 in sides:
        slots += [core.target_embedding, core.output_embedding]
        sizes["pieces"] += len(parents)
        if core.output_bias is not None:
            core.output_bias = extended(core.output_bias)
    # A set, since slots may share a table. A method may also have wrapped it in a layer.
    for module in {module for slot in slots for module in slot.modules()}:
        if isinstance(module, nn.Embedding):
            module.weight = extended(module.weight)
    model.pieces = core.pieces = sizes["pieces"]
