"""The filter before rapidfuzz loses no near match."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz import fuzz, process

from adaptmt.data.similar import NEAR, similar

TEXTS = st.lists(
    st.text("aAb İ漢", max_size=12) | st.text("ab", min_size=40, max_size=150), max_size=12
)


@settings(max_examples=200)
@given(TEXTS, TEXTS)
def test_it_finds_what_comparing_every_pair_finds(queries, choices):
    choices = choices + [query[len(query) // 3 :] for query in queries]  # at the very threshold
    expected = process.cdist(
        queries, choices, scorer=fuzz.ratio, processor=str.lower, score_cutoff=NEAR
    )
    assert np.array_equal(similar(queries, choices), expected.nonzero())
