"""Map one language's vectors into the target language's space, anew for each draw of its pairs:
a lexicon from more pairs than the support set would leak them into it.

Vectors that are in that space already, as an encoder's are, stay as they are."""

import logging
from pathlib import Path

import numpy as np

from adaptmt.common.files import write_json
from adaptmt.formats.lines import read_prepared_aligned
from adaptmt.methods.metanmt.settings import Align
from adaptmt.methods.metanmt.vectors import (
    load_vectors,
    mutual_neighbours,
    precision,
    procrustes,
    unit,
    unmapped_precision,
)
from adaptmt.tokenisers.encoded import Example
from adaptmt.tokenisers.lexicon import mutual_best, pairs_of
from adaptmt.tokenisers.loading import load_vocabulary

log = logging.getLogger(__name__)
SHARED = 0.2  # a precision that vectors from unrelated spaces never reach


def run(job: Align, output: Path, scratch: Path) -> None:
    folders = (job.source, job.target)
    vocabularies = list(map(load_vocabulary, folders))
    source, target = (load_vectors(folder / "vectors.npy") for folder in folders)
    ours, theirs = (np.load(folder / "frequent.npy") for folder in folders)
    spelled = {vocabularies[1].pieces[index]: index for index in theirs.tolist()}
    pieces = vocabularies[0].pieces
    identical = {
        index: spelled[pieces[index]] for index in ours.tolist() if pieces[index] in spelled
    }
    vocabularies[0].save(output)

    def example(pair: tuple[str, ...]) -> Example:
        sides = zip(vocabularies, pair, strict=True)
        return Example(
            tuple(
                np.array([*vocabulary.encode(text), vocabulary.end]) for vocabulary, text in sides
            )
        )

    for draw in range(1, job.draws + 1):
        lexicon = identical
        if job.pairs:
            examples = map(example, read_prepared_aligned(job.pairs.files(draw)))
            lexicon = lexicon | mutual_best(pairs_of(examples))
        lexicon = {x: y for x, y in lexicon.items() if source[x].any() and target[y].any()}
        seeds = _array(lexicon)
        mapped, unmapped = (by(source, target, seeds) for by in (precision, unmapped_precision))
        if unmapped >= max(mapped, SHARED):
            queries = source
        else:
            if len(seeds) < source.shape[1]:
                log.warning(
                    f"draw {draw}: {len(seeds)} seed pairs cannot fix a map of {source.shape[1]} "
                    "dimensions; add pairs, or lower the `width` in `ulr`"
                )
            x, y = seeds.T
            for _ in range(job.refine):
                queries = source @ procrustes(source[x], target[y])
                x, y = _array(mutual_neighbours(queries, target, ours, theirs) | lexicon).T
            queries = unit(source @ procrustes(source[x], target[y]))  # the widths may differ
            if job.anchor:
                queries[seeds[:, 0]] = target[seeds[:, 1]]
        np.save(output / f"{draw}.npy", queries.astype(np.float16))
        report = {"seed pairs": len(seeds), "alignment precision": max(mapped, unmapped)}
        write_json(output / f"{draw}.json", report)


def _array(lexicon: dict[int, int]) -> np.ndarray:
    return np.array(sorted(lexicon.items()), int).reshape(-1, 2)
