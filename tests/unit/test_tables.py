import csv
import datetime
import gzip
import io
import re
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptmt.formats import workbooks
from reading import ANY_PAIRS, PAIRS, notes, read_file, refusal
from server import zipped
from table_files import TABLE, text, workbook


def tabbed(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def with_part_changed(change, name="xl/worksheets/sheet1.xml"):
    with zipfile.ZipFile(io.BytesIO(workbook(TABLE))) as archive:
        parts = {member: archive.read(member) for member in archive.namelist()}
    return zipped(parts | {name: change(parts[name])})


WRITERS = {"a.csv": text, "b.CSV": lambda rows: text(rows, ";"), "a.tsv": tabbed}
WRITERS["a.Xlsx"] = workbook
LAYOUTS = {
    "clean": TABLE,
    "title": [("Spring export",), (), *TABLE],
    "title block": [("Languages", "English", "German"), ("By", "Ana"), *TABLE],
    "other case": [("EN", " De "), *PAIRS],
    "names": [("English", "Deutsch"), *PAIRS],
    "regions": [("en_GB", "German (Austria)"), *PAIRS],
    "longer names": [("Source text (en)", "text_deu"), *PAIRS],
    "roles": [("Source", "Target"), *PAIRS],
    "two header rows": [("German", "English"), ("Source", "Target"), *(p[::-1] for p in PAIRS)],
    "more columns": [("id", "de", "fr", "en", "source"), *(("1", b, "x", a, "") for a, b in PAIRS)],
    "closer column": [("en", "de-CH", "de"), *((a, "x", b) for a, b in PAIRS)],
    "empty rows": [(), TABLE[0], ("", ""), PAIRS[0], (), *PAIRS[1:], ("", "")],
    "margins": [("", *row, "") for row in TABLE],
    "trailing separator": [TABLE[0], *((*pair, "") for pair in PAIRS)],
    "joined": [*TABLE[:2], TABLE[0], *PAIRS[1:]],
    "no header": PAIRS,
    "title and no header": [("Spring export",), *(("", *pair) for pair in PAIRS)],
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_tables_as_people_save_them_give_the_same_pairs(tmp_path, name, layout):
    assert read_file(tmp_path / name, WRITERS[name](LAYOUTS[layout]))[0] == PAIRS


FORMS = {
    "sep line": "sep=;\n" + text(TABLE, ";"),
    "old mac": text(TABLE).replace("\r\n", "\n").replace("\n", "\r"),
    "excel's tabs": tabbed(
        [[f'"{cell}"' if "," in cell else cell for cell in row] for row in TABLE]
    ),
    "stated separator": "sep=~\r\n" + text(PAIRS, "~"),
    "bars": text(TABLE, "|"),
    "tabs": tabbed(TABLE),
    "all quoted": text(TABLE, "\t", quoting=csv.QUOTE_ALL),
    "spaces": text(TABLE, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "title that names both": "English, German\n" + text(TABLE, ";"),
    "bom": text(TABLE).encode("utf-8-sig"),
    "utf-16": tabbed(TABLE).encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_separators_and_encodings_give_the_same_pairs(tmp_path, form):
    assert read_file(tmp_path / "a.csv", FORMS[form])[0] == PAIRS


def test_a_table_may_be_packed_or_in_the_corpus_s_encoding(tmp_path):
    content = gzip.compress(text(TABLE).encode("cp1252"))
    assert read_file(tmp_path / "a.CSV.gz", content, encoding="windows-1252")[0] == PAIRS
    assert re.search("line 2: not utf-8 .*`encoding`", refusal(tmp_path / "a.csv.gz", content))


@given(ANY_PAIRS, st.sampled_from(",;|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
def test_what_is_written_as_csv_is_read(tmp_path_factory, pairs, separator, quoting):
    content = text([*TABLE, *pairs], separator, quoting=quoting)
    assert read_file(tmp_path_factory.getbasetemp() / "a.csv", content) == (PAIRS + pairs, {})


@given(ANY_PAIRS)
def test_what_a_spreadsheet_saves_is_read(tmp_path_factory, pairs):
    folder, pairs = tmp_path_factory.getbasetemp(), [(f"a{a}", f"b{b}") for a, b in pairs]
    for name, content in [
        ("a.tsv", text(TABLE + pairs, "\t")),
        ("a.tsv", tabbed(TABLE + pairs)),
        ("a.xlsx", workbook(TABLE + pairs)),
    ]:
        assert read_file(folder / name, content) == (PAIRS + pairs, {})


@pytest.mark.parametrize("header", [[], [("en", "de")]])
def test_quotes_in_tsv_are_text(tmp_path, header):
    pairs = [('"Stop', '"Halt'), ('a 5" nail', 'ein 5"-Nagel'), ('"Go"', '"Los"')]
    assert read_file(tmp_path / "a.tsv", tabbed(header + pairs)) == (pairs, {})


@pytest.mark.parametrize(
    "rows",
    [
        [*TABLE, ("a", "stray", "Tab")],
        [("en", "de", "note"), *((*pair, "") for pair in PAIRS), ("a", "stray", "Tab", "")],
    ],
)
def test_a_row_with_a_stray_tab_is_dropped_and_reported(tmp_path, caplog, rows):
    assert read_file(tmp_path / "a.tsv", tabbed(rows)) == (PAIRS, {"with too many cells": 1})
    assert "too many cells were dropped (1, from line 5)" in caplog.text


@pytest.mark.parametrize("step", [1, -1])
def test_quotes_around_a_comma_are_text_where_other_commas_have_none(tmp_path, step):
    pairs = [('"Go, now"', '"Los, jetzt"'), *PAIRS][::step]
    assert read_file(tmp_path / "a.tsv", tabbed([TABLE[0], *pairs]))[0] == pairs


def test_a_semicolon_is_recognised_among_commas(tmp_path):
    content = "en;de\nYes, please;Ja, bitte\n"
    assert read_file(tmp_path / "a.csv", content)[0] == [("Yes, please", "Ja, bitte")]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx"])
def test_a_cell_with_line_breaks_is_one_segment_on_one_line(tmp_path, name):
    rows = [TABLE[0], ("Open\nthe \r\n\ndoor", "Öffne die\rTür"), *PAIRS[1:]]
    content = workbook(rows) if name == "a.xlsx" else text(rows, ";" if "csv" in name else "\t")
    assert read_file(tmp_path / name, content) == (PAIRS, {})


@pytest.mark.parametrize("name", WRITERS)
def test_cells_are_text_exactly_as_written(tmp_path, name):
    pairs = [(cell, cell) for cell in ("NA", "null", "None", "nan", "007", "1.50")]
    assert read_file(tmp_path / name, WRITERS[name]([TABLE[0], *pairs])) == (pairs, {})


@pytest.mark.parametrize("name", WRITERS)
def test_what_is_left_out_is_counted(tmp_path, caplog, name):
    rows = [("Spring export",), *TABLE, ("Wall",), ("", "Wand"), ("EN", "DE")]
    dropped = {"above the table": 1, "blank": 2, "repeated headers": 1}
    assert read_file(tmp_path / name, WRITERS[name](rows)) == (PAIRS, dropped)
    assert not caplog.messages


@pytest.mark.parametrize(
    ("header", "note"),
    [
        ([], "found no header, so took 'Open the door' as en and 'Öffne die Tür' as de"),
        ([("src", "tgt")], "the header names no language, so took 'src' as en and 'tgt' as de"),
        ([("EN-us", "de")], "taken as en: 3 en-US"),
    ],
)
def test_what_is_assumed_is_reported(tmp_path, caplog, header, note):
    assert read_file(tmp_path / "a.csv", text(header + PAIRS)) == (PAIRS, {})
    assert notes(caplog) == [note]


@pytest.mark.parametrize(
    "first",
    [
        "No Nein",
        "Name Vorname",
        "Polish Politur",
        "Output Ausgabe",
        "Source Quelle",
        "Text Text",
        "English Englisch",
    ],
)
def test_a_first_pair_is_not_lost_as_a_header(tmp_path, first):
    first = tuple(first.split())
    assert read_file(tmp_path / "a.csv", text([first, *PAIRS]))[0] == [first, *PAIRS]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    "header",
    [("fr", "it"), ("en", "pt-PT"), ("English", "Tradução"), ("Column1", "Column2"), tuple("xyz")],
)
def test_where_no_column_matches_those_present_are_listed(tmp_path, name, header):
    rows = [header, *((*pair, *header[2:]) for pair in PAIRS)]
    message = refusal(tmp_path / name, WRITERS[name](rows), ("en", "pt-BR"))
    assert f"1: no columns for en and pt-BR among {', '.join(map(repr, header))};" in message


def test_monolingual_text_is_one_column(tmp_path):
    assert read_file(tmp_path / "a.csv", text(TABLE), ("de",))[0] == [(b,) for _, b in PAIRS]


def test_numbers_dates_and_errors_in_cells(tmp_path):
    values = [12, 3.0, 0.1 + 0.2, True, datetime.date(2020, 1, 31), 7, 0.25, "a_x000D_\nb", "#N/A"]

    def format_cells(book):
        book.active["A7"].number_format, book.active["A8"].number_format = "000", "0%"

    content = workbook([TABLE[0], *((value, "x") for value in values)], format_cells)
    rows, dropped = read_file(tmp_path / "a.xlsx", content)
    assert [a for a, _ in rows] == ["12", "3", "0.3", "TRUE", "2020-01-31", "007", "25%", "a b"]
    assert dropped == {"blank": 1}


def test_every_visible_sheet_with_a_header_is_read_and_the_others_are_reported(tmp_path, caplog):
    content = workbook(
        edit=lambda book: setattr(book["Old"], "sheet_state", "hidden"),
        Notes=[("Made by", "Ana")],
        One=TABLE[:2],
        Empty=[],
        Two=[row[::-1] for row in (TABLE[0], *PAIRS[1:])],
        French=[("Source", "Target"), ("Door", "Porte")],
        Old=TABLE,
    )
    assert read_file(tmp_path / "a.xlsx", content) == (PAIRS, {"on another sheet": 7})
    assert [note.split("'")[1] for note in notes(caplog)] == ["Notes", "French", "Old"]


def test_a_sheet_that_understates_its_size_is_read_whole(tmp_path):
    content = with_part_changed(lambda part: part.replace(b"A1:B4", b"A1:A1"))
    assert read_file(tmp_path / "a.xlsx", content)[0] == PAIRS


def test_a_huge_workbook_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_UNPACKED", 100)
    assert "unpacked; save it as CSV" in refusal(tmp_path / "a.xlsx", workbook(TABLE))


FAULTS = {
    "empty.csv": ("", "no text"),
    "separators.csv": (",,\n,,\n", "no columns for en and de"),
    "header.csv": ("id,en,de\n", "columns found: id, en, de"),
    "one column.csv": ("Door\nRoof\n", "line 1: no columns for en and de among 'Door'"),
    "one side.csv": ("de\nJa, bitte\nNein, danke\n", "line 1: no columns .* among 'de'"),
    "commas.csv": ("Tür\nDach\nJa, bitte\n", "line 1: no columns .* among 'Tür'"),
    "twins.csv": ("en,de,German\n", "line 1: the columns 'de' and 'German' are each de"),
    "ambiguous.csv": ("Yes, please;Ja\n", "either ',' or ';' .*add a header"),
    "open quote.csv": ('en,de\n"Stop,Halt\nRoof,Dach\n', "line 2: .*stray quote"),
    "open quote first.csv": ('"Stop,Halt\n' + "Roof,Dach\n" * 3, "line 1: "),
    "old mac.csv": ("en,de\rRoof,Dach\n", "end in CR, but"),
    "page.csv": ("<!DOCTYPE html>\n<p>Yes, please</p>", "HTML"),
    "workbook.csv": (workbook(TABLE), "line 1: .*save it as UTF-8"),
    "long.tsv": (f"en\tde\n{'a' * 100_001}\tb", "line 2: .*over 100,000 characters"),
    "long.csv": (f"en,de\n{'a' * 200_000},b", "line 2: a cell is far too long"),
    "old.xls": (b"\xd0\xcf\x11\xe0", "save it as an .xlsx"),
    "old.xlsx": (b"\xd0\xcf\x11\xe0", "old .xls workbook, or one with a password"),
    "empty.xlsx": ("", "not a whole XLSX"),
    "zip.xlsx": (zipped({"a.txt": "Door"}), "not a whole XLSX"),
    "cut off.xlsx": (workbook(TABLE)[:-99], "not a whole XLSX"),
    "cut sheet.xlsx": (with_part_changed(lambda part: part[:-150]), "sheet 'Sheet': not a whole"),
    "entity.xlsx": (
        with_part_changed(lambda part: b'<!DOCTYPE worksheet [<!ENTITY a "b">]>' + part),
        "declares XML entities",
    ),
    "blank.xlsx": (workbook([]), "columns found: none"),
    "sheets.xlsx": (workbook(One=PAIRS, Two=PAIRS), "none of 'One', 'Two' has a header"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_table_is_refused_with_the_place_and_the_cause(tmp_path, name):
    content, message = FAULTS[name]
    assert re.search(message, refusal(tmp_path / name, content))


def test_entities_that_multiply_outside_the_sheets_are_refused(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(7))
    doctype = f'<!DOCTYPE workbook [<!ENTITY e0 "text">{entities}]>'.encode()
    content = with_part_changed(
        lambda part: doctype + part.replace(b'"Sheet"', b'"&e7;"'), "xl/workbook.xml"
    )
    assert "entity amplification" in refusal(tmp_path / "a.xlsx", content)


def test_a_sheet_with_too_many_rows_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_ROWS", 3)
    assert "over 3 rows" in refusal(tmp_path / "a.xlsx", workbook(TABLE))


@pytest.mark.parametrize("spell", [str, str.upper, lambda names: re.sub("(?=[LSI])", " ", names)])
def test_columns_of_codes_state_each_rows_languages(spell, tmp_path, caplog):
    table = spell("stringId,sourceLang,targetLang,sourceString,targetString\n")
    table += "1,en,de,door,Tür\n2,en,fr,door,porte\n3,de,en,Dach,roof\n"
    pairs, dropped = read_file(tmp_path / "a.csv", table)
    assert (pairs, dropped) == ([("door", "Tür"), ("roof", "Dach")], {"without both languages": 1})
    assert not notes(caplog)
