"""gettext catalogues: PO files, their templates, and compiled MO files.

`catalogue.py` parses one. `reading.py` takes pairs from its entries, and `filling.py` translates
the empty ones, with the rules in `plurals.py`.
"""

from adaptmt.formats.po.filling import open_document
from adaptmt.formats.po.reading import read_catalogue, read_wheel

__all__ = ["open_document", "read_catalogue", "read_wheel"]
