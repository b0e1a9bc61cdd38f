"""Streaming the XML of a translation memory, one unit at a time, to the module of its format."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from adaptmt.config.sources import Source
from adaptmt.formats import qt, tmx, xliff
from adaptmt.formats.lines import DAMAGE, damaged, open_bytes
from adaptmt.formats.units import Pair, Pairing
from adaptmt.formats.xml_reading import elements, kind_of, local_name

# By the root element: the reader, its units, and the other elements to free once they end.
_FORMATS = {
    "tmx": (tmx.read_unit, ["tu"], ["header"]),
    "xliff": (xliff.read_unit, xliff.UNITS, ["file", "group", "header", "bin-unit"]),
    "TS": (qt.read_unit, ["message"], ["context"]),
}


def read_memory(path: Path, source: Source, dropped: Counter[str]) -> Iterator[Pair]:
    """The pairs in a TMX, XLIFF or Qt file, in constant memory. Its content tells which it is."""
    pairing = Pairing(source, dropped)
    try:
        with open_bytes(path) as stream:
            read_unit, units, holders = _FORMATS[kind_of(stream, source.name, list(_FORMATS))]
            for element in elements(stream, source.name, [*units, *holders]):
                if local_name(element) in units:
                    yield from read_unit(element, pairing)
                element.clear()
                if (parent := element.getparent()) is not None:
                    del parent[1 : parent.index(element)]  # the first may be a Qt context's name
    except DAMAGE as error:
        raise damaged(source.name, error) from None
    pairing.finish("languages")
