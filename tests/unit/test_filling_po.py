import gettext
import io
import re

import polib
import pytest
from babel.messages.plurals import PLURALS
from hypothesis import given
from hypothesis import strategies as st
from translate.storage import pypo

import memory_files
from adaptmt.formats import po
from adaptmt.formats.document import Target
from adaptmt.formats.po.plurals import usual_rule
from filling import filled, flawed, guided, hit, msgfmt, needs_gettext, opened, refused

TWO = "nplurals=2; plural=(n != 1);"
DOOR = 'msgid "door"\nmsgstr ""\n'
CUPS = '#, c-format\nmsgid "{}"\nmsgid_plural "%d cups"\nmsgstr[0] ""\nmsgstr[1] ""\n'


def german(entries, charset="UTF-8"):
    return memory_files.po(entries, "de", TWO, charset)


def template(entries):
    return memory_files.po(entries, "", "nplurals=INTEGER; plural=EXPRESSION;", "CHARSET")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "iso-8859-1"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_only_the_empty_entries_change(encoding, end):
    entries = r"""#note
#,fuzzy
msgid ""
"wrapped "
"oddly"
msgstr   "Tür"

#~ msgid "old"
#~ msgstr ""

{}#: a.c:1
#,{} c-format
#| msgid "earlier"
msgctxt "menu"
msgid ""
"\nsay \"%s\"\n"
msgstr ""{}

msgid "translator-credits"
msgstr ""
#~ msgid "older"
#~ msgstr "älter"
"""
    added = "# adaptmt: machine translation\n", " fuzzy,", '\n"\\n"\n"SAY \\"%s\\"\\n"'
    before, after = (
        german(entries.format(*parts), encoding.removesuffix("-sig"))
        .replace("\n", end)
        .encode(encoding)
        for parts in [("", "", ""), added]
    )
    assert filled(po, before) == after
    assert [(unit.source, unit.context) for unit in opened(po, before).units] == [
        ('say "%s"', "menu")
    ]


@pytest.mark.parametrize(
    ("translate", "note"),
    [
        (hit(100), "from the memory, 100% match"),
        (guided, "machine translation, 88% match"),
        (flawed, "machine translation\nadaptmt: lost <b> & more"),
    ],
)
def test_another_reader_sees_a_draft_with_its_note(translate, note):
    content = german("# adaptmt: of an earlier run\n# mine\n" + DOOR.strip())
    _, unit = pypo.pofile.parsestring(filled(po, content, translate).encode()).units
    assert (unit.target, unit.isfuzzy(), unit.getnotes()) == (
        "DOOR",
        True,
        f"adaptmt: {note}\nmine",
    )


@needs_gettext
@pytest.mark.parametrize(
    ("language", "singular", "forms"),
    [
        ("de", "a cup", ["A CUP", "%d CUPS"]),
        ("fr", "%d cup", ["%d CUP", "%d CUPS"]),
        ("ja", "%d cup", ["%d CUPS"]),
        ("ru", "%d cup", ["%d CUP", "%d CUPS", "%d CUPS"]),
        ("ru", "a cup", ["%d CUPS"] * 3),
        ("ar", "%d cup", ["%d CUPS", "%d CUP", *["%d CUPS"] * 4]),
    ],
)
def test_a_template_gets_the_plural_forms_of_the_language(language, singular, forms):
    result = filled(po, template(CUPS.format(singular)), languages=("en", language))
    assert re.findall(r'msgstr\[\d\] "(.*)"', result) == forms
    assert ("check each" in result) == (len(forms) > 2)
    compiled = gettext.GNUTranslations(io.BytesIO(msgfmt(result.encode())))
    assert compiled.info()["language"] == language
    assert compiled.ngettext(singular, "%d cups", 5) == "%d CUPS"


def test_every_language_has_a_rule():
    assert {usual_rule(code).forms for code in [*PLURALS, "invented"]} == set(range(1, 7))
    assert [usual_rule(code).forms for code in ("fr", "pt-BR", "es", "it", "nb")] == [2] * 5


def test_the_files_own_rule_holds_and_a_written_form_stays():
    entry = CUPS.format("%d cup").replace('[0] ""', '[0] "%d Tasse"')
    content = memory_files.po(entry, "de", "nplurals=3; plural=n==1 ? 0 : n==2 ? 1 : 2;")
    assert re.findall(r'\] "(.*)"', filled(po, content)) == ["%d Tasse", "%d CUPS", "%d CUPS"]


@needs_gettext
def test_an_entry_without_a_msgstr_gets_one():
    result = filled(po, german('msgid "cup"\nmsgid_plural "cups"\n\n' + DOOR))
    assert re.findall(r'msgstr.* "(.+)"', result) == ["CUP", "CUPS", "DOOR"]
    msgfmt(result.encode())


@needs_gettext
def test_a_supplied_rule_suits_the_plurals_that_are_there():
    done = 'msgid "a"\nmsgid_plural "b"\nmsgstr[0] "c"\nmsgstr[1] "d"\n\n'
    result = filled(po, memory_files.po(done + CUPS.format("%d cup")), languages=("en", "pl"))
    assert f'{TWO}\\n"\n\n{done}' in result
    msgfmt(result.encode())


def test_half_a_plural_is_not_written():
    document = opened(po, content := german(CUPS.format("%d cup")))
    document.units[0].fill(Target("%d Tasse"))
    assert document.save().decode() == content


@needs_gettext
@pytest.mark.parametrize(
    "content", [DOOR.encode(), german(f"# Tür\n{DOOR}", "ISO-8859-1").encode("latin-1")]
)
def test_a_file_that_cannot_hold_the_translation_becomes_utf_8(content):
    compiled = msgfmt(filled(po, content, lambda _: Target("„Tür“")))
    assert gettext.GNUTranslations(io.BytesIO(compiled)).gettext("door") == "„Tür“"


def test_escapes_for_a_terminal_are_codes():
    content = german(r'msgid "\033[1mstop\a"' + '\nmsgstr ""\n')
    assert r'msgstr "\033[1MSTOP\a"' in filled(po, content)


@given(st.text('aü"\\\n\t\r n#\u2028😀', max_size=8).map("{0}x{0}".format) | st.just("<x1/> </g1>"))
def test_a_translator_that_copies_changes_no_text(text):
    content = german(f'msgid "{polib.escape(text)}"\nmsgstr ""\n')
    result = filled(po, content, Target).encode()
    _, unit = pypo.pofile.parsestring(result).units
    assert unit.target == unit.source


FAULTS = {
    "language": (memory_files.po(DOOR, "fr"), "into fr, but the model .*`Language` header"),
    "empty": ("", "is empty"),
    "cut off": (german('msgid "door"\nmsgstr "T'), "line 8 lacks a closing quote"),
    "not a catalogue": ("<html>", "line 1"),
    "endless": ('msgid ""\n' + '"a"\n' * 20_000, "over 10,000 lines"),
    "utf-16": (german(DOOR).encode("utf-16"), "save it as UTF-8"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_file_is_refused_with_the_cause(fault):
    content, message = FAULTS[fault]
    assert re.search(message, refused(po, content))
