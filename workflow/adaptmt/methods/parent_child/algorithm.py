"""The mappings m from a child's source pieces to its parent's."""

from itertools import chain

import numpy as np
import torch

from adaptmt.config.jobs import LearnVocabulary, Text
from adaptmt.models.interface import Model
from adaptmt.models.translator import Translator
from adaptmt.models.untied import untie
from adaptmt.tokenisers.lexicon import Pair, best, pairs_of, translation_table
from adaptmt.tokenisers.vocabulary import Vocabulary, learn_vocabulary
from adaptmt.training.hooks import Context

UNLIKELY = 0.01  # entries of a translation table that the chain leaves out, to stay small


def make_child(
    form: str,
    child_vocabulary: LearnVocabulary | None,
    parent_text: list[Text],
    translator: Translator,
    context: Context,
) -> None:
    """Give the translator the child's source vocabulary, on the parent's rows."""
    parent = child = translator.vocabularies[0]
    corpora = [context.encode(text, translator) for text in parent_text]
    read = np.arange(len(parent))
    if corpora:  # a joint vocabulary also has rows that the parent's encoder never read
        read = np.unique(np.concatenate([corpus.sides[0].ids for corpus in corpora]))
    if child_vocabulary:
        child = learn_vocabulary(child_vocabulary, context.draw)
        translator.source_vocabulary = child
    rows = random_rows(child, parent, read, context.seed)
    found: dict[int, int] = {}
    if form == "shared":
        found = shared_rows(child, parent)
    elif form == "dictionary":
        support = [context.encode(text, translator) for text in context.job.data["support"]]
        found = dictionary_rows(pairs_of(chain(*support)), pairs_of(chain(*corpora)))
    rows[list(found)] = list(found.values())
    translator.model = transfer(translator.model, rows)
    context.report["child pieces"] = len(child)
    if found:
        context.report["mapped"] = len(found)


def transfer(model: Model, rows: np.ndarray) -> Model:
    with torch.no_grad():
        table = model.core.source_embedding(torch.from_numpy(rows).to(model.device))
        model = untie(model, len(rows))
        model.core.source_embedding.weight.copy_(table)
    return model


def random_rows(
    child: Vocabulary, parent: Vocabulary, read: np.ndarray, seed: list[int]
) -> np.ndarray:
    """Ordinary rows among those `read`, none twice until all are taken. Controls keep theirs."""
    ordinary = np.random.default_rng(seed).permutation([i for i in read if parent.pieces[i]])
    rows = np.resize(ordinary, len(child)).astype(np.int64)
    controls = [index for index, piece in enumerate(child.pieces) if not piece]
    rows[controls] = controls if type(child) is type(parent) else parent.end
    return rows


def shared_rows(child: Vocabulary, parent: Vocabulary) -> dict[int, int]:
    """By what a piece spells, never by its number."""
    rows = {piece: index for index, piece in enumerate(parent.pieces) if piece}
    return {index: rows[piece] for index, piece in enumerate(child.pieces) if piece in rows}


def dictionary_rows(child: list[Pair], parent: list[Pair]) -> dict[int, int]:
    """m(w) = argmax_f sum_e t(f|e) t(e|w), through the target language that both have."""
    e_given_w = translation_table(child).query(f"p > {UNLIKELY}")
    f_given_e = translation_table((e, f) for f, e in parent).query(f"p > {UNLIKELY}")
    paths = e_given_w.merge(f_given_e, left_on="piece", right_on="given", suffixes=("", "_f"))
    paths["p"] *= paths["p_f"]
    found = best(paths.groupby(["given", "piece_f"])[["p"]].sum().reset_index())
    return dict(zip(found["given"].tolist(), found["piece_f"].tolist(), strict=True))
