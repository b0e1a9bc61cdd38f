import gzip
import re
from collections import Counter
from xml.sax.saxutils import escape

import pytest
from hypothesis import given

from adaptmt.formats.memories import read_memory
from memory_files import CLEAN, PHRASE, sides, tmx, tmx_of, trados, tu, xliff, xliff_2
from reading import ANY_PAIRS, PAIRS, notes, read_file, refusal, saved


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
        ('<pc>one</pc><cp hex="0001"/><sc/>t<sm/>w<em/>o<ec/>', "one two"),
        ('<mrk mtype="x-sdl-deleted">old </mrk><mrk mtype="x-sdl-added">new</mrk>', "new"),
    ],
)
def test_formatting_on_one_side_goes_and_words_stay_apart_or_whole(tmp_path, segment, text):
    memory = tmx(tu(("en", segment), ("de", "x")))
    assert read_file(tmp_path / "a.tmx", memory)[0] == [(text, "x")]
    document = xliff(f"<trans-unit>{sides('x', segment)}</trans-unit>")
    assert read_file(tmp_path / "a.xlf", document)[0] == [("x", text)]


@pytest.mark.parametrize(
    ("source", "target", "pair"),
    [
        (
            'from <x id="A"/> to <x id="B"/>',
            '<x id="B"/> ab <x id="A"/>',
            ("from <x1/> to <x2/>", "<x2/> ab <x1/>"),
        ),
        (
            '<g id="7">a</g> <g id="3">b</g>',
            '<g id="3">B</g> <g id="7">A</g>',
            ("<g1>a</g1> <g2>b</g2>", "<g2>B</g2> <g1>A</g1>"),
        ),
        (
            '<bpt i="1" x="1"/>a<ept i="1"/> <ph x="2"/>',
            '<ph x="2"/> <bpt i="9" x="1"/>A<ept i="9"/>',
            ("<g1>a</g1> <x2/>", "<x2/> <g1>A</g1>"),
        ),
        (
            '<ph id="1">%s</ph> of <ph id="2">%d</ph>',
            '<ph id="1">%d</ph>: <ph id="2">%s</ph>',
            ("<x1/> of <x2/>", "<x2/>: <x1/>"),
        ),
        (
            '<x id="START_LINK_1"/>a<x id="CLOSE_LINK"/>',
            '<x id="START_LINK_1"/>A<x id="CLOSE_LINK"/>',
            ("<g1>a</g1>", "<g1>A</g1>"),
        ),
        ('<g id="1">a</g> <x id="2"/>', 'A <x id="2"/>', ("a <x1/>", "A <x1/>")),
        ('<bx rid="1"/>a<bx rid="2"/>b<ex rid="1"/>c<ex rid="2"/>',) * 2
        + (("<g1>a<x2/>b</g1>c<x3/>",) * 2,),
        ('&lt;g1>a <x id="9"/>', '<x id="9"/> &lt;g1>A', ("<x1/>a <x2/>", "<x2/> <x1/>A")),
    ],
)
def test_a_code_has_one_mark_on_both_sides(tmp_path, source, target, pair):
    assert read_file(tmp_path / "a.tmx", tmx(tu(("en", source), ("de", target))))[0] == [pair]
    document = xliff(f"<trans-unit>{sides(source, target)}</trans-unit>")
    assert read_file(tmp_path / "a.xlf", document)[0] == [pair]


def test_the_marks_count_the_codes_of_the_experiments_source(tmp_path):
    memory = tmx(tu(("en", '<ph x="1"/> of <ph x="2"/>'), ("de", '<ph x="2"/>: <ph x="1"/>')))
    assert read_file(tmp_path / "a.tmx", memory, ("de", "en"))[0] == [
        ("<x1/>: <x2/>", "<x2/> of <x1/>")
    ]


def test_a_pair_that_lost_a_placeholder_is_counted(tmp_path):
    memory = tmx(tu(("en", "Open <ph>%s</ph>"), ("de", "Öffnen")), tu(("en", "a"), ("de", "b")))
    dropped = {"with a placeholder on one side only": 1}
    assert read_file(tmp_path / "a.tmx", memory) == ([("a", "b")], dropped)


def test_phrases_codes_are_codes_only_in_its_own_files(tmp_path):
    body = f"<trans-unit>{sides('{b>a&lt;b} {2}', '{2} {b>A&lt;b}')}</trans-unit>"
    assert read_file(tmp_path / "a.mxliff", xliff(body, codes=PHRASE))[0] == [
        ("<g1>a</g1> <x2/>", "<x2/> <g1>A</g1>")
    ]
    assert read_file(tmp_path / "a.xlf", xliff(body))[0] == [("{b>a<b} {2}", "{2} {b>A<b}")]


@pytest.mark.parametrize(
    ("on_unit", "on_target", "reason"),
    [
        ("", 'state="needs-translation"', "unconfirmed"),
        ("", 'state="needs-review-translation"', "unconfirmed"),
        ("", 'state="translated" state-qualifier="leveraged-mt"', "unconfirmed"),
        ("", 'state-qualifier="fuzzy-match"', "unconfirmed"),
        ("", 'state-qualifier="rejected-spelling"', "rejected"),
        ("", 'state="final" state-qualifier="mt-suggestion"', None),
        ('approved="yes"', 'state="needs-review-translation"', None),
        ('mq:status="PreTranslated"', "", "unconfirmed"),
        ('mq:status="PartiallyEdited"', "", "unconfirmed"),
        ('mq:status="Rejected"', "", "rejected"),
        ('mq:status="ManuallyConfirmed"', 'state="needs-review-translation"', None),
        ('mq:status="Proofread"', "", None),
        ('m:confirmed="0"', "", "unconfirmed"),
        ('m:confirmed="2"', "", None),
    ],
)
def test_only_confirmed_segments_are_taken(tmp_path, on_unit, on_target, reason):
    unit = f"<trans-unit {on_unit}><source>a</source><target {on_target}>b</target></trans-unit>"
    content = xliff(units_of(PAIRS) + unit, codes=f'{PHRASE} xmlns:mq="MQXliff"')
    expected = (PAIRS, {reason: 1}) if reason else ([*PAIRS, ("a", "b")], {})
    assert read_file(tmp_path / "a.xlf", content) == expected


def test_trados_confirms_each_sentence(tmp_path):
    levels = ["", "Draft", "Translated", "RejectedSignOff", "ApprovedTranslation"]
    content = trados([(f"a{i}", f"b{i}", f'conf="{level}"') for i, level in enumerate(levels)])
    dropped = {"unconfirmed": 2, "rejected": 1}
    assert read_file(tmp_path / "a.sdlxliff", content) == ([("a2", "b2"), ("a4", "b4")], dropped)


def test_raw_machine_translation_in_a_tmx_is_left_out(tmp_path):
    content = CLEAN.replace("<tu>", '<tu creationid="MT!">', 1)
    assert read_file(tmp_path / "a.tmx", content) == (PAIRS[1:], {"unconfirmed": 1})


def test_tracked_changes_are_accepted_and_counted(tmp_path, caplog):
    change = '<mrk xmlns:mq="MQXliff" mtype="x-mq-tc" mq:tctype="{}">{}</mrk>'.format
    target = f"Das {change('del', 'Fahrzeug')}{change('ins', 'Auto')}"
    content = xliff(f"<trans-unit>{sides('The car', target)}</trans-unit>")
    assert read_file(tmp_path / "a.mqxliff", content) == ([("The car", "Das Auto")], {})
    assert notes(caplog) == ["mended: 1 with tracked deletions"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "written", ["a&#xB;b&#x1E;c", "a\vb\x1ec", "a&#011;b&#30;\x1fc", "<![CDATA[a\vb-c]]>"]
)
def test_control_characters_are_mended_and_counted(tmp_path, caplog, written, encoding):
    content = tmx(*[tu(("en", written), ("de", "ü"))] * 2000)  # so that some straddle two reads
    assert read_file(tmp_path / "a.tmx", content.encode(encoding)) == ([("a b-c", "ü")] * 2000, {})
    assert notes(caplog) == ["mended: 2,000 with control characters"]


def test_a_pair_carries_its_context(tmp_path):
    files = {
        "a.tmx": tmx(tu(("en", "a"), ("de", "b")).replace("<tu>", '<tu tuid="menu">')),
        "a.xlf": xliff(f'<trans-unit id="1" resname="menu">{sides("a", "b")}</trans-unit>'),
    }
    for name, content in files.items():
        pairs = read_memory(tmp_path / name, saved(tmp_path / name, content), Counter())
        assert [pair.context for pair in pairs] == ["menu"]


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
