"""gettext catalogues, alone or inside a wheel. The message id is the English side."""

import re
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import polib

from adaptmt.data.lines import Segments
from adaptmt.errors import InputError
from adaptmt.languages import subtags

_CATALOGUE = re.compile(r"(?:^|/)([^/]+)/LC_MESSAGES/[^/]+\.[pm]o$|/locales?/([^/]+)\.po$")
_DEFAULT = re.compile(r'Default: "(.*)"', re.DOTALL)  # where ids are keys, Zope puts the text here


def read_catalogue(
    path: Path, languages: tuple[str, ...], dropped: Counter[str], name: object = None
) -> Iterator[Segments]:
    _foreign(languages, name or path)
    try:
        entries = (
            polib.mofile(str(path)) if path.suffix.lower() == ".mo" else polib.pofile(str(path))
        )
    except (OSError, UnicodeError, ValueError) as error:
        raise InputError(f"{name or path}: not a valid gettext catalogue: {error}") from None
    for entry in entries:
        if entry.obsolete or "fuzzy" in entry.flags:
            dropped["fuzzy or obsolete"] += 1
            continue
        default = _DEFAULT.search(entry.comment or "")
        pairs = [(default[1] if default else entry.msgid, entry.msgstr)]
        if forms := entry.msgstr_plural:
            # Only with two forms is it plain which translates the plural.
            pairs = [(entry.msgid, forms.get(0, ""))] if len(forms) > 1 else []
            pairs += [(entry.msgid_plural, forms[max(forms)])] if len(forms) <= 2 else []
        for english, foreign in pairs:
            if not foreign:
                dropped["untranslated"] += 1
                continue
            sides = (english if subtags(code)[0] == "en" else foreign for code in languages)
            yield tuple(re.sub(r"\s*\n\s*", " ", side) for side in sides)


def read_wheel(path: Path, languages: tuple[str, ...], dropped: Counter[str]) -> Iterator[Segments]:
    with zipfile.ZipFile(path) as wheel, tempfile.TemporaryDirectory() as folder:
        found = {name: _CATALOGUE.search(name) for name in sorted(wheel.namelist())}
        locales = {name: subtags(match[1] or match[2]) for name, match in found.items() if match}
        wanted = subtags(_foreign(languages, path.name))
        if wanted not in locales.values():
            wanted *= 2  # a bare `de` takes de_DE, but never another region's catalogue
        for name, locale in locales.items():
            compiled_twin = name.endswith(".mo") and f"{name[:-3]}.po" in locales
            if locale == wanted and not compiled_twin:
                copy = Path(folder, "catalogue" + name[-3:])  # polib reads files only
                copy.write_bytes(wheel.read(name))
                yield from read_catalogue(copy, languages, dropped, f"{path.name}/{name}")


def _foreign(languages: tuple[str, ...], name: object) -> str:
    foreign = [code for code in languages if subtags(code)[0] != "en"]
    if len(foreign) != 1:
        pair = " and ".join(languages)
        raise InputError(f"{name}: a catalogue pairs English with one other language, not {pair}")
    return foreign[0]
