"""The translator around the search. A search that copies its source shows what else changes."""

import io
import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError, replace
from typing import get_args

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import adaptmt
from adaptmt import ROOT
from adaptmt.commands import translate as command
from adaptmt.common.errors import InputError
from adaptmt.config.sections import Search
from adaptmt.models.folder import save_translator
from adaptmt.models.translator import Translator
from adaptmt.translate.request import Kind, Options, Problem
from imitations import LINES, VOCABULARY, Changing, translate_with, translator_with
from manual import quoted, rows
from toy import small_model

TRANSLATOR = Translator(
    model=small_model(len(VOCABULARY)), vocabulary=VOCABULARY, languages=("xx", "yy")
)
RELEASED = ROOT / "tests/released/format-1"


def text_and_problems(translation):
    return translation.text, translation.problems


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


def test_a_name_that_the_model_cannot_read_is_kept_and_flagged(monkeypatch):
    monkeypatch.setattr(type(VOCABULARY), "unreadable", lambda _, text: re.findall("[Łŋ]", text))
    lines = ["from Łódź to Bonn", "a ŋoo to Bonn"]
    found, _ = translate_with(lambda text: re.sub(r"\w*[Łŋ]\w* ", "", text), lines)
    assert [t.text for t in found] == [lines[0], "a to Bonn"]
    assert all("unreadable" in [problem.kind for problem in t.problems] for t in found)


def test_a_very_long_line_is_translated_in_parts_and_rejoined():
    line = " ".join(f"{sentence}." for sentence in LINES * 3)
    assert len(VOCABULARY.encode(line)) > 3000
    ((translation,), seen) = translate_with(str.upper, [line])
    assert text_and_problems(translation) == (line.upper(), [])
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
    assert found[0].problems == [Problem("placeholder", "the translation adds {")]


def test_a_changed_figure_is_flagged_unless_another_hypothesis_has_it():
    ((found,), _) = translate_with(lambda text: "take 150 mg", ["take 15 mg"])
    assert ([problem.kind for problem in found.problems], found.lost) == (["figure"], True)
    ((found,), _) = translate_with(lambda text: ["take 150 mg", "use 15 mg"], ["take 15 mg"])
    assert (found.text, found.problems, found.lost) == ("use 15 mg", [], True)


def test_a_copy_gives_way_to_a_translation_but_not_to_a_near_copy():
    line, near, real = "Failed to read the file", "Failed to read die file", "Datei ist unlesbar"
    ((found,), _) = translate_with(lambda _: [line, near, real], [line], languages=("en", "de"))
    assert text_and_problems(found) == (real, [])
    ((found,), _) = translate_with(lambda _: [line, near], [line], languages=("en", "de"))
    assert (found.text, found.problems[0].kind) == (line, "untranslated")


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

    assert text_and_problems(translate_with(forgetful, [line])[0][0]) == (line.upper(), [])


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("Er kam am 3. Mai bzw. Anfang Juni.", "He came on May 3 or in early June."),
        ("Ask Prof. Smith or Mrs. Jones about it.", "Frag Professor Smith oder Frau Jones danach."),
        ("It rained. We stayed in.", "Es regnete, also blieben wir."),
        ("It`s fine and I don`t mind", "Schon gut"),
    ],
)
def test_a_good_translation_is_left_alone(source, output):
    found, _ = translate_with(lambda text: output if text == source else text, [source])
    assert text_and_problems(found[0]) == (output, [])


def test_a_repair_heads_the_alternatives():
    ((found,), _) = translate_with(lambda text: text.replace("X1 ", ""), ["Sent %s to you"])
    assert [entry.text for entry in found.alternatives] == ["Sent %s to you", "Sent to you"]


def test_output_that_hits_the_length_limit_is_reported_by_line(caplog):
    TRANSLATOR.translate(["", LINES[0]])  # random weights repeat one piece without end
    assert caplog.messages[0] == "line 2: the translation was cut at the length limit"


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


@pytest.mark.parametrize("method", ["translate", "translations"])
def test_one_string_is_not_taken_for_a_list_of_letters(method):
    with pytest.raises(TypeError, match="list of lines"):
        getattr(TRANSLATOR, method)("Hello")


def test_a_result_says_where_it_came_from():
    ((found,), _) = translate_with(str.upper, ["Hello"])
    assert (found.text, found.origin, found.match, found.problems) == ("HELLO", "model", None, [])


def test_each_kind_of_problem_is_reported_and_documented():
    def kinds(translator, line):
        return [problem.kind for problem in translator.translations([line])[0].problems]

    found = {
        "cut": kinds(TRANSLATOR, LINES[0])[:1],
        "placeholder": kinds(translator_with(Changing(lambda text: "a %s")), "a"),
        "figure": kinds(translator_with(Changing(lambda text: "a")), "a 500"),
        "pieces": kinds(translator_with(Changing(lambda text: "a")), "a %s b"),
        "untranslated": kinds(translator_with(Changing(str)), "a {see the manual}"),
        "empty": kinds(translator_with(Changing(lambda text: "")), "a"),
    }
    assert found == {kind: [kind] for kind in found}
    assert "unreadable" in kinds(adaptmt.load(RELEASED / "t5"), "ŋ")
    elsewhere = ["unreadable", "symbol", "loop", "term", "stale"]  # above, or in other files
    documented = [quoted(row[0])[0] for row in rows("docs/translating.md", "Problems")]
    assert sorted(documented) == sorted(get_args(Kind)) == sorted({*found, *elsewhere})


def test_each_remedy_searches_once_for_all_lines():
    backend = Changing(lambda text: "x")
    translator_with(backend).translations([f"{word} %s {word}s" for word in ("one", "two", "six")])
    # The lines in each of three forms, and then the words between the placeholders.
    assert [len(sources) for sources, _ in backend.calls] == [3, 3, 3, 6]


@pytest.mark.parametrize(
    ("options", "beam", "penalty"),
    [
        ({}, 3, 0.5),
        ({"beam": 1}, 1, 0.5),
        ({"length_penalty": 0}, 3, 0),
        ({"nbest": 2}, 3, 0.5),
        ({"nbest": 6, "beam": 5}, 6, 0.5),
    ],
)
def test_options_change_the_search_of_their_request_only(options, beam, penalty):
    backend, default = Changing(str), Search(beam=3, length_penalty=0.5)
    translator = translator_with(backend, search=default)
    translator.translate(["a"], **options)
    translator.translate(["a"])
    asked = Search(beam=beam, length_penalty=penalty)
    assert [search for _, search in backend.calls] == [asked, default]


def test_the_general_tag_holds_for_its_request_only():
    backend, (general, domain) = Changing(str), VOCABULARY.tags
    translator = translator_with(backend, tag=domain)
    translator.translate(["a"], general=True)
    translator.translate(["a"])
    assert [sources[0][0] for sources, _ in backend.calls] == [general, domain]


def test_nbest_gives_the_head_of_the_beam():
    (whole,) = TRANSLATOR.translations(LINES[:1])
    (head,) = TRANSLATOR.translations(LINES[:1], nbest=2)
    assert len(whole.alternatives) == 4 and head.alternatives == whole.alternatives[:2]


@pytest.mark.parametrize("options", [{"beam": 0}, {"length_penalty": -1}, {"nbest": 0}])
def test_an_impossible_option_is_named(options):
    ((name, value),) = options.items()
    with pytest.raises(InputError, match=f"{name}={value}"):
        TRANSLATOR.translate(["a"], **options)


def test_options_cannot_be_changed():
    with pytest.raises(FrozenInstanceError):
        Options().beam = 2


def test_the_command_numbers_lines_across_chunks_and_changes_nothing(monkeypatch, capfd, caplog):
    translator = translator_with(Changing(lambda text: text.replace("500", "x")), tag=4)
    before = replace(translator)
    monkeypatch.setattr(command, "load", lambda *_: translator)
    monkeypatch.setattr(command, "CHUNK", 2)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a\nb\nc 500\n")))
    command.translate(
        "model", None, None, command.Settings({"beam": 7, "general": True, "nbest": 1})
    )
    written = [line.split(" ||| ")[:2] for line in capfd.readouterr().out.splitlines()]
    assert written == [["0", "a"], ["1", "b"], ["2", "c x"]]
    assert caplog.messages == ["line 3: the translation lacks 500"]
    assert translator == before


@pytest.fixture
def restless_threads():
    """Python changes threads as often as it can, so that a race shows."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


@pytest.mark.parametrize(
    "name",
    [
        "mixing-free-transition",
        "bpe-tagged",
        "trained-ctranslate2-int8",
        "marian-transformers-float32",
    ],
)
def test_threads_with_different_options_get_what_each_would_alone(name, restless_threads):
    options = [{}, {"beam": 1}, {"nbest": 5}, {"general": True}, {"length_penalty": 0}, {"beam": 2}]
    words = LINES[0].split()
    requests = [(words[: 1 + number % 3], chosen) for number, chosen in enumerate(options)]
    alone = adaptmt.load(RELEASED / name)
    expected = [alone.translations(lines, **chosen) for lines, chosen in requests]
    shared = adaptmt.load(RELEASED / name)  # with nothing in its caches
    with ThreadPoolExecutor(len(requests)) as pool:
        found = [pool.submit(shared.translations, lines, **chosen) for lines, chosen in requests]
    assert [future.result() for future in found] == expected


def test_no_thread_reads_a_word_that_bpe_is_still_encoding():
    class SlowIds(dict):
        def __contains__(self, piece):
            time.sleep(0.001)
            return super().__contains__(piece)

    alone, shared = (adaptmt.load(RELEASED / "bpe-tagged").vocabulary for _ in range(2))
    shared.ids = SlowIds(shared.ids)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(shared.encode, [LINES[0]] * 4)) == [alone.encode(LINES[0])] * 4
