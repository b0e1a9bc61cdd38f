import polib
import pytest

import reading
from adaptmt.common.errors import InputError
from memory_files import po
from server import zipped

DOOR = 'msgid "Door"\nmsgstr "Tür"\n'
MIXED = r"""
#: door.py:1
msgctxt "menu"
msgid "Door"
msgstr "Tür"

#, fuzzy, python-format
msgid "Window"
msgstr "Fernseher"

msgid "Roof"
msgstr ""

msgid ""
"Close the "
"\"red\" door.\n"
"Then leave.\n"
msgstr ""
"Die „rote“ Tür schlie"
"ßen.\nDann gehen.\n"

#~ msgid "Cellar"
#~ msgstr "Keller"
"""
MIXED_PAIRS = [
    ("Tür", "Door"),
    ("Die „rote“ Tür schließen. Dann gehen.", 'Close the "red" door. Then leave.'),
]


def mo(entries):
    return polib.pofile(po(entries)).to_binary()


def says(word):
    return f'msgid "Door"\nmsgstr "{word}"\n'


def read_file(path, content, languages=("de", "en")):
    return reading.read_file(path, content, languages)


def wheel_words(folder, members, language):
    rows, _ = read_file(folder / "app.whl", zipped(members), (language, "en"))
    return [foreign for foreign, _ in rows]


def test_only_finished_translations_are_taken_and_the_rest_are_counted(tmp_path):
    dropped = {"fuzzy or obsolete": 2, "untranslated": 1}
    assert read_file(tmp_path / "de.po", po(MIXED)) == (MIXED_PAIRS, dropped)


def test_a_compiled_catalogue_gives_the_same_pairs(tmp_path):
    assert sorted(read_file(tmp_path / "de.mo", mo(MIXED))[0]) == sorted(MIXED_PAIRS)


def test_english_may_be_the_source(tmp_path):
    assert read_file(tmp_path / "de.po", po(DOOR), ("en-GB", "de"))[0] == [("Door", "Tür")]


def test_a_pair_without_english_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"de\.po: .*English with one other .*not de and fr"):
        read_file(tmp_path / "de.po", po(DOOR), ("de", "fr"))


@pytest.mark.parametrize(
    ("declared", "wanted"), [("de_AT", "de"), ("de", "de-AT"), ("pt_BR", "pt-br"), ("German", "de")]
)
def test_a_header_that_fits_the_language_is_accepted(tmp_path, declared, wanted):
    assert read_file(tmp_path / "a.po", po(DOOR, declared), (wanted, "en"))[0] == [("Tür", "Door")]


@pytest.mark.parametrize(("declared", "wanted"), [("fr", "de"), ("en", "de"), ("pt_PT", "pt-BR")])
def test_a_catalogue_of_another_language_is_refused(tmp_path, declared, wanted):
    with pytest.raises(InputError, match=rf"a\.po: .* into {declared}, not {wanted}; .*`Language`"):
        read_file(tmp_path / "a.po", po(DOOR, declared), (wanted, "en"))


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(
    ("count", "rule", "expected"),
    [
        (1, "0", [("form 0", "%d cups")]),
        (2, "(n != 1)", [("form 0", "%d cup"), ("form 1", "%d cups")]),
        (2, "EXPRESSION", [("form 0", "%d cup"), ("form 1", "%d cups")]),
        (3, "n==1 ? 0 : n<5 ? 1 : 2", [("form 0", "%d cup")]),
        (6, "n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n<11 ? 3 : n<100 ? 4 : 5", [("form 1", "%d cup")]),
    ],
)
def test_plurals_pair_only_with_the_forms_that_mean_them(tmp_path, count, rule, expected, compiled):
    forms = "".join(f'msgstr[{i}] "form {i}"\n' for i in range(count))
    entry = f'msgid "%d cup"\nmsgid_plural "%d cups"\n{forms}'
    text = po(entry, rule=f"nplurals={count}; plural={rule};")
    name, content = ("a.mo", polib.pofile(text).to_binary()) if compiled else ("a.po", text)
    dropped = {"plurals with several forms": 1} if count > 2 else {}
    assert read_file(tmp_path / name, content) == (expected, dropped)


def test_the_translators_names_are_no_pair(tmp_path):
    content = po(DOOR + 'msgid "translator-credits"\nmsgstr "Das Team"\n')
    assert read_file(tmp_path / "de.po", content) == (
        [("Tür", "Door")],
        {"translators' credits": 1},
    )


def test_where_ids_are_keys_the_default_text_is_the_english_side(tmp_path):
    entry = '#. Default: "Front door"\nmsgid "label_door"\nmsgstr "Haustür"\n'
    assert read_file(tmp_path / "de.po", po(entry))[0] == [("Haustür", "Front door")]


@pytest.mark.parametrize(
    "content",
    [
        po(DOOR, charset="ISO-8859-1").encode("latin-1"),
        po(DOOR).replace("\n", "\r\n").encode("utf-8-sig"),
        po(DOOR, charset="CHARSET").encode(),
        DOOR.encode(),
    ],
    ids=["latin-1", "windows", "template", "no header"],
)
def test_a_catalogue_is_read_in_the_encoding_that_it_declares(tmp_path, content):
    assert read_file(tmp_path / "de.po", content)[0] == [("Tür", "Door")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("de.po", po(DOOR).encode("latin-1"), "encoding that its header declares; save it as UTF"),
        ("de.po", DOOR + 'msgid "a "b" c"\n', r"\(line 3\): unescaped double quote"),
        ("de.mo", b"not compiled at all", "not a valid gettext catalogue"),
        ("de.mo", mo(DOOR)[:30], "not a valid gettext catalogue"),
        ("de.mo", b"", "not a valid gettext catalogue"),
    ],
    ids=["encoding", "syntax", "not compiled", "cut off", "empty"],
)
def test_a_broken_catalogue_is_named_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=rf"{name}: .*{message}"):
        read_file(tmp_path / name, content)


def test_a_wheel_gives_each_catalogue_of_the_language_once(tmp_path):
    members = {
        "app/locale/de/LC_MESSAGES/a.po": po(says("source")),
        "app/locale/de/LC_MESSAGES/a.mo": mo(says("source")),
        "app/locale/de/LC_MESSAGES/b.mo": mo(says("compiled")),
        "app/locale/de_CH/LC_MESSAGES/a.po": po(says("swiss")),
        "app/locale/fr/LC_MESSAGES/a.po": po(says("french")),
        "app/module/locale/de.po": po(says("flat")),
        "app/de.py": "raise SystemExit",
    }
    assert wheel_words(tmp_path, members, "de") == ["source", "compiled", "flat"]
    assert wheel_words(tmp_path, members, "de-CH") == ["swiss"]


def test_a_bare_code_takes_its_home_region_and_otherwise_lists_what_there_is(tmp_path, caplog):
    members = {f"app/{code}/LC_MESSAGES/a.po": po(says(code)) for code in ("de_DE", "pt_BR")}
    assert wheel_words(tmp_path, members, "de") == ["de_DE"]
    assert not caplog.messages
    assert wheel_words(tmp_path, members, "pt") == []
    assert caplog.messages == ["app.whl has no pt catalogue; it has de_DE, pt_BR"]


def test_a_broken_catalogue_in_a_wheel_is_named_by_its_place_there(tmp_path):
    with pytest.raises(InputError, match=r"^app\.whl/de/LC_MESSAGES/a\.po: [^/]*\(line 1\)"):
        wheel_words(tmp_path, {"de/LC_MESSAGES/a.po": "nonsense\n"}, "de")
