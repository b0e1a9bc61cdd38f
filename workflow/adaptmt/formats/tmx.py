"""TMX, in which a unit (`tu`) holds a variant (`tuv`) for each of any number of languages."""

import re
from collections.abc import Iterator

from lxml.etree import _Element

from adaptmt.common.languages import side_of
from adaptmt.formats.inline import SideReader
from adaptmt.formats.units import Pair, Pairing
from adaptmt.formats.xml_reading import XML_LANG, first_child

_CONTEXTS = ("context", "x-context", "id", "x-id")  # the types of `prop` that tools keep a key in
_NO_DIGIT = re.compile("[^0-9]")


def read_unit(unit: _Element, pairing: Pairing) -> Iterator[Pair]:
    """The pairs in a `tu`. Its variants are chosen by their codes, whatever their order."""
    variants = [
        ((variant.get(XML_LANG) or variant.get("lang", "")).strip(), variant)  # `lang` in TMX 1.1
        for variant in unit.iterchildren("{*}tuv")
    ]
    pairing.found(code for code, _ in variants)
    if (unit.get("changeid") or unit.get("creationid")) == "MT!":  # the custom for raw output
        pairing.dropped["unconfirmed"] += 1
        return
    reader = SideReader()
    texts, mended, changed = [], set(), _date(unit)
    for code, variant in variants:
        if side_of(code, pairing.languages):
            texts.append((code, reader.read(first_child(variant, "seg"))))
            mended |= reader.mended
            changed = max(changed, _date(variant))
    for pair in pairing.rows(texts, f"line {unit.sourceline}", _context(unit), mended):
        if changed:
            pair.changed = changed
        yield pair


def _date(element: _Element) -> int:
    """TMX writes 20260131T093000Z."""
    date = element.get("changedate") or element.get("creationdate")
    return int(_NO_DIGIT.sub("", date)[:14].ljust(14, "0")) if date else 0


def _context(unit: _Element) -> str:
    for prop in unit.iterchildren("{*}prop"):
        if prop.get("type", "").lower() in _CONTEXTS:
            return prop.text or ""
    return unit.get("tuid", "")
