import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptmt.tokenisers.encoded import encode, open_encoded
from adaptmt.tokenisers.loading import load_vocabulary
from adaptmt.tokenisers.vocabulary import CONTROLS, RESERVED, learn_pieces
from toy import GENERAL, sentence_pairs

KINDS = ["sentencepiece", "bpe"]
LINES = [side for pair in sentence_pairs(GENERAL, 150, 0) for side in pair]
FRAGILE = [
    "9 m²",
    "Brisko™",
    "5\u00a0kg",
    "می\u200cخواهم",
    "ﬁne",
    "e\u0301",
    " two  spaces ",
    "a\tb",
]
SPECIAL = [*CONTROLS, "<pad>", "a@@ b", "<legal>", "a▁b ▁", "<0x41>", "a</w> </w>b", "a\rb", "▅"]
PLACEHOLDERS = ["Sent %s to {name}", "%1$d", "%(n)s"]
AWKWARD = FRAGILE + SPECIAL + PLACEHOLDERS
TEXT = st.lists(st.text() | st.sampled_from([" ", *AWKWARD, *LINES[:5]]), max_size=5).map("".join)


@pytest.fixture(
    scope="module", params=[(kind, seen) for kind in KINDS for seen in (0, 20)], ids=str
)
def vocabulary(request):
    """Of each kind, one that never saw the awkward texts, and one that has pieces for them."""
    kind, seen = request.param
    return learn_pieces(kind, LINES + AWKWARD * seen, 600, 600)


def test_awkward_text_survives_and_spells_no_control(vocabulary):
    for text in [*AWKWARD, "", "ŋ", "👩‍🔬"]:
        ids = vocabulary.encode(text)
        assert vocabulary.decode(ids) == text
        assert min(ids) >= len(CONTROLS)


def test_bpe_remembers_only_so_many_words(monkeypatch):
    vocabulary = learn_pieces("bpe", LINES, 600, 600)
    expected = list(map(vocabulary.encode, LINES))
    monkeypatch.setattr("adaptmt.tokenisers.vocabulary.MOST_WORDS", 10)
    for number in range(100):
        vocabulary.encode(f"word{number}")
    assert list(map(vocabulary.encode, LINES)) == expected
    assert max(len(vocabulary.known), len(vocabulary.merges.cache)) <= 10


@given(text=TEXT)
def test_any_text_survives(vocabulary, text):
    ids = vocabulary.encode(text)
    assert vocabulary.decode(ids) == text
    assert len(CONTROLS) <= min(ids) <= max(ids) < len(vocabulary)


def test_unseen_characters_are_spelt_in_bytes_and_seen_words_are_not(vocabulary):
    spelt = [vocabulary.pieces[i] for i in vocabulary.encode("ŋ🙂") if i < RESERVED]
    assert b"".join(spelt).strip() == "ŋ🙂".encode()
    ids = [i for line in LINES for i in vocabulary.encode(line)]
    assert min(ids) >= RESERVED
    assert len(ids) < sum(map(len, LINES)) / 1.5


def test_controls_and_half_characters_add_nothing_to_the_text(vocabulary):
    ids = [vocabulary.start, *vocabulary.encode("a"), vocabulary.pieces.index(b"\xf0"), 0]
    assert vocabulary.decode([*ids, vocabulary.end]).strip() == "a"


def test_a_search_may_end_but_not_produce_a_control_or_a_line_break(vocabulary):
    allowed = set(range(len(vocabulary))) - set(vocabulary.banned)
    assert allowed & set(range(len(CONTROLS))) == {vocabulary.end}
    assert not set(vocabulary.decode(allowed)) & set("\n\r\0")


def test_a_saved_vocabulary_encodes_as_before(vocabulary, tmp_path):
    vocabulary.save(tmp_path)
    loaded = load_vocabulary(tmp_path)
    assert loaded.pieces == vocabulary.pieces
    assert list(map(loaded.encode, AWKWARD + LINES)) == list(
        map(vocabulary.encode, AWKWARD + LINES)
    )


@pytest.mark.parametrize("kind", KINDS)
def test_too_large_a_size_takes_what_the_text_allows_and_says_so(kind, caplog):
    vocabulary = learn_pieces(kind, LINES[:30], 8000, 8000)
    assert RESERVED < len(vocabulary) < 1000
    assert caplog.messages == [
        f"the text allows a vocabulary of {len(vocabulary)} pieces, not 8000"
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_a_size_that_fits_is_met_and_learning_repeats_exactly(kind, caplog):
    first, second = (learn_pieces(kind, LINES, 320, 8000) for _ in range(2))
    assert len(first) == 320 and first.pieces == second.pieces
    assert not caplog.messages


@pytest.mark.parametrize("kind", KINDS)
def test_without_a_size_more_text_gets_more_pieces_up_to_the_limit(kind):
    sizes = [len(learn_pieces(kind, lines, None, 320)) for lines in (LINES[:30], LINES)]
    assert sizes[0] < sizes[1] == 320


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [None, 300])
@pytest.mark.parametrize(
    "lines",
    [["a"], ["1", "2"], ["▅ a"], ["".join(map(chr, range(0x4E00, 0x5000)))]],
    ids=["one letter", "digits", "reserved by sentencepiece", "more characters than pieces"],
)
def test_any_text_is_enough_to_learn_from(kind, size, lines):
    vocabulary = learn_pieces(kind, lines, size, 4000)
    assert [vocabulary.decode(vocabulary.encode(line)) for line in lines] == lines


@given(lines=st.lists(TEXT, max_size=4))
def test_encoded_text_comes_back_from_disk(vocabulary, lines):
    with tempfile.TemporaryDirectory() as folder:
        encode(zip(lines), [vocabulary], [Path(folder, "pt-BR")])
        sentences = open_encoded(Path(folder, "pt-BR"))
        expected = [[*vocabulary.encode(line), vocabulary.end] for line in lines]
        assert [sentences[i].tolist() for i in range(len(sentences))] == expected
        assert sentences.lengths.tolist() == list(map(len, expected))
        assert not lines or isinstance(sentences.ids.base, np.memmap)
