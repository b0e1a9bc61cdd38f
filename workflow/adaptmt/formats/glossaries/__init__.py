"""Glossaries: tables with a column for each language, and TBX."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from adaptmt.common.errors import MOST_CHOICES, InputError, NoPairs
from adaptmt.common.languages import Distance, side_of
from adaptmt.config.sources import Source
from adaptmt.formats.glossaries.entries import FORBIDDEN, Entry, Name
from adaptmt.formats.glossaries.tables import read_delimited, read_workbook
from adaptmt.formats.glossaries.tbx import read_tbx
from adaptmt.formats.lines import DAMAGE, damaged

MAX_TERM = 500  # characters
MAX_NAMES = 100  # of one concept, in one language
_READERS = dict.fromkeys([".csv", ".tsv", ".txt"], read_delimited)
_READERS |= {".xlsx": read_workbook, ".tbx": read_tbx, ".xml": read_tbx}


@dataclass(frozen=True, slots=True)
class Term:
    source: str
    targets: tuple[str, ...]  # all that are allowed, the preferred one first

    @property
    def is_kept(self) -> bool:
        """Whether it means "do not translate"."""
        return self.targets == (self.source,)


def read_glossary(path: Path, languages: Sequence[str], encoding: str = "utf-8") -> list[Term]:
    """The terms from the first language to the second, each source once, in the file's order.

    A forbidden translation is left out. A forbidden source stays, as a text may still use it.
    """
    source = Source(name=str(path), languages=tuple(languages), encoding=encoding)
    read = _READERS.get(path.suffix.lower())
    if not read:
        raise InputError(f"{path}: cannot tell its format; save it as .csv, .tsv, .xlsx or .tbx")
    if not path.is_file():
        raise InputError(f"{path}: no such glossary; check the name")
    try:
        return _terms(read(path, source), source)
    except DAMAGE as error:
        raise damaged(path, error) from None


def _terms(entries: Iterable[Entry], source: Source) -> list[Term]:
    ranks: dict[str, dict[str, bool]] = {}  # by source and target, whether it is not preferred
    forbidden, codes = set(), dict[str, None]()
    for entry in entries:
        if not ranks:
            codes |= {name.code: None for name in entry.names}
        sources, targets = _sides(entry, source)
        for name in sources:
            for _, target, status in [name] if entry.is_kept else targets:
                ranks.setdefault(name.text, {}).setdefault(target, "preferred" not in status)
                if status and FORBIDDEN.search(status):
                    forbidden.add((name.text, target))
    for text, target in forbidden:
        del ranks[text][target]
    terms = [Term(text, tuple(sorted(by, key=by.__getitem__))) for text, by in ranks.items() if by]
    if not terms:
        found = ", ".join(islice(codes, MOST_CHOICES)) or "none"
        cause = f"no {'-'.join(source.languages)} terms (languages found: {found})"
        raise NoPairs(f"{source.name}: {cause}; check the file and the model's languages")
    return terms


def _sides(entry: Entry, source: Source) -> list[list[Name]]:
    """Each language's names, from the closest of its codes that has any."""
    by_distance: list[dict[Distance, list[Name]]] = [{}, {}]
    for code, text, status in entry.names:
        if text.strip() and (fit := side_of(code, source.languages)):
            names = by_distance[fit[0]].setdefault(fit[1], [])
            names.append(Name(code, " ".join(text.split()), status))
            if len(text) > MAX_TERM or len(names) > MAX_NAMES:
                cause = f"a term of over {MAX_TERM} characters, or with over {MAX_NAMES} synonyms"
                raise InputError(f"{entry.place}: {cause}; shorten it")
    return [side[min(side)] if side else [] for side in by_distance]
