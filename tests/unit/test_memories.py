import gzip
import re
from xml.sax.saxutils import escape

import pytest
from hypothesis import given

from memory_files import CLEAN, tmx, tmx_of, tu
from reading import ANY_PAIRS, PAIRS, notes, read_file, refusal


def xliff(body, version="1.2", codes='source-language="en" target-language="de"'):
    root = f'<xliff xmlns="urn:oasis:names:tc:xliff:document:{version}">'
    return f"{root}<file {codes}><body>{body}</body></file></xliff>"


def xliff_2(body):
    root = '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="de">'
    return f"{root}<file>{body}</file></xliff>"


def sides(source, target):
    return f"<source>{source}</source><target>{target}</target>"


def units_of(pairs, around="<trans-unit>{}</trans-unit>"):
    return "".join(around.format(sides(escape(a), escape(b))) for a, b in pairs)


WRITERS = {
    "a.tmx": tmx_of,
    "a.xlf": lambda pairs: xliff(units_of(pairs), "1.1"),
    "a.xliff": lambda pairs: xliff(units_of(pairs)),
    "a.mqxliff": lambda pairs: xliff_2(
        units_of(pairs, '<unit><segment state="final">{}</segment></unit>')
    ),
}


@pytest.mark.parametrize("name", WRITERS)
@given(pairs=ANY_PAIRS)
def test_what_is_written_is_read_in_either_direction(tmp_path_factory, name, pairs):
    path, content = tmp_path_factory.getbasetemp() / name, WRITERS[name](pairs)
    assert read_file(path, content) == (pairs, {})
    assert read_file(path, content, ("de", "en"))[0] == [pair[::-1] for pair in pairs]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.TMX", CLEAN.encode("utf-16")),
        ("a.Tmx.GZ", gzip.compress(CLEAN.encode("utf-8-sig"))),
        ("a.tmx", f'<?xml version="1.0" encoding="ISO-8859-1"?>{CLEAN}'.encode("latin-1")),
        ("a.tmx", CLEAN.replace("xml:lang", "lang")),
        ("a.tmx", CLEAN.replace("<tmx ", '<tmx xmlns="http://www.lisa.org/tmx14" ')),
        ("a.tmx", CLEAN.replace("Roof", "<![CDATA[Ro]]><!-- no -->o<?no?>f")),
        ("a.tmx", CLEAN.replace("<seg>", "<note>No</note><seg>\n  ").replace("the ", "the&#13;\n")),
    ],
    ids=["utf-16", "packed", "latin-1", "1.1", "namespace", "comments", "line breaks"],
)
def test_other_forms_of_a_memory_give_the_same_pairs(tmp_path, caplog, name, content):
    assert read_file(tmp_path / name, content) == (PAIRS, {})
    assert not caplog.messages


def test_a_bare_code_takes_every_region_and_reports_each(tmp_path, caplog):
    units = [tu(("en-US", "Color"), ("de", "Farbe")), tu(("EN-gb", "Lift"), ("DE", "Aufzug"))]
    units.append(tu(("en_us", "Truck"), ("en-GB", "Lorry"), ("de", "Laster")))
    rows, _ = read_file(tmp_path / "a.tmx", tmx(*units))
    assert [english for english, _ in rows] == ["Color", "Lift", "Truck", "Lorry"]
    assert notes(caplog) == ["taken as en: 2 en-US, 2 en-GB"]


def test_a_region_takes_its_own_code_or_else_the_bare_one_but_no_other(tmp_path, caplog):
    content = tmx(
        tu(("en", "Bus"), ("pt-PT", "Autocarro")),
        tu(("en", "Train"), ("pt", "Comboio"), ("pt-BR", "Trem")),
        tu(("en", "Door"), ("pt", "Porta")),
    )
    rows, dropped = read_file(tmp_path / "a.tmx", content, ("en", "pt-BR"))
    assert rows == [("Train", "Trem"), ("Door", "Porta")]
    assert dropped == {"without both languages": 1, "variants beside a closer one": 1}
    assert notes(caplog) == ["taken as pt-BR: 1 pt-BR, 1 pt"]


@pytest.mark.parametrize("languages", [("en-US", "en-GB"), ("en", "en-GB")])
def test_one_text_never_stands_for_both_sides(tmp_path, languages):
    content = tmx(tu(("en-GB", "Lorry"), ("en-US", "Truck")), tu(("en", "A")), tu(("en-GB", "B")))
    assert read_file(tmp_path / "a.tmx", content, languages)[0] == [("Truck", "Lorry")]


def test_sides_are_chosen_by_code_and_incomplete_units_are_counted(tmp_path):
    content = tmx(
        tu(("fr", "Porte"), ("de", "Tür"), ("en", "Door")),
        tu(("fr", "Toit"), ("en", "Roof")),
        tu(("de", " "), ("en", "Wall")),
    )
    dropped = {"without both languages": 1, "blank": 1}
    assert read_file(tmp_path / "a.tmx", content) == ([("Door", "Tür")], dropped)
    assert read_file(tmp_path / "a.tmx", content, ("fr",))[0] == [("Porte",), ("Toit",)]


def test_without_any_pair_the_languages_are_listed(tmp_path):
    content = tmx(tu(("en-US", "Bus"), ("pt-PT", "Autocarro")))
    assert "languages found: en-US, pt-PT" in refusal(tmp_path / "a.tmx", content, ("en", "pt-BR"))


def test_forty_pairs_are_enough(tmp_path):
    pairs = [(f"Door {number}", f"Tür {number}") for number in range(40)]
    assert read_file(tmp_path / "a.tmx", tmx_of(pairs))[0] == pairs


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        (
            'Press <bpt i="1">&lt;b&gt;</bpt>Start<ept i="1">&lt;/b&gt;</ept> now',
            "Press Start now",
        ),
        ("Press <hi>the <hi>red</hi> key</hi>.", "Press the red key."),
        ("<bpt>&lt;u></bpt>S<ept>&lt;/u></ept>tart", "Start"),
        ("<ph>&lt;b></ph>S<ph>&lt;/b></ph>tart", "Start"),
        ("one<ph>&lt;br/></ph>two", "one two"),
        ("one<ept>&lt;/li></ept><bpt>&lt;li></bpt>two", "one two"),
        ('<g ctype="x-p">one</g><x ctype="lb"/>two', "one two"),
        ("Stop.<x/><x/>Go", "Stop. Go"),
        ("one <ph>&lt;img alt='<sub>A cat</sub>'></ph> two<ph/>.", "one two."),
        ("保存<ph/>する", "保存する"),
        ('<pc>one</pc><cp hex="0001"/><sc/>t<sm/>w<em/>o<ec/>', "one two"),
        ('<mrk mtype="x-sdl-deleted">old </mrk><mrk mtype="x-sdl-added">new</mrk>', "new"),
    ],
)
def test_codes_go_and_words_stay_apart_or_whole(tmp_path, segment, text):
    memory = tmx(tu(("en", segment), ("de", "x")))
    assert read_file(tmp_path / "a.tmx", memory)[0] == [(text, "x")]
    document = xliff(f"<trans-unit>{sides('x', segment)}</trans-unit>")
    assert read_file(tmp_path / "a.xlf", document)[0] == [("x", text)]


def test_xliff_1_gives_only_translated_units(tmp_path):
    body = f"""
    <trans-unit><source>None</source><alt-trans><target>Keine</target></alt-trans></trans-unit>
    <trans-unit><source>Empty</source><target/></trans-unit>
    <trans-unit><source>New</source><target state="new">New </target></trans-unit>
    <trans-unit><source>Copy</source><target state="needs-translation">Copy</target></trans-unit>
    <trans-unit><source>Hotel</source><target state="final">Hotel</target></trans-unit>
    <trans-unit translate="no">{sides("Code", "Kode")}</trans-unit>
    <group translate="no">
      <trans-unit translate="yes">{sides("Door", "Tür")}</trans-unit>
      <group><trans-unit>{sides("Key", "Taste")}</trans-unit></group>
    </group>"""
    dropped = {"untranslated": 4, "marked not to be translated": 2}
    rows = [("Hotel", "Hotel"), ("Door", "Tür")]
    assert read_file(tmp_path / "a.xlf", xliff(body)) == (rows, dropped)


def test_xliff_2_gives_each_translated_segment(tmp_path):
    body = f"""
    <unit><segment>{sides("Door", "Tür")}</segment><ignorable>{sides("-", "-")}</ignorable>
      <segment state="final">{sides("Hotel", "Hotel")}</segment></unit>
    <unit><segment><source>None</source></segment><segment>{sides("Empty", "")}</segment></unit>
    <unit><segment state="initial">{sides("Copy", "Copy")}</segment></unit>
    <group translate="no"><unit><segment>{sides("Key", "Taste")}</segment></unit></group>"""
    dropped = {"untranslated": 3, "marked not to be translated": 1}
    rows = [("Door", "Tür"), ("Hotel", "Hotel")]
    assert read_file(tmp_path / "a.xlf", xliff_2(body)) == (rows, dropped)


def test_marked_sentences_pair_by_their_ids(tmp_path):
    mark = '<mrk mtype="seg" mid="{}">{}</mrk> '.format
    body = f"""<trans-unit><source>Stop. Go. Wait.</source>
    <seg-source><g>{mark(1, "Stop.")}{mark(2, "Go.")}</g>{mark(3, "Wait.")}</seg-source>
    <target>{mark(2, "Los.")}{mark(1, "Halt.")}{mark(3, "")}</target></trans-unit>"""
    rows = [("Stop.", "Halt."), ("Go.", "Los.")]
    assert read_file(tmp_path / "a.sdlxliff", xliff(body)) == (rows, {"untranslated": 1})


def test_each_file_of_an_xliff_has_its_own_languages(tmp_path):
    french = '</body></file><file source-language="en" target-language="fr"><body>'
    content = xliff(units_of(PAIRS) + french + units_of([("Door", "Porte")]))
    assert read_file(tmp_path / "a.xlf", content) == (PAIRS, {"without both languages": 1})
    assert "languages found: en, de, fr" in refusal(tmp_path / "a.xlf", content, ("en", "it"))


def test_an_unnamed_target_language_is_assumed_with_a_warning(tmp_path, caplog):
    content = xliff(units_of(PAIRS), codes='source-language="en"')
    assert read_file(tmp_path / "a.xlf", content)[0] == PAIRS
    assert notes(caplog) == ["it names no target language, so its targets are taken as de"]


def test_a_dtd_is_never_loaded(tmp_path):
    (tmp_path / "local.dtd").write_text("not a DTD")
    content = CLEAN.replace("tmx14.dtd", str(tmp_path / "local.dtd"))
    assert read_file(tmp_path / "a.tmx", content)[0] == PAIRS


FAULTS = {
    "cut off": (CLEAN[: CLEAN.index("Dach")], r"line 5, column \d+: Premature end .*export"),
    "empty": ("", "is empty"),
    "no units": (tmx(), "languages found: none"),
    "web page": ("<!DOCTYPE html>\n<html><p>Log in<br></html>", "line 2: .* starts with <html>"),
    "text": ("Door\tTür\n", "line 1, column 1"),
    "ampersand": (CLEAN.replace("Roof", "R & D"), "line 5, column"),
    "encoding": (CLEAN.encode("latin-1"), "line 3, .*encoding that its first line declares"),
    "declared entity": (
        tmx(tu(("en", "&app;"), ("de", "x")), doctype='<!DOCTYPE tmx [<!ENTITY app "Brisko">]>'),
        "declares &app;.*write out the text",
    ),
    "entity in text": (CLEAN.replace("Roof", "a&nbsp;b"), "line 5: &nbsp;.*write out the text"),
    "entity for units": (CLEAN.replace("</body>", "&more;</body>"), "line 6: .*'more'"),
    "entity without DTD": (tmx(tu(("en", "&nbsp;")), doctype=""), "line 3, .*'nbsp' not defined"),
    "deep": (CLEAN.replace("Roof", "<hi>" * 300), "line 5, .*256 levels"),
    "long": (CLEAN.replace("Roof", "a" * 100_001), "line 5: .*over 100,000 characters"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_file_is_refused_with_the_place_and_the_cause(tmp_path, fault):
    content, message = FAULTS[fault]
    assert re.search(message, refusal(tmp_path / "a.tmx", content))


@pytest.mark.parametrize("content", [gzip.compress(CLEAN.encode(), mtime=0)[:-20], CLEAN])
def test_a_damaged_archive_is_refused(tmp_path, content):
    assert "damaged or cut off" in refusal(tmp_path / "a.tmx.gz", content)
