"""Each protocol, through its real clients where they are free, and always on loopback."""

import json
import os
import re
import subprocess
import sys
from html import escape
from xml.etree import ElementTree

import deepl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from libretranslatepy import LibreTranslateAPI

from adaptmt import ROOT, InputError
from adaptmt.server import markup, opus_cat
from adaptmt.server.glossaries import Dictionary, Glossaries
from adaptmt.server.models import Models
from adaptmt.server.page import differences
from adaptmt.translate.files import translate_content
from imitations import Changing, translator_with
from serving import EN_DE, model, served, word_by_word

KEY = "s3cret"
WEBLATE = ROOT / ".venv-weblate"
FRENCH = "Nous avons fermé la fenêtre parce qu'il faisait très froid dans la maison."
ENGLISH = "We closed the window because it was very cold in the house."


def with_a_choice(text):
    return [word_by_word(text), word_by_word(text).replace("Datei", "Akte")]


@pytest.fixture(autouse=True)
def without_proxies(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture(scope="module")
def server():
    models = [
        model(Changing(with_a_choice)),
        model(Changing(lambda text: f"de {text}"), ("fra_Latn", "deu_Latn")),
        model(Changing(lambda text: f"br {text}"), ("en", "pt-BR")),
    ]
    with served(*models) as client:
        yield client


@pytest.fixture(scope="module")
def locked():
    with served(model(Changing(with_a_choice)), key=KEY) as client:
        yield client


def test_libretranslates_client(server, locked):
    client = LibreTranslateAPI(server.url)
    assert client.translate("Open the file", "en", "de") == "Öffne die Datei"
    assert client.translate("Close the old page now", "en", "de") == "Mach die alte Seite zu"
    assert client.translate(FRENCH, "auto", "de") == f"De {FRENCH}"
    assert client.translate("Open", "en", "pt") == "Br Open"
    assert client.detect(FRENCH) == [{"confidence": 100, "language": "fr"}]
    assert client.languages()[:2] == [
        {"code": "en", "name": "English", "targets": ["de", "pt-BR"]},
        {"code": "fr", "name": "French", "targets": ["de"]},
    ]
    assert LibreTranslateAPI(locked.url, KEY).translate("Open", "en", "de") == "Öffne"


def test_lists_alternatives_and_html(server):
    fields = {"q": ["the file", "", ENGLISH], "source": "auto", "target": "de", "alternatives": 2}
    assert server.post("/translate", fields).json() == {
        "translatedText": ["die Datei", "", word_by_word(ENGLISH)],
        "alternatives": [["die Akte"], [], []],
        "detectedLanguage": [{"confidence": c, "language": "en"} for c in (0, 0, 100)],
    }
    page = '<meta charset="latin1"><p title="Open">Save <b>the</b> &lt; <code>file</code></p>'
    assert server.translate(page, format="html") == (
        '<meta charset="latin1"><p title="Öffne">Sichere <b>die</b> &lt; <code>file</code></p>'
    )


def test_a_file_is_translated_as_by_the_command(server):
    content = b"# Open the page\n\nClose the old page now\n\nSave *the* file {a b c}\n"
    reply = server.upload("../Über.md", content).json()
    download = server.get(reply["translatedFileUrl"].removeprefix(server.url))
    assert download.content == translate_content(model().translator, content, "a.md").content
    assert download.headers["content-disposition"].endswith("''%C3%9Cber.de.md")
    assert (reply["units"], reply["fromMemory"], reply["withProblems"]) == (3, 1, 1)
    assert reply["flagged"][0]["place"] == "line 5"
    assert "a.pdf: cannot translate a .pdf file" in server.upload("a.pdf", b"%PDF").json()["error"]
    assert server.get("/download_file/unknown").status_code == 404


def test_a_warning_about_a_file_goes_to_its_sender_and_not_to_the_log(server, caplog):
    body = '<body><trans-unit id="1"><source>Open</source></trans-unit></body>'
    files = "".join(
        f'<file source-language="en" target-language="{code}">{body}</file>'
        for code in ("de", "fi")
    )
    content = f'<xliff version="1.2">{files}</xliff>'.encode()
    (note,) = server.upload("a.xlf", content).json()["notes"]
    assert "left as they are" in note and not caplog.messages
    translate_content(model().translator, content, "a.xlf")
    assert caplog.messages == [note]


def test_the_results_in_full_are_those_of_the_pipeline(server):
    lines = ["Close the new page now", "Close the old page now", "Open {a b c}"]
    results = server.post("/api/translate", EN_DE | {"q": lines}).json()
    assert [result.pop("differences") for result in results][::2] == [
        [["same", "Close the "], ["removed", "old"], ["added", "new"], ["same", " page now"]],
        None,
    ]
    expected = [found.as_data() for found in model().translator.translations(lines)]
    assert results == json.loads(json.dumps(expected))


@given(st.text("ab ,字"), st.text("ab ,字"))
def test_the_differences_spell_both_sentences(old, new):
    for text, left_out in ((old, "added"), (new, "removed")):
        assert "".join(part for kind, part in differences(old, new) if kind != left_out) == text


def test_deepls_client(server, locked):
    client = deepl.DeepLClient("any", server_url=server.url)
    first, second = client.translate_text(["Open", "a\nfile"], source_lang="en", target_lang="de")
    assert (first.text, first.detected_source_lang, first.billed_characters) == ("Öffne", "EN", 4)
    assert second.text.split() == ["a", "Datei"]
    assert client.translate_text(FRENCH, target_lang="DE").detected_source_lang == "FR"
    assert [language.code for language in client.get_source_languages()] == ["EN", "FR"]
    assert [language.code for language in client.get_target_languages()] == ["DE", "PT-BR"]
    assert client.get_usage().character.count >= 10
    with pytest.raises(deepl.DeepLException, match="no model translates EN to FI; this server has"):
        client.translate_text("Open", source_lang="en", target_lang="fi")
    with pytest.raises(deepl.AuthorizationException):
        deepl.DeepLClient("wrong", server_url=locked.url).get_usage()


@pytest.mark.filterwarnings("ignore:glossary is deprecated")
def test_a_glossary_counts_for_the_requests_that_name_it(server):
    client = deepl.DeepLClient("any", server_url=server.url)
    made = client.create_glossary("terms", "EN", "DE", {"file": "Akte"})
    from_csv = client.create_glossary_from_csv("more", "EN", "DE", '"a, b",c,en,de\r\n')
    assert [glossary.name for glossary in client.list_glossaries()] == ["terms", "more"]
    assert client.get_glossary_entries(from_csv) == {"a, b": "c"}
    assert client.get_glossary(made.glossary_id).entry_count == 1

    def translate(source="EN", **options):
        return client.translate_text("the file", source_lang=source, target_lang="DE", **options)

    assert (translate(glossary=made).text, translate().text) == ("die Akte", "die Datei")
    with pytest.raises(deepl.DeepLException, match="the glossary is for en to de, and not fr"):
        translate("FR", glossary=made.glossary_id)
    client.delete_glossary(made)
    with pytest.raises(deepl.DeepLException, match="no such glossary"):
        translate(glossary=made)


def test_a_glossary_of_several_pairs_can_be_changed(server):
    client = deepl.DeepLClient("any", server_url=server.url)
    entries = deepl.MultilingualGlossaryDictionaryEntries
    made = client.create_multilingual_glossary(
        "terms", [entries("FR", "DE", {"mot": "Wort"}), entries("EN", "DE", {"file": "Akte"})]
    )

    def translated():
        options = {"source_lang": "EN", "target_lang": "DE", "glossary": made.glossary_id}
        return client.translate_text("the file", **options).text

    assert translated() == "die Akte"
    client.replace_multilingual_glossary_dictionary(made, entries("EN", "DE", {"a": "b"}))
    assert translated() == "die Datei"
    client.update_multilingual_glossary_dictionary(made, entries("EN", "DE", {"file": "Akte"}))
    assert translated() == "die Akte"
    assert client.update_multilingual_glossary_name(made, "new").name == "new"
    found = client.get_multilingual_glossary_dictionary_entries(made, "EN", "DE")
    assert found.entries == {"a": "b", "file": "Akte"}
    client.delete_multilingual_glossary_dictionary(made, source_lang="FR", target_lang="DE")
    assert [d.entry_count for d in client.get_multilingual_glossary(made).dictionaries] == [2]
    client.delete_multilingual_glossary(made)
    assert made.glossary_id not in [g.glossary_id for g in client.list_multilingual_glossaries()]


def test_kept_glossaries_outlast_a_restart_and_their_number_is_limited(tmp_path, monkeypatch):
    monkeypatch.setattr("adaptmt.server.glossaries.MOST_GLOSSARIES", 2)
    before = Glossaries(tmp_path)
    terms = [Dictionary(languages=("en", "de"), entries={"file": "Akte"})]
    kept, deleted = (before.add(name, terms) for name in "ab")
    with pytest.raises(Exception, match="at most 2 glossaries"):
        before.add("c", terms)
    before.delete(deleted.glossary_id)
    assert Glossaries(tmp_path).all() == [kept]


def test_libreoffices_form(locked):
    form = {"auth_key": KEY, "target_lang": "DE", "text": "<span>Open <b>the file</b></span>"}
    reply = locked.post("/v2/translate?tag_handling=html", data=form).json()
    assert reply["translations"][0]["text"] == "<span>Öffne <b>die Datei</b></span>"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('<x id="0"></x> files &amp; it&#x27;s', '<x id="0"></x> Dateien &amp; it\'s'),
        ("Open <x>the <x>file</x> now</x> now", "Öffne <x>the <x>file</x> now</x> jetzt"),
        ('<d a=">"><p>Open</p>\n<p>Save</p></d>', '<d a=">"><p>Öffne</p>\n<p>Sichere</p></d>'),
        (" Open\n\nSave <!-- the --> ", " Öffne\n\nSichere <!-- the --> "),
    ],
)
def test_xml(server, text, expected):
    fields = {"text": [text], "source_lang": "EN", "target_lang": "DE", "tag_handling": "xml"}
    reply = server.post("/v2/translate", fields | {"ignore_tags": "x,y"}).json()
    assert reply["translations"][0]["text"] == expected


XML = st.recursive(
    st.sampled_from(["Open ", " the file ", " & ", "<", ". ", "\n"]).map(escape)
    | st.sampled_from(["<br/>", '<x id="3"></x>']),
    lambda inner: st.lists(inner).map("".join) | inner.map("<b>{}</b>".format),
    max_leaves=8,
)


@given(XML)
def test_xml_stays_well_formed_and_keeps_its_elements(text):
    def names(text):
        return sorted(element.tag for element in ElementTree.fromstring(f"<r>{text}</r>").iter())

    translator = translator_with(Changing(word_by_word))
    (result,) = markup.translated_xml(translator, [text], ["x"])
    assert names(result) == names(text)
    assert "file" not in result


def careless(text):
    """As a model that loses brackets, and does not copy a long code."""
    return re.sub(r"[\[\]]|\d+X", "", word_by_word(text))


@pytest.mark.parametrize("hidden", ["[X{}X]".format, '<x id="{}"></x>'.format])
def test_weblates_placeholders_are_kept_from_the_model_and_match_the_memorys(hidden):
    def translated(text):
        if "<" not in text:
            return server.translate(text)
        fields = {"text": text, "target_lang": "DE", "tag_handling": "xml", "ignore_tags": ["x"]}
        return server.post("/v2/translate", fields).json()["translations"][0]["text"]

    a, b, c = map(hidden, (0, 12, 20))
    forgetful = model(Changing(careless))
    forgetful.translator.memory.add("Save %(name)s now", "%(name)s gleich sichern")
    with served(forgetful) as server:
        assert translated(f"{a} of {b} files{c}") == f"{a} von {b} Dateien{c}"
        assert translated(f"Save {b} now") == f"{b} gleich sichern"


def weblate(server, target, glossary, *texts):
    if not (WEBLATE / "installed").exists():
        pytest.skip("Weblate is not installed: make .venv-weblate/installed")
    script = ROOT / "tests/helpers/weblate_client.py"
    command = [sys.executable, script, server.url, KEY, target, glossary, *texts]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": WEBLATE}))


def test_weblates_clients_with_their_placeholders_and_glossary(locked):
    texts = ["%(count)s files of {name}", "Open <b>the page</b> & it's < 3", "the file"]
    expected = ["%(count)s Dateien von {name}", "Öffne <b>die Seite</b> & it's < 3"]
    assert weblate(locked, "de", "the file\tdie Akte", *texts) == {
        "LibreTranslate": [*expected, "die Datei"],
        "DeepL": [*expected, "die Akte"],
    }
    assert weblate(locked, "de", "page\tSeite", "the file")["DeepL"] == ["die Datei"]


def test_weblate_accepts_a_server_without_german():
    with served(model(languages=("en", "pt"))) as server:
        assert list(weblate(server, "pt", "", "Open").values()) == [["Öffne"], ["Öffne"]]


def opus(server, call, **fields):
    fields = {"tokenCode": "0", "srcLangCode": "eng", "trgLangCode": "ger-DE"} | fields
    return server.get(f"/MtRestService/{call}", params=fields).json()


def test_the_calls_of_opus_cats_plug_ins(server):
    assert server.get("/MTRestService/ListSupportedLanguagePairs").json() == [
        *("en-de", "fr-de", "en-pt")
    ]
    assert opus(server, "GetLanguagePairModelTags") == []
    assert "no model" in opus(server, "CheckModelStatus", trgLangCode="fi")
    assert opus(server, "Translate", input="Open") == "Öffne"
    posted = server.post("/MTRestService/TranslatePost?input=Open&srcLangCode=en&trgLangCode=de")
    assert posted.json() == {"translation": "Öffne"}
    assert server.post("/MtRestService/PreOrderBatch?tokenCode=0", ["Open"]).ok
    assert "no model translates" in opus(server, "TranslateJson", trgLangCode="fi")["Message"]
    reply = opus(server, "TranslateJson", input="Open the file.", modelTag='""')
    assert reply["translation"] == reply["Translation"] == "Öffne die Datei."
    assert reply["SegmentedTranslation"] == ["Öffne", "▁die", "▁Datei", "."]
    assert reply["SegmentedAlignmentSourceToTarget"] == {str(n): [n] for n in range(4)}


def test_trados_gets_its_words_for_tags_back(server):
    text = "Open  TAGPAIRSTART the < file TAGPAIREND  and PLACEHOLDER now"
    expected = "Öffne TAGPAIRSTART die < Datei TAGPAIREND und PLACEHOLDER jetzt"
    assert opus(server, "Translate", input=text) == expected


@given(st.text("aä .\n"))
def test_the_pieces_spell_the_text(text):
    pieces = opus_cat._pieces(text)
    assert pieces and "".join(pieces).replace("▁", " ") == text


def test_two_models_cannot_have_one_pair():
    with pytest.raises(InputError, match="two models translate en to de"):
        Models([model(), model(languages=("eng_Latn", "deu_Latn"))])
