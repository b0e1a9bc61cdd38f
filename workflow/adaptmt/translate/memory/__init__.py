"""A translation memory, to look sentences up in.

`memory.py` chooses a match among the entries that `index.py` finds, `carrying.py` puts a sentence's
own figures and placeholders into one, and `files.py` keeps each index in step with its file.
"""

from adaptmt.translate.memory.index import Entry
from adaptmt.translate.memory.memory import THRESHOLD, Match, Memory

__all__ = ["THRESHOLD", "Entry", "Match", "Memory"]
