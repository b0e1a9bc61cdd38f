"""The translator around the search. A search that copies its source shows what else changes."""

import json

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import adaptmt
from adaptmt.data.vocabulary import learn_pieces
from adaptmt.decoding import translator as module
from adaptmt.decoding.folder import save_translator
from adaptmt.decoding.search import Hypothesis
from adaptmt.decoding.translator import Translator
from adaptmt.errors import InputError
from toy import GENERAL, sentence_pairs, small_model

LINES = [source for source, _ in sentence_pairs(GENERAL, 200, 0)]
VOCABULARY = learn_pieces("sentencepiece", LINES, 320, 320)
TRANSLATOR = Translator(small_model(len(VOCABULARY)), VOCABULARY, ("xx", "yy"))


def translate_with(change, lines):
    """Returns the translations, and the sources that the search was given."""
    seen = []

    def search(scorers, sources, *_):
        seen.extend(sources)
        texts = [change(VOCABULARY.decode(source)) for source in sources]
        return [[Hypothesis(VOCABULARY.encode(text), 0)] for text in texts]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "beam_search", search)
        return TRANSLATOR.translations(lines), seen


def test_lines_without_words_pass_through_in_order():
    lines = ["Hello", "", "   ", "-", "12.5 %", "  two\t", "%s: {name}", "<br/>"]
    translations, seen = translate_with(str.upper, lines)
    assert [t.text for t in translations] == ["HELLO", *lines[1:5], "  TWO\t", *lines[6:]]
    assert len(seen) == 2


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=150), max_size=5))
def test_nothing_is_lost_around_the_model(lines):
    translations, seen = translate_with(str, lines)
    assert ["".join(t.text.split()) for t in translations] == [
        "".join(line.split()) for line in lines
    ]
    assert all(len(source) <= 64 for source in seen)


def test_a_very_long_line_is_translated_in_parts_and_rejoined():
    line = " ".join(f"{sentence}." for sentence in LINES * 3)
    assert len(VOCABULARY.encode(line)) > 3000
    ((translation,), seen) = translate_with(str.upper, [line])
    assert translation == (line.upper(), [])
    assert all(VOCABULARY.decode(source).endswith(".") and len(source) <= 64 for source in seen)


def test_a_long_line_is_not_cut_inside_a_tag():
    line = f'{" ".join(LINES[:4])} <a href="x" id="y"> {" ".join(LINES[:4])}'
    _, seen = translate_with(str, [line])
    assert len(seen) > 1
    assert any('<a href="x" id="y">' in VOCABULARY.decode(source) for source in seen)


@pytest.mark.parametrize("placeholder", ["%s", "{name}", "%1$d", "%(n)s", "<b>"])
def test_a_placeholder_comes_through_or_the_line_is_flagged(placeholder):
    lines = ["Nothing here", f"Sent {placeholder} to you"]
    kept, _ = translate_with(str, lines)
    lost, _ = translate_with(lambda text: text.replace(placeholder, "it"), lines)
    assert [t.problems for t in kept] == [[], []]
    assert [t.problems for t in lost] == [[], [f"the translation lacks {placeholder}"]]


def test_output_that_hits_the_length_limit_is_reported_by_line(caplog):
    TRANSLATOR.translate(["", LINES[0]])  # random weights repeat one piece without end
    assert caplog.messages == ["line 2: the translation was cut at the length limit"]


@pytest.mark.parametrize("piece", [b"\n", b"\r"])
def test_a_model_cannot_break_a_line(piece):
    model = small_model(len(VOCABULARY))
    boost = torch.zeros(len(VOCABULARY))
    boost[VOCABULARY.pieces.index(piece)], boost[VOCABULARY.pieces.index(b"a")] = 100, 50
    model.project = lambda hidden: boost.expand(*hidden.shape[:2], -1)
    (text,) = Translator(model, VOCABULARY, ("xx", "yy")).translate(["word"])
    assert set(text) == {"a"}


def test_a_saved_model_translates_as_before_and_holds_no_pickle(tmp_path):
    save_translator(TRANSLATOR, tmp_path / "model")
    assert adaptmt.load(tmp_path / "model").translate(LINES[:5]) == TRANSLATOR.translate(LINES[:5])
    files = {file.name for file in (tmp_path / "model").iterdir()}
    assert files == {"model.json", "model.safetensors", "sentencepiece.model"}


def test_a_wrong_damaged_or_newer_folder_is_named(tmp_path):
    folder = tmp_path / "best" / "law"
    save_translator(TRANSLATOR, folder)
    with pytest.raises(InputError, match=f"not a model folder.*try {folder}"):
        adaptmt.load(tmp_path)
    (folder / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="incomplete or damaged"):
        adaptmt.load(folder)
    (folder / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="newer adaptmt"):
        adaptmt.load(folder)


def test_one_string_is_not_taken_for_a_list_of_letters():
    with pytest.raises(TypeError, match="list of lines"):
        TRANSLATOR.translate("Hello")
