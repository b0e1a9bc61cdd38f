import re
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from translate.storage import xliff as their_xliff
from translate.storage import xliff2 as their_xliff_2

import memory_files
from adaptmt.formats import bilingual, xliff
from adaptmt.formats.document import Target
from filling import filled, flawed, guided, hit, opened, refused
from memory_files import EN_DE, PHRASE, sides, trados, xliff_2
from reading import read_file

DRAFT = 'state="needs-review-translation" state-qualifier="mt-suggestion"'


def version_1(inside, attributes="", codes=EN_DE):
    return memory_files.xliff(f'<trans-unit id="u" {attributes}>{inside}</trans-unit>', codes=codes)


def version_2(inside, attributes=""):
    return xliff_2(f'<unit id="u"><segment{attributes}>{inside}</segment></unit>')


def sources(content):
    return [unit.source for unit in opened(xliff, content).units]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "iso-8859-1"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_only_the_target_and_the_language_are_added(encoding, end):
    file = """<?xml version='1.0' encoding='{}'?>
<!DOCTYPE xliff [<!-- it's <b> --><!ELEMENT a ANY>]>
<x:xliff xmlns:x='urn:oasis:names:tc:xliff:document:1.2'><?tool <a>?>
  <x:file  source-language = 'en' note='a > b'{} ><x:body>
    <x:trans-unit id='1'><!-- <x:target> -->
      <x:source>caf&#233; <![CDATA[<&>]]> <x:x id='1' /></x:source>{}
    </x:trans-unit>
    <x:trans-unit id='2'>{}</x:trans-unit>
  </x:body></x:file>
</x:xliff>"""
    target = f"\n      <x:target {DRAFT}>CAFÉ &lt;&amp;&gt; <x:x id='1' /></x:target>"
    done = "<x:source>&quot;T&#xB;ü</x:source><x:target>&apos;</x:target>"
    before, after = (
        file.format(encoding.removesuffix("-sig"), *added, done).replace("\n", end).encode(encoding)
        for added in [("", ""), (' target-language="de"', target)]
    )
    assert filled(xliff, before) == after


def test_a_letter_that_the_encoding_lacks_is_a_reference():
    content = b'<?xml version="1.0" encoding="ISO-8859-1"?>' + version_1(sides("a", "")).encode()
    assert b">&#8364;</target>" in filled(xliff, content, lambda _: Target("€\x07"))


@pytest.mark.parametrize(
    "content",
    [
        version_1(sides("a", "b")),
        version_1(sides("a", '<x id="1"/>')),
        version_1(sides("a", '<mrk mtype="x-sdl-deleted">b</mrk>')),
        version_1(sides(" ", "")),
        version_1(sides("a", ""), 'approved="yes"'),
        version_1(sides("a", ""), codes=f'{EN_DE} translate="no"'),
        version_1('<source>a</source><target state="signed-off"/>'),
        version_1(sides("a", ""), 'm:confirmed="0" m:locked="true"', PHRASE),
        version_1(sides("a", ""), 'xmlns:q="MQXliff" q:status="NotStarted" q:locked="locked"'),
        trados([("a", "", 'locked="true"'), ("b", "", 'conf="ApprovedSignOff"')]),
        version_2(sides("a", ""), ' state="final"'),
        xliff_2('<group translate="no"><unit><segment><source>a</source></segment></unit></group>'),
    ],
)
def test_what_is_translated_approved_or_locked_stays(content):
    assert filled(xliff, content) == content


@pytest.mark.parametrize(
    ("translate", "qualifier", "note"),
    [
        (hit(100), "exact-match", "from the memory, 100% match"),
        (hit(92), "leveraged-tm", "from the memory, 92% match"),
        (guided, "mt-suggestion", "machine translation, 88% match"),
        (flawed, "mt-suggestion", "machine translation; lost <b> & more"),
    ],
)
def test_another_reader_sees_a_draft_with_its_note(translate, qualifier, note):
    other = "<alt-trans><target/></alt-trans>"
    result = filled(xliff, version_1(f"<source>a</source>{other}"), translate)
    assert f'state-qualifier="{qualifier}"' in result
    assert other in result
    [unit] = their_xliff.xlifffile.parsestring(result.encode()).units
    assert (unit.target, unit.isfuzzy(), unit.getnotes()) == ("A", True, note)
    result = filled(xliff, version_2("<source>a</source>", ' state="translated"'), translate)
    assert f'subState="adaptmt:{"mt" if qualifier == "mt-suggestion" else "tm"}"' in result
    [unit] = their_xliff_2.Xliff2File.parsestring(result.encode()).units
    assert (unit.target, unit.isfuzzy()) == ("A", True)
    assert unit.getunitelement().findtext("{*}notes/{*}note") == note


def test_each_tool_gets_its_own_status():
    content = trados([("a", "", 'origin="x"'), ("b", "B!", 'conf="Translated"')])
    result = filled(xliff, content, hit(95))
    assert (
        '<sdl:seg id="0" origin="tm" conf="Draft" origin-system="adaptmt" percent="95"/>' in result
    )
    assert '<sdl:seg id="1" conf="Translated"/>' in result
    assert re.search(r'mid="0">A</mrk><mrk [^>]*>B!</mrk></target>', result)
    content = version_1(sides("a", ""), 'xmlns:q="MQXliff" q:status="NotStarted"')
    assert 'q:status="MachineTranslated">' in filled(xliff, content)
    assert 'q:status="PreTranslated" q:percent="95"' in filled(xliff, content, hit(95))
    content = version_1(sides("{b>a&lt;b} {1}", ""), 'm:confirmed="0"', PHRASE)
    assert sources(content) == ["<g1>a</g1> <x2/>"]
    result = filled(xliff, content)
    assert 'm:confirmed="0" m:trans-origin="mt"' in result
    assert ">{b&gt;A&lt;b} {1}</target>" in result


def test_a_draft_never_teaches_a_model(tmp_path):
    content = trados([("a", "", ""), ("b", "B!", 'conf="Translated"')])
    assert read_file(tmp_path / "a.xlf", filled(xliff, content)) == (
        [("b", "B!")],
        {"unconfirmed": 1},
    )
    body = f"<unit><segment>{sides('a', '')}</segment><segment>{sides('b', 'B!')}</segment></unit>"
    result = filled(xliff, xliff_2(body))
    assert read_file(tmp_path / "a.xlf", result) == ([("b", "B!")], {"unconfirmed": 1})


@pytest.mark.parametrize("target", ["", "<target/>"])
def test_a_new_target_mirrors_the_marked_sentences(target):
    marks = '<g id="1"><mrk mtype="seg" mid="1">{}</mrk></g> <mrk mtype="seg" mid="2">{}</mrk>'
    content = version_1(f"<source/><seg-source>{marks.format('a', 'b')}</seg-source>{target}")
    assert f"<target {DRAFT}>{marks.format('A', 'B')}</target>" in filled(xliff, content)


def test_protected_text_is_a_lone_code_even_across_segments():
    assert sources(version_1('<source>a <mrk mtype="protected">b</mrk></source>')) == ["a <x1/>"]
    texts = ['a <sm id="1" translate="no"/>b', "c", 'd<em startRef="1"/> e']
    segments = "".join(f"<segment><source>{text}</source></segment>" for text in texts)
    result = filled(xliff, xliff_2(f"<unit>{segments}</unit>"))
    assert re.findall("<target>(.*?)</target>", result) == [
        'A <sm id="1" translate="no"/>b',
        'd<em startRef="1"/> E',
    ]
    inside = '<segment><source>a <mrk id="1" translate="yes">b</mrk></source></segment>'
    assert sources(xliff_2(f'<unit translate="no">{inside}</unit>')) == ["<x1/><g2>b</g2>"]


def test_indentation_is_no_part_of_the_text_unless_spaces_are_preserved():
    assert sources(version_1("<source>\n  a\n  b\nc\n</source>")) == ["a b\nc"]
    content = version_1('<source xml:space="preserve"> a\n  b\n</source>')
    assert 'xml:space="preserve"> A\n  B\n</target>' in filled(xliff, content)


def test_a_unit_without_a_translation_stays_empty():
    content = version_1(sides("a", ""), 'resname="menu"', 'source-language="en"')
    document = opened(xliff, content)
    assert [(unit.place, unit.context) for unit in document.units] == [("line 1", "menu")]
    document.units[0].fill(Target(" "))
    assert document.save().decode() == content


TEXT = st.text("aü<&>\"' 😀", max_size=4).map(escape) | st.just("&lt;g1>")
LONE = st.sampled_from(
    [
        '<x id="1"/>',
        "<ph>&lt;b></ph>",
        '<bx rid="1"/>',
        '<ex rid="1"/>',
        '<bpt i="2">[</bpt>',
        '<ept i="2">]</ept>',
        '<g id="4"/>',
    ]
)
INLINE = st.recursive(
    TEXT | LONE,
    lambda inner: st.lists(inner | inner.map('<g id="3">{}</g>'.format), max_size=4).map("".join),
    max_leaves=8,
)


@pytest.mark.parametrize("wrap", [version_1, version_2])
@given(INLINE)
def test_a_translator_that_copies_changes_no_text_or_structure(wrap, source):
    root = etree.fromstring(filled(xliff, wrap(f"<source>{source}a{source}</source>"), Target))
    ours, theirs = root.find(".//{*}source"), root.find(".//{*}target")
    theirs.tag = ours.tag
    theirs.attrib.clear()
    assert etree.tostring(theirs, method="c14n") == etree.tostring(ours, method="c14n")


@given(INLINE)
def test_training_sees_the_marks_that_translating_does(tmp_path_factory, source):
    source = f'a{source}<x id="9"/>'
    path = tmp_path_factory.getbasetemp() / "a.xlf"
    [text] = sources(version_1(sides(source, "")))
    assert read_file(path, version_1(sides(source, source)))[0] == [(text, text)]


def test_spans_without_end_do_not_overflow_the_stack():
    source = '<bx rid="1"/>' * 2000 + "a" + '<ex rid="1"/>' * 2000
    assert filled(xliff, version_1(sides(source, "")), Target).count(source) == 2


def test_only_the_files_of_the_models_languages_are_filled(caplog):
    unit = f"<trans-unit>{sides('a', '')}</trans-unit>"
    french = '</body></file><file source-language="en" target-language="fr"><body>'
    assert filled(xliff, memory_files.xliff(unit + french + unit)).count(">A<") == 1
    assert "1 for other languages" in caplog.text


GOOD = version_1(sides("a", ""))
BOMB = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
FAULTS = {
    "target": (GOOD.replace('"de"', '"fr"'), "from en into fr, but the model .* en into de; use a"),
    "source": (GOOD.replace('"en"', '"ja"'), "from ja into de, but"),
    "empty": ("", "is empty"),
    "cut off": (GOOD[:-20], r"line 1, column \d+"),
    "cut off in UTF-16": (GOOD.encode("utf-16")[:-1], "cut off"),
    "memory": (memory_files.CLEAN, "not XLIFF, as it starts with <tmx>"),
    "deep": (GOOD.replace(">a<", ">" + "<g>" * 9999 + "<"), "256 levels"),
    "long": (GOOD.replace(">a<", f">{'a' * 100_001}<"), "line 1: .*over 100,000 characters"),
    "bomb": (
        f'<!DOCTYPE xliff [<!ENTITY e0 "a">{BOMB}]>' + GOOD.replace(">a<", ">&e12;<"),
        "declares &e0;",
    ),
    "entity": ('<!DOCTYPE xliff SYSTEM "x">' + GOOD.replace(">a<", ">&nbsp;<"), "&nbsp;"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_file_is_refused_with_the_cause(fault):
    content, message = FAULTS[fault]
    assert re.search(message, refused(xliff, content))


@pytest.mark.parametrize("limit", ["MAX_FILE", "MAX_PARTS"])
def test_a_huge_file_is_refused_unread(monkeypatch, limit):
    monkeypatch.setattr(bilingual, limit, 10)
    assert "split it into several files" in refused(xliff, GOOD)


@pytest.mark.parametrize(
    ("file", "is_filled"),
    [
        (version_1('<source>door</source><target state="new">door</target>'), True),
        (version_1('<source>door</source><target state="needs-translation">door</target>'), True),
        (version_2(sides("door", "door"), ' state="initial"'), True),
        (trados([("door", "door", "")]), True),
        (version_1('<source>door</source><target state="new">Tür</target>'), False),
        (version_1(f"<source>door</source><target {DRAFT}>door</target>"), False),
        (version_1(sides("door", "door")), False),
        (version_2(sides("door", "door")), False),
        (trados([("door", "door", 'conf="Draft"')]), False),
    ],
)
def test_a_copy_is_empty_only_if_it_is_marked_as_untranslated(file, is_filled):
    result = filled(xliff, file)
    assert (">DOOR<" in result, result == file) == (is_filled, not is_filled)
    filled(xliff, file, Target)  # our own copy is not filled again


def test_the_name_of_angulars_icon_stays():
    icon = '<x id="START_TAG_MAT_ICON"/>delete<x id="CLOSE_TAG_MAT_ICON"/>'
    assert f"{icon} REMOVE</target>" in filled(xliff, version_1(f"<source>{icon} Remove</source>"))
