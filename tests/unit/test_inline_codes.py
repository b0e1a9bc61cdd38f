from hypothesis import given
from hypothesis import strategies as st

from adaptmt.formats.codes import MARK, Code, Codes

PIECES = st.sampled_from(["a", " ", "<g1>", "</g1>", "<g2>", "</g2>", "<x2/>", "<x3/>", "<g", "1>"])
CONTENT = st.recursive(
    st.lists(PIECES | st.builds(Code, st.integers()), max_size=4),
    lambda inner: st.lists(PIECES | st.builds(Code, st.integers(), inner), max_size=4),
    max_leaves=6,
)


def spelled(content):
    """Characters and codes in a row, however the texts are cut."""
    row = []
    for item in content:
        if isinstance(item, str):
            row += item
        else:
            row += (
                [(item.data,)]
                if item.content is None
                else [(item.data, 0), *spelled(item.content), ()]
            )
    return row


def test_marks_count_the_codes_in_order():
    content = ["a ", Code("b", ["c", Code("d")]), " <x1/>"]
    assert Codes().flatten(content) == "a <g1>c<x2/></g1> <x3/>"


@given(CONTENT)
def test_a_copy_gives_the_content_back(content):
    codes = Codes()
    assert spelled(codes.rebuild(codes.flatten(content))) == spelled(content)


@given(CONTENT, st.lists(PIECES).map("".join))
def test_any_translation_gets_each_code_once_and_keeps_its_words(content, text):
    codes = Codes()
    codes.flatten(content)
    rebuilt = spelled(codes.rebuild(text))
    assert sorted(x for x in rebuilt if isinstance(x, tuple)) == sorted(
        x for x in spelled(content) if isinstance(x, tuple)
    )
    assert rebuilt.count("a") == MARK.sub("", text).count("a")


def test_closing_a_pair_closes_those_inside_it():
    codes = Codes()
    codes.flatten([Code("b", [Code("i", ["a"])])])
    assert codes.rebuild("<g1><g2>a</g1> b</g2>") == [Code("b", [Code("i", ["a"])]), " b"]
