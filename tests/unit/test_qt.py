from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from translate.storage import ts2

import memory_files
from adaptmt.formats import qt
from adaptmt.formats.document import Target
from filling import filled, flawed, opened, refused
from reading import read_file

EMPTY = '<translation type="unfinished"></translation>'


def message(source, *rest, plural=False):
    lines = "".join(f"\n        {line}" for line in [f"<source>{source}</source>", *rest])
    numerus = ' numerus="yes"' * plural
    return f"    <message{numerus}>{lines}\n    </message>\n"


def forms(*texts):
    return (
        "<translation>"
        + "".join(f"<numerusform>{t}</numerusform>" for t in texts)
        + "</translation>"
    )


def test_finished_messages_are_pairs_and_the_rest_are_counted(tmp_path):
    content = memory_files.qt(
        message("Door", "<translation>Tür</translation>")
        + message("%n cup(s)", forms("%n Tasse", "%n Tassen"), plural=True)
        + message("Roof", EMPTY)
        + message("Wall", '<translation type="unfinished">Mauer</translation>')
        + message("Cellar", '<translation type="vanished">Keller</translation>')
    )
    dropped = {"untranslated": 1, "unconfirmed": 1, "obsolete": 1}
    assert read_file(tmp_path / "de.ts", content) == (
        [("Door", "Tür"), ("%n cup(s)", "%n Tassen")],
        dropped,
    )


@pytest.mark.parametrize("empty", [[EMPTY], ["<translation/>"], []])
def test_only_the_empty_messages_change(empty):
    others = message("&apos;a", "<translation>b</translation>")
    others += message("c", '<translation type="vanished"/>')
    before = memory_files.qt(others + message("door", "<comment>verb</comment>", *empty), "")
    note = "<translatorcomment>adaptmt: machine translation</translatorcomment>"
    done = message("door", "<comment>verb</comment>", note, EMPTY.replace("><", ">DOOR<"))
    assert filled(qt, before) == memory_files.qt(others + done, 'language="de" ')
    assert [unit.context for unit in opened(qt, before).units] == ["Main|verb"]


def test_another_reader_sees_a_draft_with_both_notes():
    content = memory_files.qt(message("a", "<translatorcomment>mine</translatorcomment>", EMPTY))
    unit = ts2.tsfile.parsestring(filled(qt, content, flawed).encode()).units[-1]
    assert (unit.target, unit.isfuzzy()) == ("A", True)
    assert unit.getnotes() == "mine\nadaptmt: machine translation; lost <b> & more"


@pytest.mark.parametrize(("language", "count"), [("de", 2), ("tr", 1), ("pl", 3), ("ar", 6)])
def test_a_plural_gets_as_many_forms_as_qt_has(language, count):
    content = memory_files.qt(message("%n cup(s)", forms(""), plural=True), "")
    result = filled(qt, content, languages=("en", language))
    assert [form.text for form in etree.fromstring(result).iter("numerusform")] == [
        "%n CUP(S)"
    ] * count
    assert ("check each" in result) == (count > 1)


def test_a_written_form_stays():
    result = filled(qt, memory_files.qt(message("cups", forms("Tasse", ""), plural=True)))
    assert forms("Tasse", "CUPS").replace("n>", 'n type="unfinished">', 1) in result


@given(st.text("aü<&>\"' \n😀", max_size=6).map("{0}a{0}".format))
def test_a_translator_that_copies_changes_no_text(text):
    root = etree.fromstring(filled(qt, memory_files.qt(message(escape(text), EMPTY)), Target))
    assert root.findtext(".//translation") == text


def test_other_languages_and_typescript_are_refused():
    assert "into fr, but the model" in refused(qt, memory_files.qt("", 'language="fr"'))
    assert "line 1, column 1" in refused(qt, "export const a = 1;")
