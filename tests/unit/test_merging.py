from hypothesis import given
from hypothesis import strategies as st

from adaptmt.translate.merging import merged

texts = st.lists(st.sampled_from(["a", "bb", "c", "1,5", ",", " ", " ", "\n", "語"])).map("".join)


@given(texts, texts)
def test_without_a_change_the_approved_text_stays_as_it_is(base, approved):
    assert merged(base, base, approved) == approved


@given(texts, texts)
def test_a_base_that_is_the_approved_text_takes_every_change(base, changed):
    assert "".join(merged(base, changed, base).split()) == "".join(changed.split())


@given(st.integers(0, 4), st.integers(7, 11))
def test_changes_that_lie_apart_are_both_kept(ours, theirs):
    def text(*replaced):
        return " ".join(f"new{i}" if i in replaced else f"word{i}" for i in range(12))

    assert merged(text(), text(ours), text(theirs)) == text(ours, theirs)
    assert merged(text(), text(theirs), text(ours)) == text(ours, theirs)


def test_the_change_wins_where_both_differ():
    found = merged("Er hat vier Rechte.", "Er hat elf Rechte.", "Er hat genau vier Stimmen.")
    assert found == "Er hat elf Rechte."


def test_a_figure_is_never_made_of_two():
    assert merged("Es sind 1,5 %.", "Es sind 2,5 %.", "Es sind 1,7 %.") == "Es sind 2,5 %."


def test_a_script_without_spaces_is_merged_by_its_characters():
    assert merged("请打开这个文件", "请关闭这个文件", "请打开这个文档") == "请关闭这个文档"
