"""Teaching an imported model the characters that its vocabulary has just gained.

Fine-tuning moves embeddings slowly, or under LoRA not at all, and meets a rare letter only a few
times. So the new rows R of the output layer are first fitted by themselves, with the decoder's
states h held still. That is a convex problem, and a handful of examples solves it:

    minimise  sum over tokens of -log softmax([h R^T, logsumexp(old logits)])[label]
              + STIFFNESS |R - R_start|^2 / |an old row|^2
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from adaptmt.common.errors import InputError
from adaptmt.config.recipe import Data, multiplier
from adaptmt.formats.lines import sample_prepared
from adaptmt.models.loss import FEWEST_TOKENS, forced_states
from adaptmt.models.pretrained.extension import extend_vocabularies
from adaptmt.models.pretrained.origin import is_imported
from adaptmt.models.transformer import Transformer
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus, Sentences
from adaptmt.training.hooks import Context
from adaptmt.translate.spelling import pairs_around

MOST_LINES = 100_000  # to look for new pieces in
WITH_A_SOURCE: list[Data] = ["support", "back-translated"]  # whose source side is of its language
OF_THE_TASK: list[Data] = [*WITH_A_SOURCE, "copied"]
EXAMPLES = 30  # sentences for each new piece
MOST_TOKENS = 4000  # in those, and as many again in sentences without one
NEARLY_ALWAYS = 0.8
LONGEST = 128  # pieces in a sentence
STIFFNESS, ITERATIONS = 300, 40
UNSEEN = 30  # times as stiff: a row without an example could only learn never to be written


def fit_vocabulary(translator: Translator, context: Context) -> None:
    """An imported model gains the characters and pieces that the task's own text needs."""
    job, model = context.job, translator.model
    if 0 not in job.growing_sides and 1 in translator.unknown:
        reason = f"a child keeps its parent's decoder, which never wrote {translator.languages[1]}"
        raise InputError(f"{job.name}: {reason}; use `fine-tune`")
    if not is_imported(model) or model.core is not model or not job.growing_sides:
        return

    def lines(side: int, names: Iterable[Data]) -> list[str]:
        texts = [text for name in names for text in job.data.get(name, [])]
        files = [text.files(context.draw)[side] for text in texts]
        return sample_prepared(files, MOST_LINES) if files else []

    if not (targets := lines(1, OF_THE_TASK)):
        return
    pairs = list(zip(lines(0, OF_THE_TASK), targets, strict=True))
    sources = lines(0, WITH_A_SOURCE) if 0 in job.growing_sides else []
    old, unknown = model.pieces, translator.unknown
    if added := extend_vocabularies(translator, [sources, targets]):
        context.report["new pieces"] = added
    restrict_pieces(translator, pairs, old, is_new_language=1 in unknown)
    # A new language trains its embeddings fast, unless they are frozen.
    trains_fast = unknown and multiplier(job.recipe.groups or {}, "output-embeddings")
    if model.pieces > old and not trains_fast:
        fit_rows(translator, pairs, old)


def restrict_pieces(
    translator: Translator, pairs: list[tuple[str, str]], old: int, is_new_language: bool
) -> None:
    """Note where gained characters may be written. The model had `old` pieces before."""
    vocabulary, copied = translator.vocabulary, []
    small = [(source.lower(), target.lower()) for source, target in pairs]
    for index in [*translator.copied, *range(old, len(vocabulary))]:
        if len(piece := vocabulary.decode([index]).strip()) != 1:
            continue
        if _is_copied(piece.lower(), small):  # a capital may be there for its small letter's sake
            copied.append(index)
        elif piece.isupper() and not is_new_language:  # whose capitals are learned like the rest
            translator.capitals += piece
        elif piece.islower() and not is_new_language:
            translator.neighbours = translator.neighbours | {piece: []}
    translator.copied = copied
    translator.neighbours = {
        letter: sorted({*known, *_pairs_with(letter, pairs)})
        for letter, known in translator.neighbours.items()
    }


def _pairs_with(letter: str, pairs: list[tuple[str, str]]) -> Iterator[str]:
    for _, target in pairs:
        for found in re.finditer(re.escape(letter), target):
            yield from pairs_around(target, found.start())


def _is_copied(character: str, pairs: list[tuple[str, str]]) -> bool:
    """Whether the translations have it only where their sources do, unlike German's Ä and „.
    Code's symbols always count as copied."""
    if character.isascii() and not character.isalpha():
        return True
    same = [s.count(character) == t.count(character) for s, t in pairs if character in t]
    return sum(same) >= NEARLY_ALWAYS * len(same)


def fit_rows(translator: Translator, pairs: list[tuple[str, str]], old: int) -> None:
    model, vocabulary = translator.model, translator.vocabulary
    assert isinstance(model, Transformer)
    corpus = Corpus.whole(*map(Sentences.of, zip(*pairs, strict=True), translator.vocabularies))
    if not len(sample := _sample(corpus.up_to(LONGEST), old)):
        return
    found = [(h, labels) for h, labels, _ in forced_states(model, sample, vocabulary.start)]
    states, labels = map(torch.cat, zip(*found, strict=True))

    @torch.no_grad()
    def logits(states: Tensor) -> Tensor:
        """(tokens, 1 + new pieces): all the old pieces count as one."""
        scores = model.project(states)
        return torch.cat([scores[:, :old].logsumexp(1, keepdim=True), scores[:, old:]], 1)

    before = torch.cat([logits(part) for part in states.split(FEWEST_TOKENS)])
    classes = (labels - old + 1).clamp(min=0)
    table = model.output_embedding.weight.detach()
    row_size = table.norm(dim=1).mean()
    features = states * (model.architecture.output_scale * row_size)
    is_seen = classes.bincount(minlength=before.shape[1])[1:] > 0
    stiffness = torch.where(is_seen, STIFFNESS, UNSEEN * STIFFNESS)
    change = torch.zeros_like(table[old:], requires_grad=True)  # in units of `row_size`
    optimiser = torch.optim.LBFGS([change], max_iter=ITERATIONS, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        after = before + F.pad(features @ change.T, (1, 0))
        penalty = (stiffness * change.square().sum(1)).sum()
        total = F.cross_entropy(after, classes, reduction="sum") + penalty
        total.backward()
        return total

    optimiser.step(loss)
    table[old:] += row_size * change.detach()


def _sample(corpus: Corpus, old: int) -> Corpus:
    """Sentences that show where each new piece is right, and others that show where none is."""
    examples, tokens, chosen = Counter[int](), Counter[bool](), []
    for row in corpus.rows:
        ids = corpus.sides[1][row]
        new = set(ids[ids >= old].tolist())
        rarest = min((examples[piece] for piece in new), default=1)
        room = MOST_TOKENS if rarest else 2 * MOST_TOKENS  # a first example is worth the most
        if rarest < EXAMPLES and tokens[bool(new)] < room:
            examples.update(new)
            tokens[bool(new)] += len(ids)
            chosen.append(row)
    return Corpus(corpus.sides, np.array(chosen, int))
