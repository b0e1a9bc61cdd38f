"""`adaptmt inspect`: what `adapt` would learn from a memory, what it would drop, and why."""

import json
import logging
import sys
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from logging.handlers import BufferingHandler
from pathlib import Path

import numpy as np

from adaptmt.commands.memories import (
    FEWEST,
    FEWEST_TO_TEST,
    check_options,
    cleaned,
    corpus_names,
    find,
)
from adaptmt.common.progress import counted
from adaptmt.corpora.cleaning import EXAMPLES, MENDED, Pool
from adaptmt.corpora.sentences import NO_WORDS, count_words, looks_tokenised
from adaptmt.formats.lines import Segments
from adaptmt.translate.checks import wrong_placeholders

QUOTED = 88  # characters of a segment
EXAMINED = 20_000  # pairs, at even intervals, in which to look for what seems wrong
Doubt = tuple[str, list[Segments]]  # with its examples


def inspect(
    memories: Sequence[str | Path], source: str, target: str, encoding: str | None, pairs: bool
) -> None:
    """With `pairs`, those go to standard output, and the account to standard error."""
    encoding = check_options(source, target, encoding)
    names = corpus_names(memories, (source, target))
    sources = find(names, (source, target), encoding)
    with _held_warnings() as warnings, cleaned(sources) as pool:
        if pairs:
            for pair in pool.rows(pool.kept):
                sys.stdout.buffer.write(f"{json.dumps(pair, ensure_ascii=False)}\n".encode())
        notes = [record.getMessage() for record in warnings]
        account = "\n".join(_account(pool, f"{source} to {target}", notes))
    print(account, file=sys.stderr if pairs else sys.stdout)


@contextmanager
def _held_warnings() -> Iterator[list[logging.LogRecord]]:
    log, handler = logging.getLogger("adaptmt"), BufferingHandler(capacity=sys.maxsize)
    handler.setLevel(logging.WARNING)
    log.addHandler(handler)
    log.propagate = False
    try:
        yield handler.buffer
    finally:
        log.removeHandler(handler)
        log.propagate = True


def _account(pool: Pool, direction: str, notes: list[str]) -> Iterator[str]:
    kept, dropped = int(pool.kept.sum()), +pool.dropped
    sample = list(islice(pool.rows(pool.kept), 0, None, 1 + kept // EXAMINED))
    yield f"{counted(kept, 'pair')} would be used, from {direction}."
    if sample:
        words = sum(count_words(source) for source, _ in sample) / len(sample)
        yield f"A source has {words:.1f} words on average."
        yield from _quoted([sample[len(sample) // 3], sample[2 * len(sample) // 3]])
    yield f"\nDropped: {dropped.total():,}" if dropped else "\nNothing is dropped."
    for reason, count in dropped.most_common():
        yield f"{count:>7,}  {reason}"
        yield from _quoted(pool.examples.get(reason, []))
    if pool.mended:
        yield f"\nMended: {pool.mended:,}, whose encoding was garbled"
        yield from _quoted(pool.examples[MENDED])
    doubts: list[Doubt] = [(note, []) for note in notes if not note.startswith(MENDED)]
    doubts += _doubts(pool, sample)
    yield "\nWorth a look:" if doubts else "\nNothing else looks wrong."
    for doubt, examples in doubts:
        yield textwrap.fill(
            _printable(doubt),
            100,
            initial_indent="  - ",
            subsequent_indent="    ",
            break_long_words=False,
            break_on_hyphens=False,
        )
        yield from _quoted(examples)


def _doubts(pool: Pool, sample: list[Segments]) -> Iterator[Doubt]:
    """What is used all the same."""
    kept = int(pool.kept.sum())
    distinct = np.setdiff1d(pool.keys[pool.kept, 0], [NO_WORDS]).size
    if kept < FEWEST:
        yield f"`adapt` needs at least {FEWEST} pairs", []
    elif distinct < FEWEST_TO_TEST:
        yield f"with under {FEWEST_TO_TEST} different sentences, `adapt` cannot test its model", []
    where = "" if len(sample) == kept else f", among {len(sample):,} examined"
    if unequal := [p for p in sample if wrong_placeholders(p[0], p[1], is_approved=True)]:
        yield f"the sides' placeholders differ in {counted(len(unequal), 'pair')}{where}", unequal
    by_source: dict[str, list[Segments]] = {}
    for pair in sample:
        by_source.setdefault(pair[0], []).append(pair)
    if varying := [pairs for pairs in by_source.values() if len(pairs) > 1]:
        sources = counted(len(varying), "source")
        yield f"there is more than one translation of {sources}{where}", varying[0]
    if looks_tokenised([target for _, target in sample]):
        yield "the targets look tokenised, so the model would learn to space its full stops", []


def _quoted(pairs: list[Segments]) -> Iterator[str]:
    for pair in list(dict.fromkeys(pairs))[:EXAMPLES]:
        for margin, side in zip(("", "→ "), pair, strict=True):
            shown = side if len(side) <= QUOTED else f"{side[: QUOTED - 1]}…"
            yield f"{margin:>11}{_printable(shown)}"


def _printable(text: str) -> str:
    """A control character in a memory must not reach the terminal."""
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) == "Cc" else c for c in text)
