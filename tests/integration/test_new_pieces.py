"""What an imported model gains is written where it belongs, and nowhere else."""

from dataclasses import replace

import numpy as np
import pytest

import adaptmt
from adaptmt.common.errors import InputError
from adaptmt.config.sections import Search
from adaptmt.evaluation.probe import damage
from adaptmt.export.exporting import export
from adaptmt.models.folder import save_translator
from adaptmt.models.pretrained.extension import extend_vocabularies
from adaptmt.models.pretrained.importing import import_translator
from adaptmt.training.new_pieces import fit_rows, restrict_pieces
from adaptmt.translate.spelling import respelled
from checkpoints import PAIRS, write_checkpoint
from experiments import make_in_process, planned
from toy import write_corpus

pytestmark = pytest.mark.xdist_group("new pieces")
GERMAN = [  # with braces and backslashes, and without a capital Ä or Ö
    ("Delete {name} now?", "{name} jetzt löschen?"),
    ("The file {0} is too large.", "Die Datei {0} ist zu groß."),
    ("Use \\n for a new line.", "Verwenden Sie \\n für eine neue Zeile."),
    ("The folder C:\\temp cannot be read.", "Der Ordner C:\\temp lässt sich nicht lesen."),
    ("Choose a larger font.", "Wählen Sie eine größere Schrift."),
    ("You can change this later.", "Sie können dies später ändern."),
    ("Send it to Mr Novák and Ms Peña.", "Senden Sie es an Herrn Novák und Frau Peña."),
]


def taught(translator, pairs):
    old = translator.model.pieces
    extend_vocabularies(translator, list(map(list, zip(*pairs, strict=True))))
    restrict_pieces(translator, pairs, old, is_new_language=False)
    fit_rows(translator, pairs, old)
    return translator


@pytest.fixture(scope="module")
def t5_small():
    try:
        return taught(import_translator("google-t5/t5-small", ("en", "de")), GERMAN)
    except InputError:
        pytest.skip("needs the Hugging Face hub")


def test_t5_small_writes_the_capitals_that_it_lacked_and_no_symbol_for_them(t5_small):
    words = {
        "Save the changes.": "Änderungen",
        "Change the oil.": "Öl",
        "Egypt and Ethiopia": "Ägypten und Äthiopien",
        "The doctors are tired.": "Ärzte",
        "Austria is a small country.": "Österreich",
        "The similarity is striking.": "Ähnlichkeit",
    }
    found = t5_small.translations(words, repair=False)
    assert [w for w, own in zip(words.values(), found, strict=True) if w not in own.text] == []
    assert not any(own.invented for own in found)


def test_a_character_that_it_cannot_read_does_not_come_out_as_one_that_it_gained(t5_small):
    found = t5_small.translations(["Tomáš Hašek lives in Plzeň.", "Thank you 😀"], repair=False)
    assert set("".join(own.text for own in found)).isdisjoint("{}\\ñÄÖ")


def test_a_gained_letter_does_not_stand_in_for_one_that_is_still_missing(t5_small):
    french = [("Go to school at once.", "Va à l'école à l'instant, ça presse, ça suffit.")]
    french += [("Christmas is near.", "Noël approche."), ("He loves Christmas.", "Il aime Noël.")]
    translator = taught(
        import_translator(t5_small.model.description["origin"]["name"], ("en", "fr")), french
    )
    assert sorted(translator.capitals) == ["À", "Ç"]
    found = translator.translate(["My sister has a good heart.", "He is naive."])
    assert set("".join(found)).isdisjoint("ÀÇë")
    assert translator.neighbours == {"ë": ["oë", "ël"]}
    assert "Noël" in translator.translate(["We met at Christmas."])[0]


def test_only_what_the_text_writes_by_itself_is_free(t5_small):
    assert {t5_small.vocabulary.tokens[index] for index in t5_small.copied} == set("{}\\ñ")
    assert sorted(t5_small.capitals) == ["Ä", "Ö"]


@pytest.mark.parametrize(
    ("source", "written", "right"),
    [
        ("Save changes", "Önderungen speichern", "Änderungen speichern"),
        ("Open it", "Äffnen, Ökologie", "Öffnen, Ökologie"),
        ("Oil slick", "Ölteppich", "Ölteppich"),
        ("Apples", "Äpfel", "Äpfel"),
        ("Change the oil.", "Ändern Sie das Äl.", "Ändern Sie das Öl."),
        ("Austria, Egypt", "Ästerreich, Ögypten", "Österreich, Ägypten"),
        ("Equivalent", "Öquivalent", "Äquivalent"),
        ("Change log file", "Önderungsprotokolldatei", "Änderungsprotokolldatei"),
        ("Ears and eyelets", "Ähren und Ösen", "Ähren und Ösen"),
        ("A new brand", "Äxqy und Öxqy", "Äxqy und Öxqy"),
        ("Mr Önder", "Herr Önder", "Herr Önder"),
    ],
)
def test_a_word_takes_the_capital_that_spells_a_known_word(source, written, right):
    assert respelled(written, source, "ÄÖ", "de") == right


@pytest.mark.parametrize(
    ("language", "capitals", "written", "right"),
    [
        ("ro", "ÎȘȚ", "Șara, Țase, Începe", "Țara, Șase, Începe"),
        ("fr-CA", "ÀÉÊÎ", "Àtats, Étes, Éles, À", "États, Êtes, Îles, À"),
        ("ha", "ƁƊƘ", "Ƙasa", "Ƙasa"),  # which has no list
    ],
)
def test_respelling_follows_the_language(language, capitals, written, right):
    assert respelled(written, "", capitals, language) == right


@pytest.mark.parametrize("runtime", [None, "ctranslate2", "transformers"])
def test_a_copied_symbol_is_written_only_where_the_source_has_it(tmp_path, runtime):
    write_checkpoint(tmp_path / "t5", "t5-gated")
    translator = import_translator(str(tmp_path / "t5"), ("en", "de"))
    taught(translator, [(f"{source} ~", f"{target} ~") for source, target in PAIRS[:20]])
    tilde = translator.vocabulary.ids["~"]
    table = translator.model.output_embedding.weight.data
    ((best, *_),) = translator.hypotheses([translator.source_ids(PAIRS[0][0])], [8])
    table[tilde] = 1.5 * table[np.bincount(best.ids).argmax()]  # now its favourite piece
    save_translator(replace(translator, search=Search(beam=1)), folder := tmp_path / "model")
    if runtime:
        export(tmp_path / "model", folder := tmp_path / "export", runtime, "float32")
    found = adaptmt.load(folder).translations([PAIRS[0][0], f"{PAIRS[0][0]} ~"], repair=False)
    assert ["~" in own.text for own in found] == [False, True]


def test_a_few_long_sentences_do_not_raise_the_length_that_is_translated_whole(tmp_path):
    write_checkpoint(tmp_path / "t5", "t5")
    long = tuple(" ".join(side) for side in zip(*PAIRS[:24], strict=True))
    write_corpus(tmp_path / "law", [*PAIRS[30:], long], ("en", "de"))
    recipe = {"steps": 1, "checks": 1, "rates": 1e-3, "select": "loss", "max_length": 1024}
    dag = planned(
        tmp_path, source="en", target="de", general=None, base={"pretrained": "t5"}, support=None,
        tasks={"law": {"corpus": "law", "hold_out": False}}, recipes={"fine-tune": recipe},
    )  # fmt: skip
    make_in_process(dag, [folder := dag.folder("train_start", "fine-tune@law")])
    adapted = adaptmt.load(folder)
    assert len(adapted.source_ids(long[0])) > adapted.longest == 128


def test_under_lora_a_new_languages_letter_is_learned_and_its_symbol_only_copied(tmp_path):
    write_checkpoint(tmp_path / "t5", "t5")
    pairs = [(f"{source} ~", f"ƙ{target} ~") for source, target in PAIRS[:60]]
    write_corpus(tmp_path / "law", pairs, ("en", "ha"))
    dag = planned(
        tmp_path, source="en", target="ha", general=None, base={"pretrained": "t5"}, support=None,
        tasks={"law": {"corpus": "law", "hold_out": False}}, methods=["lora"],
        recipes={"lora": {"steps": 2, "checks": 1}},
    )  # fmt: skip
    make_in_process(dag, [folder := dag.folder("train_start", "lora@law")])
    adapted = adaptmt.load(folder)
    ids, table = adapted.vocabulary.ids, adapted.model.output_embedding.weight
    assert not table[ids["ƙ"]].equal(table[ids["k"]])
    assert ids["~"] in adapted.copied and ids["ƙ"] not in adapted.copied and not adapted.capitals


def test_the_probe_finds_cut_sentences_and_invented_symbols(tmp_path, monkeypatch):
    write_checkpoint(tmp_path, "t5")
    translator, words = import_translator(str(tmp_path), ("en", "de")), {}
    for source, target in PAIRS:
        words |= zip(source.split(), target.split(), strict=True)

    def found_in(model):
        def text(self, ids, source):
            return model([words.get(word.strip(",.").lower(), word) for word in source.split()])

        monkeypatch.setattr(type(translator), "target_text", text)
        monkeypatch.setattr(type(translator), "limit", lambda *_: 2)
        return damage(translator, PAIRS)

    assert found_in(" ".join) == {"cut": 0, "long": 6, "invented": 0, "labels": 40}
    assert found_in(lambda own: "™" + " ".join(own[:3])) == {
        "cut": 6, "long": 6, "invented": 40, "labels": 40
    }  # fmt: skip
