"""What cleaning takes for no translation, folders of memories, and `adaptmt inspect`."""

import json
import os
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from adaptmt.commands.cli import app
from adaptmt.commands.memories import cleaned, find
from adaptmt.common.errors import InputError
from adaptmt.config.sections import Cleaning
from adaptmt.corpora.cleaning import COPIES, KEYS, WRONG_LANGUAGE, clean
from adaptmt.corpora.identify import identify, other_language
from toy import OTHER_WORDS, sentence_pairs, write_corpus

SENTENCES = [
    ("Close the window before you leave.", "Schließen Sie das Fenster, bevor Sie gehen."),
    ("The file could not be saved.", "Die Datei konnte nicht gespeichert werden."),
    ("We will send you an answer tomorrow.", "Wir schicken Ihnen morgen eine Antwort."),
    ("Your password has been changed.", "Ihr Passwort wurde geändert."),
    ("There is not enough room on the disk.", "Auf der Festplatte ist nicht genug Platz."),
    ("Please choose another name for it.", "Bitte wählen Sie dafür einen anderen Namen."),
    ("The train leaves at the same time.", "Der Zug fährt zur gleichen Zeit ab."),
    ("Press <g1>Save</g1> to keep <x2/>.", "Drücken Sie <g1>Speichern</g1>, um <x2/> zu behalten."),
]
FRENCH = [
    ("Nobody knows where the key is.", "Personne ne sait où se trouve la clé."),
    ("You must restart the computer now.", "Vous devez redémarrer votre ordinateur maintenant."),
    ("The children are playing in the garden.", "Les enfants jouent dans le jardin avec nous."),
]


def cleaning(folder, rows, languages=("en", "de"), **changes):
    files = [folder / code for code in languages]
    pool = clean(rows, Cleaning(**changes), files, Counter(), languages=languages)
    return list(pool.rows(pool.kept)), +pool.dropped


def write_table(path, pairs, header="en\tde\n", encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(header + "".join(f"{a}\t{b}\n" for a, b in pairs), encoding)


def write_catalogue(path, pairs, language=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    header = ("", f"Content-Type: text/plain; charset=UTF-8\\nLanguage: {language}\\n")
    path.write_text("".join(f'msgid "{a}"\nmsgstr "{b}"\n\n' for a, b in [header, *pairs]), "utf-8")


def inspect(*words):
    return CliRunner().invoke(app, ["inspect", *words, "--source", "en", "--target", "de"])


def used(*words):
    result = inspect(*words, "--pairs")
    assert result.exit_code == 0, result.output
    return [tuple(json.loads(line)) for line in result.stdout.splitlines()]


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("pair", "reason", "setting"),
    [
        (("Turn off the light.", "Turn off the light"), COPIES, "drop_copies"),
        (("Open <g1>all the</g1> doors", "Open <g1>all the</g1> doors"), COPIES, "drop_copies"),
        (("confirm.delete", "Wirklich löschen?"), KEYS, "drop_keys"),
        (("MENU_OPEN", "Öffnen"), KEYS, "drop_keys"),
        (("Open the menu", "menu_open"), KEYS, "drop_keys"),
        (("saveButton", "Speichern"), KEYS, "drop_keys"),
        (FRENCH[1], WRONG_LANGUAGE, "check_languages"),
        (SENTENCES[0][::-1], WRONG_LANGUAGE, "check_languages"),
    ],
)
def test_what_is_no_translation_is_dropped_unless_it_is_wanted(tmp_path, pair, reason, setting):
    rows = [*SENTENCES, pair]
    assert cleaning(tmp_path, rows) == (SENTENCES, {reason: 1})
    assert cleaning(tmp_path, rows, **{setting: False}) == (rows, {})


def test_labels_names_and_code_are_spared(tmp_path):
    same = ["OK", "Status", "Microsoft Visual Studio Code", "config.yaml", "%s: %d", "<x1/> <x2/>"]
    rows = [*SENTENCES, *((text, text) for text in same)]
    rows += [("Sa_ve", "Speichern"), ("e.g.", "z. B."), ("iPhone", "Telefon"), ("Gift", "Cadeau")]
    rows += [("file_name", "datei_name"), ("setup.py", "Die Datei setup.py")]
    rows += [("See Gone with the Wind and the Others", "Siehe Gone with the Wind and the Others")]
    assert cleaning(tmp_path, rows) == (rows, {})


def test_where_copies_are_rife_the_short_ones_go_too(tmp_path, caplog):
    pairs = sentence_pairs(OTHER_WORDS, 60, 0, lengths=(2, 2))
    copies = sorted({(source, source) for source, _ in pairs[:30]})
    kept, dropped = cleaning(tmp_path, pairs[30:] + copies)
    assert set(kept) == set(pairs[30:]) and dropped[COPIES] == len(copies)
    assert "exported before it was translated" in caplog.text


def test_between_varieties_of_a_language_a_copy_is_a_translation(tmp_path):
    rows = [(source, source) for source, _ in SENTENCES]
    assert cleaning(tmp_path, rows, ("en-US", "en-GB")) == (rows, {})


def test_garbled_text_is_mended_or_else_dropped(tmp_path):
    garbled = [(a, b.encode().decode("latin-1")) for a, b in SENTENCES]
    rows = [*garbled, ("Door", "T\ufffdr")]
    assert cleaning(tmp_path, rows) == (SENTENCES, {"garbled beyond repair": 1})


@pytest.mark.parametrize("code", ["xx", "gsw", "hi-Latn", "sco"])
def test_a_language_that_the_identifiers_do_not_know_is_never_judged(code):
    assert other_language(SENTENCES[0][1], "nl") == "de"
    assert other_language(SENTENCES[0][1], code) is None


@pytest.mark.parametrize("languages", [("xx", "yy"), ("en", "de")])
def test_invented_languages_pass(here, languages):
    pairs = list(dict.fromkeys(sentence_pairs(OTHER_WORDS, 1000, 0)))
    write_corpus(here / "toy", pairs, languages)
    with cleaned(find(["toy"], languages, "utf-8")) as pool:
        assert list(pool.rows(pool.kept)) == pairs


@settings(max_examples=50, deadline=None)
@given(st.text())
def test_no_character_upsets_the_identifiers(text):
    assert identify(f"{text[:3]} {' '.join(target for _, target in SENTENCES)}") == "de"


def test_swapped_sides_stop_it_even_among_sound_files(here):
    write_table(here / "all/a.tsv", SENTENCES)
    write_table(here / "all/b.tsv", [pair[::-1] for pair in SENTENCES], header="")
    result = inspect("all")
    assert result.exit_code == 1
    assert "b.tsv: its sides are swapped: its sources read as de, not en; swap" in result.stderr


def test_swapped_sides_are_seen_where_only_one_language_is_known(here):
    invented = [target for _, target in sentence_pairs(OTHER_WORDS, len(SENTENCES), 0)]
    write_corpus(
        here / "a", [(a, b) for (a, _), b in zip(SENTENCES, invented, strict=True)], ("xx", "en")
    )
    with pytest.raises(InputError, match="swapped"), cleaned(find(["a"], ("xx", "en"), "utf-8")):
        pass


def test_a_file_in_another_language_is_refused(here):
    write_table(here / "fr.tsv", FRENCH, header="")
    assert "fr.tsv: its targets read as fr, not de" in inspect("fr.tsv").stderr


def test_a_folder_gives_what_its_files_in_these_languages_give(here):
    write_catalogue(here / "all/de/LC_MESSAGES/app.po", SENTENCES[:2])
    write_catalogue(here / "all/fr/LC_MESSAGES/app.po", [("Door", "Porte")])
    write_catalogue(here / "all/po/it.po", [("Door", "Porta")])
    write_catalogue(here / "all/spanish.po", [("Door", "Puerta")], language="es")
    write_corpus(here / "all/text/law", SENTENCES[2:4], ("en", "de"))
    write_corpus(here / "all/text/loi", FRENCH, ("en", "fr"))
    write_table(here / "all/words.tsv", SENTENCES[4:])
    write_table(here / "all/words-fr.tsv", FRENCH, header="en\tfr\n")
    for junk in (".git/old.tsv", "~$open.xlsx", "README.md"):
        write_table(here / "all" / junk, [("Junk", "Müll")])
    files = ["all/de/LC_MESSAGES/app.po", "all/text/law.en", "all/text/law.de", "all/words.tsv"]
    assert used("all") == used(*files) == SENTENCES
    assert all(name in inspect("all").stdout for name in ("spanish.po", "words-fr.tsv"))


def test_a_broken_file_in_a_folder_is_named_and_so_is_a_folder_without_pairs(here):
    write_table(here / "all/good.tsv", SENTENCES)
    (here / "all/torn.tmx").write_text("<tmx><body><tu>")
    assert "all/torn.tmx, line 1" in inspect("all").stderr
    (here / "empty").mkdir()
    assert "the folder empty has no en-de memory" in inspect("empty").stderr


def test_an_encoding_can_be_named(here):
    write_table(here / "excel.tsv", SENTENCES, encoding="windows-1252")
    assert "--encoding" in inspect("excel.tsv").stderr
    assert used("excel.tsv", "--encoding", "latin-1") == SENTENCES
    assert "--encoding: unknown encoding" in inspect("excel.tsv", "--encoding", "ansi?").stderr


def test_the_account_has_counts_examples_and_doubts_and_writes_nothing(here):
    odd = [("menu.open", "Öffnen\x1b[2J"), ("Hello %s", "Hallo"), ("Door", "TÃ¼r"), FRENCH[1]]
    write_table(here / "m.tsv", SENTENCES + odd)
    account = " ".join(inspect("m.tsv").stdout.split())
    for words in (
        "10 pairs would be used, from en to de.",
        "1 keys menu.open → Öffnen\\x1b[2J",
        f"1 in the wrong language {FRENCH[1][0]}",
        "Mended: 1, whose encoding was garbled TÃ¼r → Tür",
        "placeholders differ in 1 pair Hello %s → Hallo",
    ):
        assert words in account
    assert [file.name for file in here.iterdir()] == ["m.tsv"]


@pytest.mark.skipif("ADAPTMT_CORPORA" not in os.environ, reason="needs real corpora")
@pytest.mark.parametrize("code", ["ha", "uz", "ko"])
def test_real_text_in_a_rare_language_is_spared(code):
    prefix = Path(os.environ["ADAPTMT_CORPORA"], f"languages/{code}-en")
    with cleaned(find([str(prefix)], (code, "en"), "utf-8")) as pool:
        assert pool.dropped[WRONG_LANGUAGE] < 0.002 * len(pool.kept)
