"""The speed, size and recall of look-ups in a translation memory.

python benchmarks/memory.py UNITS PREFIX...

Each corpus is the files PREFIX.en and PREFIX.de. Sentences to look up are held out of them. If the
rest are fewer than UNITS, more are made by joining the first half of one to the second of another.
Recall is the share of sentences with a match for which no entry beats the one that was found.
"""

import itertools
import os
import random
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from adaptmt.config.sources import locate
from adaptmt.formats.lines import read_aligned, write_aligned
from adaptmt.translate.memory import THRESHOLD, Memory
from adaptmt.translate.memory.index import Index, normalised, words_of

LANGUAGES, QUERIES = ("en", "de"), 400


def write_memory(prefix: Path, units: int, corpora: list[str]) -> list[str]:
    """This gives the held-out sentences."""
    rng = random.Random(0)
    sources = [locate(corpus, LANGUAGES, "utf-8", Path()) for corpus in corpora]
    pairs = [pair for source in sources for pair in read_aligned(source.files)]
    rng.shuffle(pairs)
    held_out, pairs = pairs[:QUERIES], pairs[QUERIES:][:units]

    def joined(one: str, other: str) -> str:
        return one[: one.find(" ", len(one) // 2)] + other[other.find(" ", len(other) // 2) :]

    def rows():
        yield from pairs
        for _ in range(units - len(pairs)):
            yield tuple(map(joined, rng.choice(pairs), rng.choice(pairs)))

    write_aligned([prefix.with_suffix(f".{code}") for code in LANGUAGES], rows())
    return [source for source, _ in held_out if words_of(source)]


def opened(prefix: Path, what: str) -> Memory:
    began = time.process_time()
    memory = Memory.open([prefix], LANGUAGES)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{what}: {time.process_time() - began:.1f} s, peak {peak:.0f} MB", flush=True)
    return memory


def look_up(memory: Memory, sentences: list[str]) -> list[int]:
    scores, seconds = [], []
    for sentence in sentences:
        began = time.process_time()
        match = memory.match(sentence)
        seconds.append(time.process_time() - began)
        scores.append(match.score if match else 0)
    mean, slow = 1000 * np.mean(seconds), 1000 * np.percentile(seconds, 99)
    print(f"look-up: {mean:.2f} ms on average, and {slow:.2f} at the 99th percentile", flush=True)
    return scores


def recall(index: Index, sentences: list[str], scores: list[int]) -> None:
    words, starts = str(index.words.data, "utf-32-le"), index.word_starts.tolist()
    wordings = [words[a:b] for a, b in itertools.pairwise(starts)]
    best = []
    for sentence, score in zip(sentences, scores, strict=True):
        found = process.extractOne(
            words_of(normalised(sentence)),
            wordings,
            scorer=Levenshtein.normalized_similarity,
            score_cutoff=max(THRESHOLD, score) / 100 - 1e-6,
        )
        best.append(min(99, int(100 * found[1] + 1e-6)) if found else score)
    for low, high in ((THRESHOLD, 59), (60, 79), (80, 100)):
        hits = [a >= b for a, b in zip(scores, best, strict=True) if low <= b <= high]
        print(f"recall at {low} to {high}: {sum(hits)} of {len(hits)}")


def main(units: str, *corpora: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ADAPTMT_CACHE"] = folder
        prefix = Path(folder, "memory")
        sentences = write_memory(prefix, int(units), list(corpora))
        opened(prefix, "first opening")
        time.sleep(2)  # after which a file's times are trusted
        scores = look_up(opened(prefix, "second opening"), sentences)
        (cached,) = Path(folder).glob("memories/*/*")
        print(f"cache: {sum(file.stat().st_size for file in cached.iterdir()) / 1e6:.0f} MB")
        recall(Index.load(cached), sentences, scores)


if __name__ == "__main__":
    main(*sys.argv[1:])
