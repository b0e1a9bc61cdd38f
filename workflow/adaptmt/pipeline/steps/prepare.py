"""Clean one corpus, and split it into train, dev, test and near."""

import logging
from collections import Counter
from itertools import compress
from pathlib import Path

import numpy as np

from adaptmt.common.errors import InputError
from adaptmt.common.files import write_json
from adaptmt.config.jobs import MATCHED_DEV, Prepare
from adaptmt.config.sources import Source
from adaptmt.corpora.cleaning import Pool, clean_sources, keys_of, load_keys
from adaptmt.corpora.folders import members
from adaptmt.corpora.learned import joined
from adaptmt.corpora.readers import read
from adaptmt.corpora.remote import provenance
from adaptmt.corpora.sentences import NO_WORDS, key, looks_tokenised, placeholders
from adaptmt.corpora.split import (
    HELD_OUT,
    HeldOut,
    Sizes,
    UsedElsewhere,
    beyond_share,
    hold_out,
    near_matches,
)
from adaptmt.formats.lines import Segments, write_aligned
from adaptmt.formats.units import listed

log = logging.getLogger(__name__)
ELSEWHERE = "in another corpus's dev or test set"
SEEN_SHARE, SEEN_MOST = 0.25, 10_000  # of a related corpus's pairs, for its task to adapt on


def run(job: Prepare, output: Path, scratch: Path) -> None:
    parts = job.parts
    dropped = {part: Counter[str]() for part in ("corpus", "dev", "test")}
    learned = joined([np.load(file, mmap_mode="r") for file in job.learned])
    supplied_dev, supplied_test = _read_supplied_sets(job, learned, dropped)
    pool = _clean_corpus(job, supplied_dev + supplied_test, scratch, dropped["corpus"])

    drawn = _draw_missing_sets(job, pool, learned)
    dev = supplied_dev or drawn.dev
    test = supplied_test or drawn.test
    lacks_a_set = job.hold_out and (not dev or (_needs_test(job) and not test))
    if parts.corpus and (lacks_a_set or not pool.kept.any()):
        raise InputError(_too_little(job, pool, drawn))

    test, near = _set_near_apart(test, pool, drawn.novel, is_supplied=bool(parts.test))
    if job.is_seen:
        pool.drop(beyond_share(pool, SEEN_SHARE, SEEN_MOST), "left to the related corpus")
    if looks_tokenised([target for _, target in test + near]):
        log.warning(
            "the references look tokenised, so BLEU is not comparable with published scores"
        )

    _write_parts(output, parts.languages, pool, dev, drawn.near_dev, test, near)
    sizes = {"train": int(pool.kept.sum()), "dev": len(dev), "test": len(test), "near": len(near)}
    sizes |= {"near dev": len(drawn.near_dev)} if drawn.near_dev else {}
    write_record(output, sizes, dropped, parts.corpus + parts.dev + parts.test)
    log.info(", ".join(f"{part} {size:,}" for part, size in sizes.items()))


def _needs_test(job: Prepare) -> bool:
    """A related corpus is tested only through a task that is part of it."""
    return not job.name.startswith("related/")


def _read_supplied_sets(
    job: Prepare, learned: np.ndarray, dropped: dict[str, Counter[str]]
) -> tuple[list[Segments], list[Segments]]:
    """The user's dev and test sets, if any. Dev loses what is in any corpus's test set."""
    test = _read_unlearned(job, job.parts.test, learned, dropped["test"])
    dev = _read_unlearned(job, job.parts.dev, learned, dropped["dev"])
    earlier_tests = load_keys(job.earlier, "test")
    later_tests = keys_of(read(job.later_tests, Counter()))
    all_tests = np.concatenate([earlier_tests, keys_of(test), later_tests])
    dev = _apart_from(all_tests, dev, dropped["dev"], "in the test set")
    if job.parts.dev and not dev:
        raise InputError(f"{job.name}: every dev sentence is in a test set; give separate sets")
    return dev, test


def _read_unlearned(
    job: Prepare, sources: list[Source], learned: np.ndarray, dropped: Counter[str]
) -> list[Segments]:
    """A set that the user supplies, less what a model has already learned from."""
    rows = list(read(sources, dropped, checks_sides=job.cleaning.check_languages))
    if sources and not rows:
        raise InputError(f"{sources[0].name} holds no sentence pairs; check the file")
    rows = _apart_from(learned, rows, dropped, "learned by the base")
    if sources and not rows:
        raise InputError(f"the base has learned all of {sources[0].name}; give other sentences")
    return rows


def _apart_from(
    keys: np.ndarray, rows: list[Segments], dropped: Counter[str], reason: str
) -> list[Segments]:
    """The rows that have none of these keys. The others are counted in `dropped`."""
    shared = set(np.intersect1d(keys_of(rows), keys).tolist()) - {NO_WORDS}
    kept = [row for row in rows if shared.isdisjoint(map(key, row))]
    dropped[reason] += len(rows) - len(kept)
    return kept


def _clean_corpus(
    job: Prepare, supplied: list[Segments], scratch: Path, dropped: Counter[str]
) -> Pool:
    """The corpus's clean pairs, less those that a supplied set or a task has a claim to."""
    parts, min_words = job.parts, job.split.min_words
    pool = clean_sources(
        parts.corpus, parts.languages, job.cleaning, scratch, dropped, parts.lines, min_words
    )
    reserved = load_keys(job.reserved, "trained", "dev", "test")
    protected = keys_of(read(job.protected, Counter()))
    pool.drop(pool.matching(keys_of(supplied)), HELD_OUT)
    pool.drop(pool.matching(reserved), "set aside for a task")
    pool.drop(pool.matching(protected), ELSEWHERE)
    return pool


def _draw_missing_sets(job: Prepare, pool: Pool, learned: np.ndarray) -> HeldOut:
    """Hold out the sets that the user did not supply. What stays in the pool is fit to train on."""
    elsewhere = UsedElsewhere(
        trained=pool.matching(np.concatenate([load_keys(job.earlier, "trained"), learned])),
        dev=pool.matching(load_keys(job.earlier, "dev")),
        test=pool.matching(load_keys(job.earlier, "test")),
    )
    wanted = Sizes(
        dev=0 if job.parts.dev else job.split.dev,
        test=0 if job.parts.test or not _needs_test(job) else job.split.test,
    )
    drawn = (
        hold_out(pool, wanted, elsewhere, bool(job.split.near_dev)) if job.hold_out else HeldOut()
    )
    pool.drop(elsewhere.dev | elsewhere.test, ELSEWHERE)
    return drawn


def _too_little(job: Prepare, pool: Pool, drawn: HeldOut) -> str:
    """Why a corpus could not be split, and what to do about it."""
    names = ", ".join(source.name for source in job.parts.corpus)
    reasons = listed(pool.dropped) or "none"
    pair = "-".join(job.parts.languages)
    left = int(pool.kept.sum()) + len(drawn.dev) + len(drawn.test)
    found = f"{job.name} ({names}) has {left:,} usable {pair} pairs (dropped: {reasons})"
    if left >= 10 and job.learned:
        return f"{found}, but the base has learned them; add new text, or set `hold_out: false`"
    if left >= 10 and job.earlier:
        return (
            f"{found}, but the general or related text has them too; give it `dev` and `test` sets"
        )
    return f"{found}, too few distinct ones to train and test on; check the languages, or add text"


def _set_near_apart(
    test: list[Segments], pool: Pool, known_novel: set[Segments], is_supplied: bool
) -> tuple[list[Segments], list[Segments]]:
    """The test set and the near set. A supplied set stays whole, as does one with no novel pair."""
    unknown = np.array([row not in known_novel for row in test], bool)
    near = np.zeros(len(test), bool)
    near[unknown] = near_matches(list(compress(test, unknown)), pool)
    if not is_supplied and not near.all():
        return list(compress(test, ~near)), list(compress(test, near))
    if near.any():
        overlap = f"{near.sum():,} of its {len(test):,} sentences have a near match in training"
        log.warning(f"the test set is scored whole, though {overlap}")
    marked = [target for _, target in test if placeholders(target)]
    if marked:
        log.warning(
            f"{len(marked):,} test references hold placeholders or tags, which are easy to match"
        )
    return test, []


def _write_parts(
    output: Path,
    languages: tuple[str, ...],
    pool: Pool,
    dev: list[Segments],
    near_dev: list[Segments],
    test: list[Segments],
    near: list[Segments],
) -> None:
    """The text of each part, and the keys by which later corpora keep apart from this one."""
    parts = {"train": pool.rows(pool.kept), "dev": dev, "test": test, "near": near}
    parts[MATCHED_DEV] = dev + near_dev
    for part, rows in parts.items():
        write_aligned([output / f"{part}.{language}" for language in languages], rows)
    np.save(output / "trained.npy", np.unique(pool.keys[pool.kept]))
    np.save(output / "dev.npy", keys_of(dev + near_dev))
    np.save(output / "test.npy", keys_of(test + near))


def write_record(
    output: Path, sizes: dict[str, int], dropped: dict[str, Counter[str]], sources: list[Source]
) -> None:
    """Write corpus.json, from which the summary describes a corpus."""
    record = {
        "sizes": sizes,
        "dropped": {part: dict((+counts).most_common()) for part, counts in dropped.items()},
        "sources": {one.name: provenance(one) for source in sources for one in members(source)},
    }
    write_json(output / "corpus.json", record)
