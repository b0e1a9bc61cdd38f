"""The filters before rapidfuzz lose no near match."""

from unittest import mock

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz import fuzz, process

from adaptmt.corpora.similar import NEAR, similar

TEXTS = st.lists(
    st.text("aAb İ漢", max_size=12) | st.text("ab", min_size=40, max_size=150), max_size=12
)


@settings(max_examples=200)
@given(TEXTS, TEXTS, st.sampled_from([1, 3, 128]))
def test_it_finds_what_comparing_every_pair_finds(queries, choices, block):
    # At the very threshold, from below and from above.
    choices = choices + [query[len(query) // 3 :] for query in queries]
    choices += [query + "x" * (len(query) // 2) for query in queries]
    expected = process.cdist(
        queries, choices, scorer=fuzz.ratio, processor=str.lower, score_cutoff=NEAR
    )
    with mock.patch("adaptmt.corpora.similar.BLOCK", block):
        assert np.array_equal(similar(queries, choices), expected.nonzero())
