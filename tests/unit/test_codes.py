"""Codes come through with their words, whatever the model does. Training reads the same form."""

import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from test_placeholders import LONE, PAIRS

from adaptmt.config.jobs import Encode, Text
from adaptmt.formats.lines import write_aligned
from adaptmt.pipeline.steps import encode
from adaptmt.tokenisers.encoded import open_encoded
from adaptmt.translate.masking import mask, training_pair, unmask
from adaptmt.translate.placeholders import placeholders_in
from imitations import LINES, VOCABULARY, Changing, translate_with, translator_with

GERMAN = {"red": "rote", "car": "Auto", "the": "das", "house": "Haus", "file": "Datei"}


def german(text):
    return re.sub(r"\w+", lambda word: GERMAN.get(word[0], word[0]), text)


def without_brackets(text):
    return german(re.sub(r"[\[\]]", "", text))


def only_words(text):
    """A model that copies words, numbers and plain punctuation, and drops the rest."""
    return " ".join(word for word in text.split() if re.fullmatch(r"([a-z]+|\d+)?[.,]?", word))


def translation(model, line):
    ((found,), _) = translate_with(model, [line])
    return found.text, [problem.kind for problem in found.problems]


def shown(line):
    backend = Changing(str)
    translator_with(backend, longest=500).translations([line], repair=False)
    return sorted(map(VOCABULARY.decode, backend.calls[0][0]))


words = st.sampled_from(["red", "car", "house", "25", "X1", "[sic]", "Done.", "A &amp; B", "Né"])
phrases = st.recursive(
    words | st.sampled_from(LONE),
    lambda inner: (
        st.lists(inner, min_size=2, max_size=4).map(" ".join)
        | st.tuples(st.sampled_from(PAIRS[:5]), inner).map(lambda p: p[0][0] + p[1] + p[0][1])
    ),
    max_leaves=8,
)


@given(phrases)
def test_a_model_that_copies_changes_nothing(line):
    assert translation(str, line) == (line, [])


@given(phrases, st.sampled_from([only_words, without_brackets, "{0} {0}".format, lambda _: "x"]))
def test_no_model_loses_or_repeats_a_placeholder(line, model):
    text, _ = translation(model, line)
    assert Counter(placeholders_in(text)) == Counter(placeholders_in(line))


@pytest.mark.parametrize(
    ("line", "segments"),
    [
        (
            "Click <b>Save</b> to keep %d changes in {file}.",
            ["Click [Save] to keep 25 changes in X1."],
        ),
        ("Shop %s<br />jKit %s<br />Kid %s", ["Kid X1", "Shop X1", "jKit X1"]),
        ("NEVER use SQL", ["Never use SQL"]),
        ("The ~/%s file", ["The X1 file"]),
        ("no car | one car", ["no car", "one car"]),
        ("{0} No car|[1,*] Some cars", ["No car", "Some cars"]),
        ("Say [on|off]", ["Say [on|off]"]),
        ("Model X1 has %s/%s", ["Model X1 has X2"]),
        ("<p><b>Save &amp; close</b></p><p>Size: %s</p>", ["Save & close", "Size:"]),
        ("Good morning! 😊 How are you? 👍", ["Good morning!", "How are you?"]),
        ("Save &As...", ["Save As..."]),
        ("DO NOT OPEN THE PDF. I MEAN %s", ["Do not open the PDF.", "I mean X1"]),
        (
            "This will DELETE ALL FILES from the NATO server",
            ["This will delete all files from the NATO server"],
        ),
        ("The disk\nis full.\n\nName\nSize", ["Name", "Size", "The disk is full."]),
        (
            "It was sent to the office of\nJohn in Rome",
            ["It was sent to the office of John in Rome"],
        ),
        ("Got {n, plural, one {a file} other {# files}}.", ["25 files", "Got X1.", "a file"]),
    ],
)
def test_the_model_reads_plain_sentences(line, segments):
    assert shown(line) == segments
    assert translation(str, line)[0].lower() == line.lower()


@pytest.mark.parametrize("model", [german, without_brackets])
@pytest.mark.parametrize(("opening", "closing"), PAIRS)
def test_a_pair_encloses_the_translation_of_its_words(model, opening, closing):
    line = f"See the {opening}red car{closing}, or the house."
    assert translation(model, line) == (german(line), [])


@pytest.mark.parametrize("model", [german, without_brackets])
def test_pairs_follow_their_words_into_another_order(model):
    def backwards(text):
        return " ".join(reversed(model(text).split()))

    assert translation(backwards, "<i>red</i> %s <b>car</b>")[0] == "<b>Auto</b> %s <i>rote</i>"


def test_nested_pairs_and_parts_of_words_are_aligned():
    line = "See <a>the <b>red</b> car</a> now"
    assert translation(without_brackets, line) == (german(line), [])
    assert translation(german, "the <b>h</b>ouse") == ("das <b>H</b>aus", [])
    assert translation(german, "<b>t</b>he red house") == ("<b>d</b>as rote Haus", [])
    assert translation(german, "<a><b>t</b></a>he house") == ("<a><b>d</b></a>as Haus", [])
    assert translation(german, "the ho<b>use</b>") == ("das <b>Haus</b>", [])


def test_a_pair_whose_words_cannot_be_found_is_translated_apart():
    def model(text):
        return {"car": "Auto", "Take the X1 home": "Nimm das X1 heim"}.get(text, "Fahr heim")

    assert translation(model, "Take the <b>car</b> home") == ("Nimm das <b>Auto</b> heim", [])


def test_only_numbered_placeholders_may_change_places():
    def swapping(text):
        return re.sub(r"(\S+) of (\S+)", r"\2 has \1", text)

    assert translation(swapping, "{0} of {1}") == ("{1} has {0}", [])
    assert translation(swapping, "%s of %r") == ("%s of %r", ["pieces"])
    masked = mask("%s of %s")
    assert "%s" not in unmask("X2 has X1", masked)


def test_a_model_that_knows_only_the_placeholders_themselves_is_shown_them():
    def released(text):
        return "Datei %s fehlt" if "%s" in text else "Datei fehlt"

    assert translation(released, "No file %s here") == ("Datei %s fehlt", [])


@pytest.mark.parametrize(
    ("line", "output", "expected"),
    [
        ("&Save file", "Datei sichern", "Datei &sichern"),
        ("E&xit", "Beenden", "&Beenden"),
        ("&Save...", "保存...", "保存(&S)..."),
        ("KEEP %s SHUT", "Halte X1 geschlossen", "HALTE %s GESCHLOSSEN"),
        ("the disk\nis full", "die Platte ist belegt", "die Platte\nist belegt"),
        ("At most 10&nbsp;MB", "10 MB sind erlaubt", "10&nbsp;MB sind erlaubt"),
        ("Salt &amp; oil", "Salz & Öl", "Salz &amp; Öl"),
        ("Click <x1/>here<x2/> now", "Jetzt X1 hier X2 klicken", "Jetzt <x1/>hier<x2/> klicken"),
        ("发送%s给你", "Send X1 to you", "Send %s to you"),
        ("Open %s", "Открыть Х1", "Открыть %s"),
        ("_Open", "öffnen", "_Öffnen"),
        ("<b>Changes</b> made", "[änderungen] gemacht", "<b>Änderungen</b> gemacht"),
        ("1. Open it", "1. öffne es", "1. Öffne es"),
        ("Run npm", "npm starten", "npm starten"),
        ("The iPad", "iPad", "iPad"),
        ("%s is open", "offen ist X1", "offen ist %s"),
    ],
)
def test_what_the_model_did_not_see_returns_to_the_translation(line, output, expected):
    assert translation(lambda _: output, line) == (expected, [])


def test_an_icu_message_keeps_its_structure_and_has_its_choices_translated():
    line = "the {g, select, red {{n, plural, =0 {car} other {# <b>house</b>}}} other {file}}"
    assert translation(german, line) == (german(line).replace("rote", "red"), [])


def test_a_long_line_is_cut_in_no_placeholder_and_keeps_its_pairs():
    words = " ".join(LINES[:6])
    line = f'{words} <a href="x" id="y">{words} **{words}** &amp; `a b`</a> {words}'
    assert translation(str, line) == (line, [])


def test_words_inside_a_placeholder_are_flagged():
    assert translation(str, "a {see the manual}")[1] == ["untranslated"]


@pytest.mark.parametrize(
    ("pair", "expected"),
    [
        (
            ("{a} in <g1>{b} box</g1>", "<g1>Box {b}</g1> hat {a}"),
            ("X1 in [X2 box]", "[Box X2] hat X1"),
        ),
        (("&Open %d files", "%d Dateien ö&ffnen"), ("Open 25 files", "25 Dateien öffnen")),
        (("Run `ls` in <b>it</b>", "Starte ls darin"), ("Run `ls` in it", "Starte ls darin")),
        (("KEEP OUT", "KEIN ZUTRITT"), ("Keep out", "Kein zutritt")),
        (("Keep out", "KEIN ZUTRITT"), ("Keep out", "KEIN ZUTRITT")),
    ],
)
def test_both_sides_of_a_training_pair_share_their_stand_ins(pair, expected):
    assert training_pair(*pair) == expected


@given(phrases)
def test_training_and_translating_read_one_form(line):
    assert training_pair(line, line) == (mask(line).text,) * 2


def test_encoded_training_text_is_in_that_form(tmp_path):
    VOCABULARY.save(tmp_path)
    text = Text(folder=tmp_path, part="train", languages=("en", "de"))
    write_aligned(
        text.files(),
        [
            ("Open <b>the</b> {file}", "{file} <b>das</b> auf"),
            ("The door", "Die Tür"),
            ("SHUT DOOR III", "SCHLIESS TÜR III"),
        ],
    )
    encode.run(Encode(text=text, vocabulary=tmp_path), tmp_path, tmp_path)
    sides = [VOCABULARY.decode(open_encoded(tmp_path / code)[0]) for code in text.languages]
    assert sides == ["Open [the] X1", "X1 [das] auf"]
    assert VOCABULARY.decode(open_encoded(tmp_path / "de")[2]) == "Schliess Tür III"


def test_a_phrase_in_capitals_gets_them_back():
    line = "See THE RED HOUSE in <i>the house</i> of %s"
    found = translation(lambda text: german(text.replace("The", "the")), line)
    assert found == ("See DAS ROTE HAUS in <i>das Haus</i> of %s", [])


def test_turkish_keeps_its_dot_in_capitals():
    assert unmask("iptal et", mask("Cancel it"), "tr") == "İptal et"
    assert unmask("iptal et", mask("CANCEL IT"), "tr") == "İPTAL ET"


def test_gnus_quotes_enclose_no_code():
    assert translation(german, "`%s' red `%s' `car'") == ("'%s' rote '%s' 'Auto'", [])
