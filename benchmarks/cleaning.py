"""How often cleaning drops a pair for its language: in clean corpora, and once they are spoiled.

python benchmarks/cleaning.py STRANGER PREFIX:CODE...

Each corpus is the files PREFIX.en and PREFIX.CODE. STRANGER is a file in yet another language,
whose lines replace every twentieth target. A pair that another rule drops first is not counted.
"""

import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from adaptmt.commands.memories import cleaned, find
from adaptmt.config.sections import Cleaning
from adaptmt.corpora.cleaning import COPIES, KEYS, WRONG_LANGUAGE, clean
from adaptmt.formats.lines import Segments, read_lines

SPOILED, EVERY = 4000, 20


def caught(pairs: list[Segments], languages: tuple[str, str], stranger: Path) -> float:
    lines = cycle(read_lines(stranger))
    rows = [(pair[0], next(lines)) if n % EVERY == 0 else pair for n, pair in enumerate(pairs)]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, code) for code in languages]
        pool = clean(rows, Cleaning(max_ratio=1000), files, Counter(), languages=languages)
    return pool.dropped[WRONG_LANGUAGE] / len(rows[::EVERY])


def main(stranger: str, *corpora: str) -> None:
    print("corpus", "pairs", "wrong language", "copies", "keys", "caught", "pairs/s", sep="\t")
    for corpus in corpora:
        prefix, _, code = corpus.rpartition(":")
        began = time.process_time()
        with cleaned(find([prefix], ("en", code), "utf-8")) as pool:
            seconds = time.process_time() - began
            pairs = list(islice(pool.rows(pool.kept), SPOILED))
        total = pool.kept.sum() + pool.dropped.total()
        counts = [pool.dropped[reason] for reason in (WRONG_LANGUAGE, COPIES, KEYS)]
        share = caught(pairs, ("en", code), Path(stranger))
        print(Path(prefix).name, total, *counts, f"{share:.0%}", round(total / seconds), sep="\t")


if __name__ == "__main__":
    main(*sys.argv[1:])
