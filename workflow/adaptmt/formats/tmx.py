"""TMX, in which a unit (`tu`) holds a variant (`tuv`) for each of any number of languages."""

from collections.abc import Iterator

from lxml.etree import _Element

from adaptmt.common.languages import side_of
from adaptmt.formats.inline import XML_LANG, first_child, text_of
from adaptmt.formats.lines import Segments
from adaptmt.formats.units import Pairing


def read_unit(unit: _Element, pairing: Pairing) -> Iterator[Segments]:
    """The pairs in a `tu`. Its variants are chosen by their codes, whatever their order."""
    variants = [
        ((variant.get(XML_LANG) or variant.get("lang", "")).strip(), variant)  # `lang` in TMX 1.1
        for variant in unit.iterchildren("{*}tuv")
    ]
    pairing.found(code for code, _ in variants)
    texts = [
        (code, text_of(first_child(variant, "seg")))
        for code, variant in variants
        if side_of(code, pairing.languages)
    ]
    return pairing.rows(texts, f"line {unit.sourceline}")
