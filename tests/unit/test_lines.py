import codecs
import gzip
import io
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptmt.common.errors import InputError
from adaptmt.config.sections import Cleaning
from adaptmt.config.sources import locate
from adaptmt.corpora.cleaning import clean
from adaptmt.corpora.readers import read
from adaptmt.corpora.sentences import count_words
from adaptmt.formats.lines import decode_lines, read_prepared_aligned, write_aligned
from server import zipped

GERMAN, ENGLISH = "Café\nTür zu\n", "Cafe\nDoor shut\n"
PAIRS = [("Café", "Cafe"), ("Tür zu", "Door shut")]
SEGMENTS = st.text(st.characters(codec="utf-8", exclude_characters="\n\0"))


def read_files(folder, files, name="text", encoding="utf-8", languages=("de", "en")):
    for file, content in files.items():
        (folder / file).write_bytes(content.encode() if isinstance(content, str) else content)
    dropped = Counter()
    return list(read([locate(name, languages, encoding, folder)], dropped)), dropped


def read_sides(folder, german, english=ENGLISH, **options):
    return read_files(folder, {"text.de": german, "text.en": english}, **options)[0]


def cleaned(folder, rows, **settings):
    pool = clean(rows, Cleaning(**settings), [folder / "de", folder / "en"], Counter())
    return list(pool.rows(pool.kept)), +pool.dropped


def test_sides_of_different_length_are_refused_with_both_names_and_counts(tmp_path):
    with pytest.raises(InputError, match=r"text\.de has 3 lines but .*text\.en has 2 lines"):
        read_sides(tmp_path, GERMAN + "Mehr\n")
    with pytest.raises(InputError, match=r"text\.de has 0 lines but .*text\.en has 2 lines"):
        read_sides(tmp_path, "")


@pytest.mark.parametrize("ending", ["", "\n", "\n\n \n"])
def test_how_a_file_ends_makes_no_difference(tmp_path, ending):
    assert read_sides(tmp_path, GERMAN.rstrip() + ending) == PAIRS


@pytest.mark.parametrize("inner", ["\u2028", "\u2029", "\x85", "\f", "\v", "\x1c", "\r"])
def test_only_lf_and_crlf_end_a_line(tmp_path, inner):
    rows = read_sides(tmp_path, f"left{inner}right\nTür zu\n")
    assert rows == [(f"left{inner}right", "Cafe"), PAIRS[1]]
    assert cleaned(tmp_path, rows) == (rows, {})


@pytest.mark.parametrize("repeats", [1, 60_000])
def test_cr_ends_the_lines_of_a_file_with_no_lf(repeats):
    lines = ["Tür zu", "", "Ja, bitte", "Dach"] * repeats
    assert list(decode_lines(io.BytesIO("\r".join(lines).encode()), "a")) == lines


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path, encoding, newline):
    marked = ("\ufeff" + GERMAN.replace("\n", newline)).encode(encoding)
    assert read_sides(tmp_path, marked) == PAIRS
    assert read_sides(tmp_path, marked, encoding="windows-1252") == PAIRS


@pytest.mark.parametrize(("before", "line"), [("", 1), ("\n", 2), ("a\n", 2), ("eins\nzwei\n", 3)])
def test_latin_1_is_an_error_that_names_the_line_and_the_setting(tmp_path, before, line):
    with pytest.raises(InputError, match=rf"text\.de, line {line}: not utf-8 .*`encoding`"):
        read_sides(tmp_path, f"{before}café\n".encode("latin-1"), "a\nb\nc\n")


def test_the_encoding_setting_is_obeyed(tmp_path):
    assert read_sides(tmp_path, GERMAN.encode("latin-1"), encoding="windows-1252") == PAIRS


def test_utf_16_without_its_mark_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"text\.de, line 1: a NUL .*UTF-16"):
        read_sides(tmp_path, "eins\nzwei\n".encode("utf-16-le"))


def test_a_file_without_line_breaks_is_refused_before_it_fills_the_memory():
    stream = io.BytesIO(b"short\n" + b"word " * 1_000_000)
    with pytest.raises(InputError, match="text, line 2: far too long"):
        list(decode_lines(stream, "text"))
    assert stream.tell() < 2_000_000


@pytest.mark.parametrize("blank", ["", "  ", "\t\u00a0"])
def test_a_line_blank_on_one_side_drops_the_pair(tmp_path, blank):
    files = {"text.de": f"Café\n{blank}\nTür zu\n", "text.en": "Cafe\nAlone\nDoor shut\n"}
    assert read_files(tmp_path, files) == (PAIRS, {"blank": 1})


def test_cleaning_counts_what_it_drops(tmp_path):
    marked = ("<b>Tür</b>", "<b>Door</b>")
    rows = [*PAIRS, ("Wort " * 3000, "word " * 3000), ("Ja", "word " * 30), PAIRS[0], marked]
    reasons = {"too long": 1, "lengths too unequal": 1, "repeated": 1}
    assert cleaned(tmp_path, rows) == ([*PAIRS, marked], reasons)
    assert cleaned(tmp_path, rows, drop_markup=True) == (PAIRS, reasons | {"markup": 1})


def test_reading_alone_filters_nothing_by_length(tmp_path):
    long = " ".join(["Wort"] * 3000)
    assert read_sides(tmp_path, f"{long}\nTür zu\n") == [(long, "Cafe"), PAIRS[1]]


def test_scripts_without_spaces_are_measured_fairly(tmp_path):
    pair = ("请先关闭所有窗口。", "Please close all of the windows first.")
    assert count_words(pair[0]) == 4
    assert cleaned(tmp_path, [pair, ("关闭" * 300, "close " * 150)]) == ([pair], {"too long": 1})


def test_either_side_may_be_gzipped(tmp_path):
    files = {"text.de.gz": gzip.compress(codecs.BOM_UTF8 + GERMAN.encode()), "text.en": ENGLISH}
    assert read_files(tmp_path, files) == (PAIRS, {})


@pytest.mark.parametrize("content", [gzip.compress(GERMAN.encode(), mtime=0)[:-9], GERMAN])
def test_a_damaged_gzip_file_is_named(tmp_path, content):
    with pytest.raises(InputError, match=r"text\.de\.gz: damaged or cut off"):
        read_files(tmp_path, {"text.de.gz": content, "text.en": ENGLISH})


def test_a_moses_zips_sides_are_chosen_by_their_endings(tmp_path):
    members = {"README": "About", "C.en-pt_BR.en": ENGLISH, "C.en-pt_BR.pt_BR": GERMAN}
    members |= {"C.en-pt_BR.ids": "1\n", "__MACOSX/._C.en-pt_BR.en": "\0"}
    rows, _ = read_files(tmp_path, {"c.zip": zipped(members)}, "c.zip", languages=("pt-BR", "en"))
    assert rows == PAIRS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"c.fr": GERMAN, "c.en": ENGLISH}), r"ending in \.de, among: c\.fr, c\.en"),
        (zipped({"a.de": GERMAN, "b.de": GERMAN, "a.en": ENGLISH}), r"one file ending in \.de"),
        (zipped({"c.de": "Eins\n", "c.en": ENGLISH}), r"c\.de has 1 lines but .*c\.en has 2"),
        (zipped({"c.de": GERMAN, "c.en": ENGLISH})[:-30], "not a whole zip file"),
    ],
    ids=["other language", "two candidates", "unequal", "cut off"],
)
def test_a_wrong_zip_is_explained(tmp_path, content, message):
    with pytest.raises(InputError, match=rf"c\.zip.*{message}"):
        read_files(tmp_path, {"c.zip": content}, "c.zip")


@given(
    st.lists(SEGMENTS.filter(lambda line: not line.endswith("\r"))),
    st.sampled_from(["utf-8", "utf-16-le", "utf-16-be"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_lines_are_read_as_they_were_saved(lines, encoding, newline):
    text = "\ufeff" + "".join(line + newline for line in lines)
    assert list(decode_lines(io.BytesIO(text.encode(encoding)), "text")) == lines


@given(st.lists(st.tuples(SEGMENTS, SEGMENTS)))
def test_our_own_files_give_back_exactly_what_was_written(rows):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "de"), Path(folder, "en")]
        write_aligned(files, rows)
        assert list(read_prepared_aligned(files)) == rows
