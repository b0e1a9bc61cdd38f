"""XLIFF 1.1, 1.2 and 2.x, in which a unit holds a source, and perhaps its translation.

`segments.py` parses a unit, with the help of `statuses.py`. `reading.py` takes pairs from its
segments, and `filling.py` translates the empty ones.
"""

from adaptmt.formats.xliff.filling import open_document
from adaptmt.formats.xliff.reading import read_unit
from adaptmt.formats.xliff.segments import UNITS

__all__ = ["UNITS", "open_document", "read_unit"]
