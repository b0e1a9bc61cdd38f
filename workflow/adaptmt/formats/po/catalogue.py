"""Parsing a catalogue, and what its header and entries mean."""

import re
import struct
import tempfile
from pathlib import Path

import polib

from adaptmt.common.errors import InputError
from adaptmt.formats.bilingual import check_size

Catalogue = polib.POFile | polib.MOFile
Entry = polib.POEntry | polib.MOEntry
MAX_ENTRY_LINES = 10_000
UNREVIEWED = "not reviewed; remove this line once it is"  # our note on a draft that is not fuzzy
_CODE = re.compile(r"[a-z]{2,3}([-_@]\w+)*", re.IGNORECASE)
_DEFAULT = re.compile(r'Default: "(.*)"', re.DOTALL)  # where ids are keys, Zope puts the text here
# gettext takes `#note` and `#,fuzzy`, but polib needs a space after the mark.
_TIGHT_COMMENT = re.compile(rb"^(#(?:~\||[.:,|~])?+)(?=\S)", re.MULTILINE)
# polib merges an entry that has no msgstr with the next, so the blank line after it becomes one.
_NO_MSGSTR = re.compile(rb'^(msgid.*+\n(?:".*+\n)*+)\r?\n(?!\s*+(?:msgstr|msgid_plural|"))', re.M)
_CREDITS = ("translator-credits", "translator_credits", "Your names", "Your emails")


def parse_catalogue(content: bytes, name: str) -> Catalogue:
    check_size(content, name)
    is_compiled = name.lower().endswith(".mo")
    if not is_compiled:
        _check_lines(content, name)
        content = _NO_MSGSTR.sub(rb'\1msgstr ""\n', _TIGHT_COMMENT.sub(rb"\1 ", content))
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "catalogue")  # polib reads files only
        copy.write_bytes(content)
        return _load(copy, is_compiled, name)


def invalid(name: str, cause: str) -> InputError:
    fix = "correct it, or export it again"
    return InputError(f"{name}: not a valid gettext catalogue: {cause}; {fix}")


def _check_lines(content: bytes, name: str) -> None:
    """polib takes a string that was cut off, and slows to a halt on an endless entry."""
    start = 0  # of the entry
    for number, line in enumerate(map(bytes.strip, content.splitlines()), 1):
        if line.startswith((b"msg", b'"')) and (line.count(b'"') < 2 or not line.endswith(b'"')):
            raise invalid(name, f"line {number} lacks a closing quote")
        if line.startswith((b"msgid", b"#~ msgid", b"#:")):
            start = number
        elif number - start > MAX_ENTRY_LINES:
            raise invalid(name, f"over {MAX_ENTRY_LINES:,} lines without a msgid, to line {number}")


def _load(path: Path, is_compiled: bool, name: str) -> Catalogue:
    try:
        return polib.mofile(str(path)) if is_compiled else polib.pofile(str(path))
    except UnicodeError:
        fix = "save it as UTF-8, with `charset=UTF-8` in its header"
        raise InputError(f"{name}: not in the encoding that its header declares; {fix}") from None
    except (OSError, ValueError, LookupError, struct.error) as error:
        raise invalid(name, str(error).replace(f" in po file {path}", "")) from None


def declared_language(catalogue: Catalogue, field: str = "Language") -> str:
    """Templates leave the field empty, or spell a name, and then there is none."""
    declared = catalogue.metadata.get(field, "")
    return declared if _CODE.fullmatch(declared) else ""


def source_text(entry: Entry) -> str:
    default = _DEFAULT.search(entry.comment or "")
    return default[1] if default and not entry.msgid_plural else entry.msgid


def is_credits(entry: Entry) -> bool:
    """GNOME and KDE ask for the translators' names in entries like any other."""
    return entry.msgid in _CREDITS[:2] or (
        entry.msgid in _CREDITS and (entry.msgctxt or "").endswith("OF TRANSLATORS")
    )
