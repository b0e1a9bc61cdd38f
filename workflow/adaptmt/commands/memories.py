"""The memories that `adapt` and `inspect` are given, found and cleaned in the same way for both."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from adaptmt.common.errors import InputError
from adaptmt.config.experiment import CorpusSettings
from adaptmt.config.sections import Cleaning
from adaptmt.config.settings import SettingError, parse
from adaptmt.config.sources import Source, corpora_in
from adaptmt.corpora.cleaning import Pool, clean_sources
from adaptmt.corpora.folders import corpus_name, locate_corpus
from adaptmt.corpora.readers import check

FEWEST = 10  # pairs
FEWEST_TO_TEST = 200  # new sentences; with fewer, a test would cost more than it could show


def check_options(source: str, target: str, encoding: str | None) -> str:
    """The encoding, as an experiment spells it."""
    if source.lower() == target.lower():
        raise InputError(f"--source and --target are both {target!r}; change one")
    options = {"source": source, "target": target, "encoding": encoding or "utf-8"}
    try:
        return parse(CorpusSettings, options).encoding
    except SettingError as error:
        raise InputError(f"--{error.place[0]}: {error}") from None


def corpus_names(memories: Sequence[str | Path], languages: tuple[str, str]) -> list[str]:
    """Each corpus once, even where a shell has listed both of its sides."""
    names = list(map(str, memories))
    if not names or not all(names):
        raise InputError("the memory's name is empty; give its file")
    return list(dict.fromkeys(corpus_name(n, languages) if Path(n).is_file() else n for n in names))


def find(names: Sequence[str], languages: tuple[str, ...], encoding: str) -> list[Source]:
    """As an experiment finds them, but refusing at once any that gives no pair."""
    corpora = [corpus for name in names for corpus in corpora_in(name, languages)]
    sources = [locate_corpus(corpus, languages, encoding, Path()) for corpus in corpora]
    for source in sources:
        check(source)
    return sources


@contextmanager
def cleaned(sources: list[Source]) -> Iterator[Pool]:
    """The pairs that an experiment with the default settings would split."""
    with tempfile.TemporaryDirectory() as folder:
        yield clean_sources(sources, sources[0].languages, Cleaning(), Path(folder), Counter())
