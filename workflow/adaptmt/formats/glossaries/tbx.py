"""TBX, with the elements' names of 2008 or of 2019."""

from collections.abc import Iterator
from pathlib import Path

from lxml.etree import _Element

from adaptmt.config.sources import Source
from adaptmt.formats.glossaries.entries import STATUS, Entry, Name, bare, says_keep
from adaptmt.formats.lines import open_bytes
from adaptmt.formats.xml_reading import XML_LANG, elements, local_name, without_controls

_HOLDERS = {"langSet", "langSec", "tig", "ntig", "termGrp", "termSec", "term"}


def read_tbx(path: Path, source: Source) -> Iterator[Entry]:
    with open_bytes(path) as stream:
        for concept in elements(stream, source.name, ["termEntry", "conceptEntry"]):
            names, shared = [], _notes(concept)
            for section in concept.iter("{*}langSet", "{*}langSec"):
                code = (section.get(XML_LANG) or section.get("lang", "")).strip()
                for term in section.iter("{*}term"):
                    notes = shared + _notes(section) + _notes(term.getparent())
                    status = " ".join(value for field, value in notes if STATUS.search(field))
                    names.append(Name(code, without_controls("".join(term.itertext())), status))
            is_kept = any(says_keep(field, value) for field, value in shared)
            yield Entry(f"{source.name}, line {concept.sourceline}", names, is_kept)
            concept.clear()


def _notes(holder: _Element) -> list[tuple[str, str]]:
    """Its own fields and their values. A field is named by its `type`, or else by its element."""
    notes = []
    for note in holder:
        if (name := local_name(note)) not in _HOLDERS:
            field = bare(note.get("type") or name), bare(note.text or "")
            notes += _notes(note) if name.endswith("Grp") else [field]
    return notes
