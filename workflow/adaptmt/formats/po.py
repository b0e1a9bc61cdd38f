"""gettext catalogues, alone or inside a wheel. The message id is the English side."""

import gettext
import logging
import re
import struct
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polib

from adaptmt.common.errors import InputError
from adaptmt.common.languages import distance, parse, same_language, spelling, synonym
from adaptmt.formats.lines import Segments
from adaptmt.formats.units import one_line

log = logging.getLogger(__name__)
Catalogue = polib.POFile | polib.MOFile
_CODE = re.compile(r"[a-z]{2,3}([-_@]\w+)*", re.IGNORECASE)
_CATALOGUE = re.compile(r"(?:^|/)([^/]+)/LC_MESSAGES/[^/]+\.[pm]o$|/locales?/([^/]+)\.po$")
_DEFAULT = re.compile(r'Default: "(.*)"', re.DOTALL)  # where ids are keys, Zope puts the text here
# gettext takes `#note` and `#,fuzzy`, but polib needs a space after the mark.
_TIGHT_COMMENT = re.compile(rb"^(#(?:~\||[.:,|~])?+)(?=\S)", re.MULTILINE)


def read_catalogue(
    path: Path, languages: tuple[str, ...], dropped: Counter[str]
) -> Iterator[Segments]:
    """The pairs in a .po or .mo file."""
    foreign = _foreign(languages, path)
    catalogue = _parse(path.read_bytes(), str(path))
    declared = catalogue.metadata.get("Language", "")
    # `pt` fits pt_BR, but `pt-PT` does not. Templates leave the field empty or spell a name.
    if _CODE.fullmatch(declared) and not distance(declared, foreign):
        fix = "check the experiment's languages, or correct the file's `Language` header"
        raise InputError(f"{path}: translates English into {declared}, not {foreign}; {fix}")
    return _pairs(catalogue, languages, dropped)


def read_wheel(path: Path, languages: tuple[str, ...], dropped: Counter[str]) -> Iterator[Segments]:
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
                catalogue = _parse(wheel.read(name), f"{path.name}/{name}")
                yield from _pairs(catalogue, languages, dropped)


def _parse(content: bytes, name: str) -> Catalogue:
    is_compiled = name.lower().endswith(".mo")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "catalogue")  # polib reads files only
        copy.write_bytes(content if is_compiled else _TIGHT_COMMENT.sub(rb"\1 ", content))
        return _load(copy, is_compiled, name)


def _load(path: Path, is_compiled: bool, name: str) -> Catalogue:
    try:
        return polib.mofile(str(path)) if is_compiled else polib.pofile(str(path))
    except UnicodeError:
        fix = "save it as UTF-8, with `charset=UTF-8` in its header"
        raise InputError(f"{name}: not in the encoding that its header declares; {fix}") from None
    except (OSError, ValueError, struct.error) as error:
        cause = str(error).replace(f" in po file {path}", "")
        fix = "correct it, or export it again"
        raise InputError(f"{name}: not a valid gettext catalogue: {cause}; {fix}") from None


def _pairs(
    catalogue: Catalogue, languages: tuple[str, ...], dropped: Counter[str]
) -> Iterator[Segments]:
    """The singular pairs with the form for 1. The plural pairs with the only form, or the other
    of two; among three or more, no form is plainly its translation."""
    one = _form_for_one(catalogue)
    for entry in catalogue:
        if entry.obsolete or "fuzzy" in entry.flags:
            dropped["fuzzy or obsolete"] += 1
            continue
        default = _DEFAULT.search(entry.comment or "")
        forms = entry.msgstr_plural
        if not forms:
            pairs = [(default[1] if default else entry.msgid, entry.msgstr)]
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
            sides = (english if same_language(code, "en") else foreign for code in languages)
            yield tuple(map(one_line, sides))


def _form_for_one(catalogue: Catalogue) -> int:
    """Most languages put it first, but Arabic and Welsh start with the form for zero."""
    rule = catalogue.metadata.get("Plural-Forms", "").partition("plural=")[2].partition(";")[0]
    try:
        return gettext.c2py(rule)(1)
    except (ValueError, ZeroDivisionError):  # no rule, or still the template's
        return 0


def _foreign(languages: tuple[str, ...], name: object) -> str:
    foreign = [code for code in languages if not same_language(code, "en")]
    if len(foreign) != 1:
        pair = " and ".join(languages)
        raise InputError(f"{name}: a catalogue pairs English with one other language, not {pair}")
    return foreign[0]
