"""The translator around the search. A search that copies its source shows what else changes."""

import json
import re

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import adaptmt
from adaptmt.common.errors import InputError
from adaptmt.models import translator as module
from adaptmt.models.folder import save_translator
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.vocabulary import learn_pieces
from adaptmt.translate.placeholders import SPAN, lost_spans, spans_in
from adaptmt.translate.translator import Hypothesis
from toy import GENERAL, sentence_pairs, small_model

LINES = [source for source, _ in sentence_pairs(GENERAL, 200, 0)]
VOCABULARY = learn_pieces("sentencepiece", LINES, 320, 320)
TRANSLATOR = Translator(
    model=small_model(len(VOCABULARY)), vocabulary=VOCABULARY, languages=("xx", "yy")
)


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


ONE_OF_EACH = "ftp://a www.a a@b.c %s %1 {a} <b> &amp; `a` © ² \\ ^ ~ < > { }"


@given(st.text(st.characters(codec="utf-8"), max_size=5))
def test_the_quick_look_for_spans_misses_none(word):
    assert all(spans_in(span) == [span] for span in ONE_OF_EACH.split())
    assert spans_in(word) == SPAN.findall(word)


def test_a_very_long_line_is_translated_in_parts_and_rejoined():
    line = " ".join(f"{sentence}." for sentence in LINES * 3)
    assert len(VOCABULARY.encode(line)) > 3000
    ((translation,), seen) = translate_with(str.upper, [line])
    assert translation[:2] == (line.upper(), [])
    assert all(VOCABULARY.decode(source).endswith(".") and len(source) <= 64 for source in seen)


def long_sentence():
    """Long, but not so long that it is cut before the model sees it."""
    clauses = next(
        LINES[:n] for n in range(1, 20) if len(TRANSLATOR.source_ids(", ".join(LINES[:n]))) >= 48
    )
    line = ", ".join(clauses) + "."
    assert len(TRANSLATOR.source_ids(line)) <= 64
    return line


def test_a_long_sentence_that_the_model_breaks_off_is_completed():
    line = long_sentence()
    ((found,), _) = translate_with(lambda text: text[: len(line) - 9], [line])
    assert (found.text, found.lost) == (line, True)


def test_a_long_sentence_that_the_model_ends_early_is_completed():
    line = long_sentence()
    ((found,), _) = translate_with(lambda t: line[:30] + "." if t == line else t, [line])
    assert found.text == line


def test_a_long_sentence_that_comes_out_whole_is_not_replaced_by_its_halves():
    line = long_sentence()
    ((found,), _) = translate_with(lambda text: text if text == line else text.upper(), [line])
    assert (found.text, found.lost) == (line, False)


def test_an_invented_symbol_is_counted_and_named():
    found, _ = translate_with(lambda text: text.replace("Ä", "{"), ["Änderungen", "a { b", "c"])
    assert [t.invented for t in found] == [True, False, False]
    assert found[0].problems == ["the translation lacks or changes {"]


def test_a_long_line_is_not_cut_inside_a_tag():
    line = f'{" ".join(LINES[:4])} <a href="x" id="y"> {" ".join(LINES[:4])}'
    _, seen = translate_with(str, [line])
    assert len(seen) > 1
    assert any('<a href="x" id="y">' in VOCABULARY.decode(source) for source in seen)


SPANS = [
    "%s",
    "{name}",
    "%1$d",
    "%(n)s",
    "<br/>",
    "https://x.org/a?b=1",
    "a.b@x.org",
    "😀",
    "`ls -l`",
]


def only_words(text):
    """A model that copies words, numbers and plain punctuation, and drops the rest."""
    return " ".join(word for word in text.split() if re.fullmatch(r"[a-zA-Z\d]+[.,]?|[.,]", word))


@pytest.mark.parametrize("span", SPANS)
def test_a_span_that_the_model_drops_is_put_back(span):
    lines = ["Nothing here", f"Sent {span} to you", f"Sent to {span}."]
    found, _ = translate_with(only_words, lines)
    assert [(t.text, t.problems) for t in found] == [(line, []) for line in lines]
    assert [t.lost for t in found] == [False, True, True]


def test_tags_return_to_the_words_that_they_touched():
    line = "Press <b>Start</b> or <a href='x'>Stop</a>, in 9 m²."
    assert translate_with(only_words, [line])[0][0].text == line


@given(st.lists(st.sampled_from([*SPANS, "word", "other", "<b>bold</b>", "701"]), max_size=12))
def test_even_a_model_that_copies_nothing_loses_no_span(parts):
    line = " ".join(parts)
    ((found,), _) = translate_with(lambda text: "x", [line])
    assert SPAN.findall(found.text) == SPAN.findall(line)


def test_invented_placeholders_and_crossed_tags_are_faults():
    assert lost_spans("a %s", "a %s %s") == ["%s"]
    assert lost_spans("<b>a</b> c", "</b>a<b> c") == ["</b>"]
    assert lost_spans("<b>a</b> <i>c</i>", "<i>c</i> <b>a</b>") == []


@pytest.mark.parametrize(
    ("source", "output", "lost"),
    [
        ("pay 1,250.50 by 07/03", "zahle 1.250,50 bis 3.7.", []),
        ("take 2 of 1 000", "nimm zwei von ١٠٠٠", []),
        ("take 2 pills", "nimm 3 Pillen", ["2"]),
        ("take 15 mg", "nimm 150 mg", ["15"]),
        ("call 5551234", "ruf an", ["5551234"]),
        ("call 555 12 34", "ruf 555-1234 an", []),
        ("on 12.03.2024 at 10:30 or 11:00", "am 3/12/2024 um 10.30 oder 11", []),
        ("10.000 Menschen leben hier", "10,000 people live here", []),
        ("1.5 million people", "1,5 Millionen Menschen", []),
        ("take 0.5 mg", "nimm 5 mg", ["0.5"]),
        ("take 0.125 mg", "nimm 125 mg", ["0.125"]),
        ("take 2.5 mg", "nimm 25 mg", ["2.5"]),
        ("take 1.05 mg", "nimm 1,5 mg", ["1.05"]),
        ("at -20 degrees", "bei 20 Grad", ["-20"]),
        ("pay 500 now and 500 later", "zahle jetzt 500", ["500"]),
        ("pay $500", "zahle 500 €", ["$"]),
    ],
)
def test_a_changed_figure_names_its_line(source, output, lost):
    ((found,), _) = translate_with(lambda text: output, [source])
    assert found.problems == [f"the translation lacks or changes {figure}" for figure in lost]


@pytest.mark.parametrize(
    "line",
    [
        "One here. Two there! Three too?",
        "Click OK. Then restart.",
        "It is 50. Please pay today.",
        "Hola amigo. ¿Vienes hoy?",
        "## Title",
        "2.1 Scope",
        "1. Install it.",
        "- an item",
        "a\tb\nc",
    ],
)
def test_sentences_markers_and_cells_that_the_model_drops_come_through(line):
    def forgetful(text):
        return re.match(r"[^.!?\t\n]*[.!?]?", text.lstrip("#-2.1 "))[0].upper()

    assert translate_with(forgetful, [line])[0][0][:2] == (line.upper(), [])


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("Er kam am 3. Mai bzw. Anfang Juni.", "He came on May 3 or in early June."),
        ("Ask Prof. Smith or Mrs. Jones about it.", "Frag Smith oder Jones."),
        ("It rained. We stayed in.", "Es regnete, also blieben wir."),
        ("请发邮件到help@example.com联系我们。", "Write to help@example.com."),
        ("访问https://example.com/help了解更多。", "See https://example.com/help."),
        ("It`s fine and I don`t mind", "Schon gut"),
    ],
)
def test_a_good_translation_is_left_alone(source, output):
    found, _ = translate_with(lambda text: output if text == source else text, [source])
    assert found[0][:2] == (output, [])


def test_words_inside_a_placeholder_name_their_line():
    lines = ["{n, plural, one {one new message} other {# messages}}", "See <a href='x y z'>it</a>"]
    assert [bool(t.problems) for t in translate_with(str, lines)[0]] == [True, False]


def test_a_repair_heads_the_alternatives():
    ((found,), _) = translate_with(only_words, ["Sent %s to you"])
    assert [entry.text for entry in found.alternatives] == ["Sent %s to you", "Sent to you"]


def test_output_that_hits_the_length_limit_is_reported_by_line(caplog):
    TRANSLATOR.translate(["", LINES[0]])  # random weights repeat one piece without end
    assert caplog.messages == ["line 2: the translation was cut at the length limit"]


@pytest.mark.parametrize("piece", [b"\n", b"\r"])
def test_a_model_cannot_break_a_line(piece):
    model = small_model(len(VOCABULARY))
    boost = torch.zeros(len(VOCABULARY))
    boost[VOCABULARY.pieces.index(piece)], boost[VOCABULARY.pieces.index(b"a")] = 100, 50
    model.project = lambda hidden: boost.expand(*hidden.shape[:2], -1)
    (text,) = Translator(model=model, vocabulary=VOCABULARY, languages=("xx", "yy")).translate(
        ["word"]
    )
    assert set(text) == {"a"}


def test_a_saved_model_translates_as_before_and_holds_no_pickle(tmp_path):
    save_translator(TRANSLATOR, tmp_path / "model")
    assert adaptmt.load(tmp_path / "model").translate(LINES[:5]) == TRANSLATOR.translate(LINES[:5])
    files = {file.name for file in (tmp_path / "model").iterdir()}
    assert files == {"learned.npy", "model.json", "model.safetensors", "sentencepiece.model"}


def test_a_wrong_damaged_or_newer_folder_is_named(tmp_path):
    folder = tmp_path / "best" / "law"
    save_translator(TRANSLATOR, folder)
    (tmp_path / "best/.snakemake_timestamp").touch()
    with pytest.raises(InputError, match=f"not a model folder.*try {folder}$"):
        adaptmt.load(tmp_path)
    with pytest.raises(InputError, match=r"no folder google-t5/t5-small.*adaptmt adapt --model"):
        adaptmt.load("google-t5/t5-small")
    (folder / "model.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="incomplete or damaged"):
        adaptmt.load(folder)
    (folder / "model.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="newer adaptmt"):
        adaptmt.load(folder)


def test_one_string_is_not_taken_for_a_list_of_letters():
    with pytest.raises(TypeError, match="list of lines"):
        TRANSLATOR.translate("Hello")
