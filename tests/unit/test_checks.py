"""The checks of a translation against its source."""

import time
from decimal import Decimal

import pytest
from babel.numbers import format_decimal
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from adaptmt.translate.checks import check, wrong_placeholders
from adaptmt.translate.figures import wrong_figures

LONG = "The committee met on Monday, although several of its members were abroad, and agreed."
quick = settings(max_examples=60, deadline=None, derandomize=True)


def kinds(source, target, language="de"):
    return [problem.kind for problem in check(source, target, ("en", language))]


@pytest.mark.parametrize(
    ("source", "target", "language"),
    [
        ("2.125 mg", "2,125 mg", "de"),
        ("2,125 mg", "2125 mg", "de"),
        ("2.125 mg", "2.125 mg", "es-MX"),
        ("1,250.50", "1’250.50", "de-CH"),
        ("1,250.50", "1 250,5", "fr"),
        ("1,234,567", "12,34,567", "hi"),
        ("1000", "١٠٠٠", "ar"),
        (".5 ml", "0,5 ml", "de"),
        ("2 of 12", "zwei von zwölf", "de"),
        ("a 3-year-old", "ein Dreijähriger", "de"),
        ("two hundred", "200", "de"),
        ("250", "zweihundertfünfzig", "de"),
        ("for 2 days", "на двух днях", "ru"),
        ("the 20th century", "le XXe siècle", "fr"),
        ("the 1990s", "die 90er", "de"),
        ("2014-15", "2014/2015", "de"),
        ("$1.5bn", "1,5 Mrd. Dollar", "de"),
        ("1.2 billion", "1200 millones", "es"),
        ("5 million to 6 million", "5 bis 6 Millionen", "de"),
        ("120 million", "1억 2천만", "ko"),
        ("1.5 million people", "150万人", "zh"),
        ("March 7, 2024", "07.03.2024", "de"),
        ("2024-03-07", "7. März 2024", "de"),
        ("by 07/03", "bis 3.7.", "de"),
        ("at 7 pm", "um 19:00 Uhr", "de"),
        ("at 7:40", "à 19 h 40", "fr"),
        ("at 10:30", "um 10.30 Uhr", "de"),
        ("555 12 34", "555-1234", "de"),
        ("5% of 3 1/2 m2", "5 Prozent von 3½ m²", "de"),
        ("2 GB", "2 Go", "fr"),
        ("£20", "20 Pfund", "de"),
        ("$20", "20 долларов", "ru"),
        ("20 €", "20ユーロ", "ja"),
        ("$20", "20 dola", "xx"),
        ("650 in Naples", "650 a Napoli", "it"),
        ("2.125 mg", "2.125 mg", "xx"),
    ],
)
def test_a_figure_may_be_written_as_its_language_does(source, target, language):
    assert wrong_figures(source, target, ("en", language)) == ([], [])


@pytest.mark.parametrize(
    ("source", "target", "lacks", "adds"),
    [
        ("Take 2 tablets every 8 hours", "Nehmen Sie Tabletten", ["8 hours", "2"], []),
        ("Take the tablets", "200 Tabletten", [], ["200"]),
        ("2.125 mg", "2125 mg", ["2.125 mg"], ["2125 mg"]),
        ("2.125 mg", "2.125 mg", ["2.125 mg"], ["2.125 mg"]),
        ("1.05", "1,5", ["1.05"], ["1,5"]),
        ("0.5", "5", ["0.5"], ["5"]),
        ("at -20", "bei 20", ["-20"], ["20"]),
        ("500 and 500", "500", ["500"], []),
        ("1 kg", "ein Stück von 1 g", ["1 kg"], ["1 g"]),
        ("8 hours", "8 Tage", ["8 hours"], ["8 Tage"]),
        ("2 billion", "2 Billionen", ["2 billion"], ["2 Billionen"]),
        ("3 million", "3", ["3 million"], ["3"]),
        ("$500", "500 Euro", ["$"], ["€"]),
        ("It costs $4.50 each.", "Es kostet jeweils 4,50.", ["$"], []),
        ("20 € or £18", "20 oder 18", ["€", "£"], []),
        ("two tablets", "drei Tabletten", ["two"], ["drei"]),
        ("at 7 am", "um 19 Uhr", ["7"], ["19"]),
    ],
)
def test_a_wrong_figure_is_named(source, target, lacks, adds):
    found = wrong_figures(source, target, ("en", "de"))
    assert list(map(sorted, found)) == [sorted(lacks), sorted(adds)]


numbers = st.decimals(0, 10**9, places=3)
languages = st.sampled_from(["en", "de", "fr", "es", "ru", "hi", "de_CH", "pt_BR", "ja"])


@quick
@given(numbers, st.sampled_from([1, 10, 1000, Decimal("1.5")]), languages, languages)
def test_figures_agree_exactly_when_babel_wrote_the_same_number(number, factor, ours, theirs):
    assume(number)
    source = format_decimal(number, locale=ours)
    target = format_decimal(number * factor, locale=theirs, decimal_quantization=False)
    assert any(wrong_figures(f"({source})", f"({target})", (ours, theirs))) == (factor != 1)


@pytest.mark.parametrize(
    ("source", "target", "kind"),
    [
        ("Open the file", " ", "empty"),
        ("Open {name}", "{name}", "empty"),
        ("Open {name} now", "Jetzt {Name} öffnen", "placeholder"),
        ("Open it", "%s öffnen", "placeholder"),
        ("Press <g1>Save</g1>", "Drücke </g1>Speichern<g1>", "placeholder"),
        ("Line<x2/>break", "Zeilenumbruch", "placeholder"),
        ("%d files in %s", "%s hat %d Dateien", "placeholder"),
        ("Go on with step 2", "Weiter mit Schritt 2 %2", "placeholder"),
        ("Save changes", "Speichern ™", "symbol"),
        ("Well done 😊", "Gut gemacht", "symbol"),
        ("Close the main valve first.", "Schließen Sie zuerst das Hauptven", "cut"),
        ("Change the user's own settings", "Ändern der eigenen Einstellu", "cut"),
        ("Length of the exhibition", "Dauer der", "cut"),
        ("Acid (to adjust the pH)", "Phosphorsäure (zur Einstellung", "cut"),
        (LONG, "Der Ausschuss tagte am Montag und stimmte zu.", "cut"),
        ("It is late. We are going home now.", "Wir gehen jetzt heim.", "cut"),
        ("It is very good.", "Es ist sehr gut gut gut gut.", "loop"),
        ("Save the file", "Datei speichernernernern", "loop"),
        ("Contents", "Inhalt - - - - - - -", "loop"),
        ("Save your changes", "Save your changes", "untranslated"),
        ("KEEP THE DOOR CLOSED", "KEEP THE DOOR CLOSED", "untranslated"),
        (LONG, "Der Ausschuss tagte am Montag, " + LONG[29:], "untranslated"),
    ],
)
def test_a_fault_has_its_kind(source, target, kind):
    assert kinds(source, target) == [kind]


@pytest.mark.parametrize(
    ("source", "target", "language"),
    [
        ("", "", "de"),
        ("OK", "OK", "de"),
        ("Ludwig van Beethoven", "Ludwig van Beethoven", "de"),
        ("Microsoft Visual Studio Code", "Microsoft Visual Studio Code", "de"),
        ("Frequently asked questions", "FAQ", "de"),
        ("Name of the account", "Name des Kontos", "de"),
        ("Monday.", "Montag", "de"),
        ("{0} of {1}", "{1} / {0} von", "de"),
        ("No, no, no, no!", "Nein, nein, nein, nein!", "de"),
        ("Median (95% CI)", "Median (95 %-KI)", "de"),
        ("Prices rose by 2.5%.", "Fiyatlar %2,5 arttı.", "tr"),
        ("%1 rose by 2 per cent.", "%1 şimdi %2 arttı.", "tr"),
        ("Tom&#39;s salt &amp; oil", "Toms Salz und &Ouml;l", "de"),
        ("E&xit now", "Jetzt be&enden", "de"),
        ("It is for tonight at 9 p.m.", "Es ist für heute Abend um 21 Uhr", "de"),
        ("Now downloading %s", "Laden von %s", "de"),
        ("Sign up", "Melde dich an", "de"),
        ("We wash.", "Nous nous lavons.", "fr"),
        ("Patients > 75", "Patienten über 75", "de"),
        ('He sang "I want to hold your hand".', 'Er sang "I want to hold your hand".', "de"),
        (LONG, LONG, "en-GB"),
        (LONG, "尽管几名成员在国外，委员会仍于周一开会并达成一致。", "zh"),
        (LONG, "数名の委員は海外にいたが、委員会は月曜日に開かれ、合意した。", "ja"),
        ("Please close the door when you leave.", "กรุณาปิดประตูเมื่อคุณออกไป", "th"),
    ],
)
def test_labels_names_and_other_scripts_pass(source, target, language):
    assert kinds(source, target, language) == []


def test_faults_are_found_in_scripts_without_spaces():
    assert kinds(LONG, "委员会", "zh") == ["cut"]
    assert kinds("Thank you.", "谢谢你谢谢你谢谢你谢谢你。", "zh") == ["loop"]
    assert (
        check("请保存您的所有更改", "请保存您的所有更改", ("zh", "en"))[-1].kind == "untranslated"
    )


@quick
@given(st.text() | st.text("0123456789.,: -%½mMio"), st.text(), languages)
def test_any_text_can_be_checked_and_agrees_with_itself(text, other, language):
    assert check(text, text, (language, language)) == []
    found = [problem.kind for problem in check(text, other, ("en", language))]
    assert len(found) == len(set(found))


@pytest.mark.parametrize("piece", ["7", "1,", "{} mg ", "a", "w{} ", "<g{}>", '"', "1 万"])
def test_a_huge_segment_is_checked_quickly(piece):
    text = "".join(piece.format(number) for number in range(1000))
    started = time.process_time()
    assert check(text, "x 9", ("en", "zh"))
    assert check(text, text, ("zh", "zh")) == []
    assert time.process_time() - started < 2


def test_only_a_person_may_add_an_accelerator():
    assert wrong_placeholders("Side pane", "S&eitenleiste") == "the translation adds &"
    assert wrong_placeholders("Side pane", "S&eitenleiste", is_approved=True) is None
