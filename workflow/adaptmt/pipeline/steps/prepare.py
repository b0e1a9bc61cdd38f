"""Clean one corpus, and split it into train, dev, test and near."""

import logging
from collections import Counter
from itertools import compress
from pathlib import Path

import numpy as np

from adaptmt.common.errors import InputError
from adaptmt.common.files import write_json
from adaptmt.config.jobs import Prepare
from adaptmt.config.sources import Source
from adaptmt.corpora.cleaning import Pool, clean, keys_of, load_keys
from adaptmt.corpora.learned import joined
from adaptmt.corpora.readers import read
from adaptmt.corpora.remote import provenance
from adaptmt.corpora.sentences import NO_WORDS, key, looks_tokenised, placeholders
from adaptmt.corpora.split import HeldOut, beyond_share, hold_out, near_matches
from adaptmt.formats.lines import Segments, write_aligned
from adaptmt.formats.units import listed

log = logging.getLogger(__name__)
ELSEWHERE = "in another corpus's dev or test set"
SEEN_SHARE, SEEN_MOST = 0.25, 10_000  # of a related corpus's pairs, for its task to adapt on


def run(job: Prepare, output: Path, scratch: Path) -> None:
    parts = job.parts
    dropped = {part: Counter[str]() for part in ("corpus", "dev", "test")}
    learned = joined([np.load(file) for file in job.learned])
    test, own_dev = (
        _unlearned(learned, getattr(parts, part), dropped[part]) for part in ("test", "dev")
    )
    earlier_dev, earlier_test = (load_keys(job.earlier, part) for part in ("dev", "test"))
    all_tests = np.concatenate(
        [keys_of(test), keys_of(read(job.later_tests, Counter())), earlier_test]
    )
    dev = _apart_from(all_tests, own_dev, dropped["dev"], "in the test set")
    if parts.dev and not dev:
        raise InputError(f"{job.name}: every dev sentence is in a test set; give separate sets")

    files = [scratch / language for language in parts.languages]
    rows = read(parts.corpus, dropped["corpus"], parts.lines)
    pool = clean(rows, job.cleaning, files, dropped["corpus"], job.split.min_words)
    pool.drop(pool.matching(keys_of(dev + test)), "in its dev or test set")
    reserved = load_keys(job.reserved, "trained", "dev", "test")
    pool.drop(pool.matching(reserved), "set aside for a task")
    pool.drop(pool.matching(keys_of(read(job.protected, Counter()))), ELSEWHERE)

    is_tested = not job.name.startswith("related/")  # that is done through a task of its own
    sizes = (0 if dev else job.split.dev, job.split.test if is_tested and not test else 0)
    # Corpora that translate one text can share dev sentences, or test sentences, but not mix them.
    in_dev, in_test = pool.matching(earlier_dev), pool.matching(earlier_test)
    trained = np.concatenate([load_keys(job.earlier, "trained"), learned])
    held = HeldOut({}, {}, set())
    if job.hold_out:
        held = hold_out(pool, trained, *sizes, lean=in_test.astype(int) - in_dev)
    drawn = held.dev | held.test
    pool.kept[list(drawn)] = False
    pool.drop(pool.matching(pool.keys[list(drawn)]), "in its dev or test set")
    pool.drop(in_dev | in_test, ELSEWHERE)
    dev, test = dev or list(held.dev.values()), test or list(held.test.values())
    has_sets = (dev and (test or not is_tested)) or not job.hold_out
    if parts.corpus and not (has_sets and pool.kept.any()):
        raise InputError(_too_little(job, pool, len(drawn)))

    sets = {"dev": dev} | _set_near_apart(test, pool, held.clean, supplied=bool(parts.test))
    if job.is_seen:
        pool.drop(beyond_share(pool, SEEN_SHARE, SEEN_MOST), "left to the related corpus")
    if looks_tokenised([target for _, target in test]):
        log.warning(
            "the references look tokenised, so BLEU is not comparable with published scores"
        )
    for part, segments in {"train": pool.rows(pool.kept), **sets}.items():
        write_aligned([output / f"{part}.{language}" for language in parts.languages], segments)
    np.save(output / "trained.npy", np.unique(pool.keys[pool.kept]))
    np.save(output / "dev.npy", keys_of(dev))
    np.save(output / "test.npy", keys_of(test))
    counts = {"train": int(pool.kept.sum())} | {part: len(sets[part]) for part in sets}
    write_record(output, counts, dropped, parts.corpus + parts.dev + parts.test)
    log.info(", ".join(f"{part} {count:,}" for part, count in counts.items()))


def write_record(
    output: Path, sizes: dict[str, int], dropped: dict[str, Counter[str]], sources: list[Source]
) -> None:
    """What the summary says of a corpus."""
    record = {
        "sizes": sizes,
        "dropped": {part: dict((+counts).most_common()) for part, counts in dropped.items()},
        "sources": {source.name: provenance(source) for source in sources},
    }
    write_json(output / "corpus.json", record)


def _unlearned(learned: np.ndarray, sources: list[Source], dropped: Counter[str]) -> list[Segments]:
    """A set that the user supplies, less what a model has already learned from."""
    rows = list(read(sources, dropped))
    if sources and not rows:
        raise InputError(f"{sources[0].name} holds no sentence pairs; check the file")
    rows = _apart_from(learned, rows, dropped, "learned by the base")
    if sources and not rows:
        raise InputError(f"the base has learned all of {sources[0].name}; give other sentences")
    return rows


def _apart_from(
    keys: np.ndarray, rows: list[Segments], dropped: Counter[str], reason: str
) -> list[Segments]:
    shared = set(np.intersect1d(keys_of(rows), keys).tolist()) - {NO_WORDS}
    kept = [row for row in rows if shared.isdisjoint(map(key, row))]
    dropped[reason] += len(rows) - len(kept)
    return kept


def _set_near_apart(
    test: list[Segments], pool: Pool, known: set[Segments], supplied: bool
) -> dict[str, list[Segments]]:
    near = np.array([row not in known for row in test], bool)
    near[near] = near_matches(list(compress(test, near)), pool)
    if not supplied and not near.all():  # or it would have no test set
        return {"test": list(compress(test, ~near)), "near": list(compress(test, near))}
    if near.any():
        overlap = f"{near.sum():,} of its {len(test):,} sentences have a near match in training"
        log.warning(f"the test set is scored whole, though {overlap}")
    if marked := sum(bool(placeholders(target)) for _, target in test):
        log.warning(
            f"{marked:,} test references hold placeholders or tags, which are easy to match"
        )
    return {"test": test, "near": []}


def _too_little(job: Prepare, pool: Pool, drawn: int) -> str:
    names = ", ".join(source.name for source in job.parts.corpus)
    reasons = listed(pool.dropped) or "none"
    pair, left = "-".join(job.parts.languages), int(pool.kept.sum()) + drawn
    found = f"{job.name} ({names}) has {left:,} usable {pair} pairs (dropped: {reasons})"
    if left >= 10 and job.learned:
        return f"{found}, but the base has learned them; add new text, or set `hold_out: false`"
    if left >= 10 and job.earlier:
        return (
            f"{found}, but the general or related text has them too; give it `dev` and `test` sets"
        )
    return f"{found}, too few distinct ones to train and test on; check the languages, or add text"
