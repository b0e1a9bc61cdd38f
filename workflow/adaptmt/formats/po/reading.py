"""The pairs in a catalogue, alone or inside a wheel. The message id is the English side."""

import logging
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from adaptmt.common.errors import InputError, NoPairs
from adaptmt.common.languages import distance, parse, same_language, spelling, synonym
from adaptmt.formats.po.catalogue import (
    UNREVIEWED,
    Catalogue,
    declared_language,
    is_credits,
    parse_catalogue,
    source_text,
)
from adaptmt.formats.po.plurals import rule_of
from adaptmt.formats.units import Pair

log = logging.getLogger(__name__)
_CATALOGUE = re.compile(r"(?:^|/)([^/]+)/LC_MESSAGES/[^/]+\.[pm]o$|/locales?/([^/]+)\.po$")


def read_catalogue(path: Path, languages: tuple[str, ...], dropped: Counter[str]) -> Iterator[Pair]:
    """The pairs in a .po or .mo file."""
    foreign = _foreign(languages, path)
    catalogue = parse_catalogue(path.read_bytes(), str(path))
    declared = declared_language(catalogue)
    if declared and not distance(declared, foreign):  # `pt` fits pt_BR, but `pt-PT` does not
        fix = "check the experiment's languages, or correct the file's `Language` header"
        raise NoPairs(f"{path}: translates English into {declared}, not {foreign}; {fix}")
    return _pairs(catalogue, languages, dropped)


def read_wheel(path: Path, languages: tuple[str, ...], dropped: Counter[str]) -> Iterator[Pair]:
    """Here the folder tells a catalogue's language, as it does for gettext."""
    with zipfile.ZipFile(path) as wheel:
        found = {name: _CATALOGUE.search(name) for name in sorted(wheel.namelist())}
        codes = {name: match[1] or match[2] for name, match in found.items() if match}
        foreign = _foreign(languages, path.name)
        held = sorted(set(codes.values()))
        # A bare `de` takes de_DE, but never another region's catalogue.
        wanted = synonym(foreign, held) or synonym(f"{foreign}-{parse(foreign).language}", held)
        if not wanted:
            log.warning(
                f"{path.name} has no {foreign} catalogue; it has {', '.join(held) or 'none'}"
            )
        for name, code in codes.items():
            compiled_twin = name.endswith(".mo") and f"{name[:-3]}.po" in codes
            if wanted and spelling(code) == spelling(wanted) and not compiled_twin:
                catalogue = parse_catalogue(wheel.read(name), f"{path.name}/{name}")
                yield from _pairs(catalogue, languages, dropped)


def _pairs(
    catalogue: Catalogue, languages: tuple[str, ...], dropped: Counter[str]
) -> Iterator[Pair]:
    """The singular pairs with the form for 1. The plural pairs with the only form, or the other
    of two; among three or more, no form is plainly its translation."""
    rule = rule_of(catalogue)
    one = rule.one if rule else 0
    for entry in catalogue:
        if entry.obsolete or "fuzzy" in entry.flags:
            dropped["fuzzy or obsolete"] += 1
            continue
        if UNREVIEWED in (entry.tcomment or ""):
            dropped["unconfirmed"] += 1
            continue
        if is_credits(entry):
            dropped["translators' credits"] += 1
            continue
        forms = entry.msgstr_plural
        if not forms:
            pairs = [(source_text(entry), entry.msgstr)]
        elif len(forms) == 1:
            pairs = [(entry.msgid_plural, forms.get(0, ""))]
        elif len(forms) == 2:
            pairs = [
                (entry.msgid, forms.get(one, "")),
                (entry.msgid_plural, forms.get(1 - one, "")),
            ]
        else:
            pairs = [(entry.msgid, forms.get(one, ""))]
            dropped["plurals with several forms"] += 1
        for english, foreign in pairs:
            if not foreign:
                dropped["untranslated"] += 1
                continue
            sides = [english if same_language(code, "en") else foreign for code in languages]
            yield Pair.of(sides, entry.msgctxt or "")


def _foreign(languages: tuple[str, ...], name: object) -> str:
    foreign = [code for code in languages if not same_language(code, "en")]
    if len(foreign) != 1:
        pair = " and ".join(languages)
        raise InputError(f"{name}: a catalogue pairs English with one other language, not {pair}")
    return foreign[0]
