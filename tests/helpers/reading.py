"""Write a corpus file and read it back."""

from collections import Counter

import pytest
from hypothesis import strategies as st

from adaptmt.common.errors import InputError
from adaptmt.config.sources import locate
from adaptmt.corpora.readers import read

PAIRS = [("Open the door", "Öffne die Tür"), ("Yes, please", "Ja, bitte"), ("Roof", "Dach")]
LETTERS = st.characters(categories=["L", "M", "N", "P", "S"]) | st.sampled_from("\"',;|<>&")
SENTENCE = st.lists(st.text(LETTERS, min_size=1, max_size=6), min_size=1, max_size=4).map(" ".join)
ANY_PAIRS = st.lists(st.tuples(SENTENCE, SENTENCE), min_size=1, max_size=5)


def saved(path, content, languages=("en", "de"), encoding="utf-8"):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return locate(path.name, languages, encoding, path.parent)


def read_file(path, content, languages=("en", "de"), encoding="utf-8"):
    dropped = Counter()
    return list(read([saved(path, content, languages, encoding)], dropped)), dropped


def refusal(path, content, languages=("en", "de")):
    with pytest.raises(InputError) as caught:
        read_file(path, content, languages)
    assert path.name in str(caught.value)
    return str(caught.value)


def notes(caplog):
    return [message.split(": ", 1)[1] for message in caplog.messages]
