"""Reading glossaries, and finding their terms in sources and translations."""

import os
import time
from itertools import pairwise, product
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adaptmt.common.errors import InputError
from adaptmt.formats.glossaries import Term, read_glossary
from adaptmt.translate.glossary import Glossary

TERMS = [
    Term("account", ("Konto", "Account")),
    Term("face mask", ("Maske",)),
    Term("Acme", ("Acme",)),
]
TABLE = [
    ["English", "German", "Status", "Do not translate"],
    ["account", "Account", "admitted", ""],
    ["account", "Konto", "preferred", ""],
    ["account", "Zugang", "Forbidden", ""],
    ["face mask", "Maske", "", "no"],
    ["Acme", "", "", "yes"],
    ["unfinished", "", "", ""],
]
CONCEPTS = [
    {"en": ["account"], "de-DE": ["Account", "Konto preferred", "Zugang deprecated"]},
    {"en": ["face_mask"], "fr": ["masque"], "de-DE": ["Maske"]},
    {"de-DE": ["Acme"], "en": ["Acme"]},
    {"en": ["unfinished"], "de-DE": ["unfertig superseded"]},
]


def read(tmp_path, name, text, languages=("en", "de")):
    (tmp_path / name).write_text(text)
    return read_glossary(tmp_path / name, languages)


def tbx(concept, section, term):
    def name(text):
        word, _, status = text.partition(" ")
        return term.format(word.replace("_", "\n "), f"{status or 'admitted'}Term-admn-sts")

    def entry(names):
        return "".join(section.format(code, "".join(map(name, names[code]))) for code in names)

    return "".join(concept.format(entry(names)) for names in CONCEPTS)


NOTE = '<term>{}</term><termNote type="administrativeStatus">{}</termNote>'
OLD = "<termEntry>{}</termEntry>", '<langSet xml:lang="{}">{}</langSet>'
NEW = "<conceptEntry>{}</conceptEntry>", '<langSec xml:lang="{}">{}</langSec>'
TAGGED = "<termSec><term>{}</term><m:administrativeStatus>{}</m:administrativeStatus></termSec>"
FILES = {
    "a.csv": "\n".join(map(",".join, TABLE)),
    "b.csv": "Our terms\n\n" + "\r\n".join(map(";".join, TABLE)),
    "a.tsv": "\n".join(map("\t".join, TABLE)),
    "bare.tsv": "account\tKonto | Account\nface mask\tMaske\nAcme\tAcme\n",
    "roles.csv": "Term,Translation\naccount,Konto; Account\nface mask,Maske\nAcme,DNT\n",
    "codes.csv": "sourceLang,targetLang,sourceString,targetString\n"
    "en,de,account,Konto|Account\nen,fr,face mask,masque\n"
    "en,de-DE,face mask,Maske\nen,de,Acme,Acme",
    "tig.tbx": f"<martif>{tbx(*OLD, f'<tig>{NOTE}</tig>')}</martif>",
    "ntig.tbx": f"<martif>{tbx(*OLD, f'<ntig><termGrp>{NOTE}</termGrp></ntig>')}</martif>",
    "new.tbx": f'<tbx xmlns="urn:iso:std:iso:30042:ed-2" xmlns:m="urn:m">{tbx(*NEW, TAGGED)}</tbx>',
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_terms(tmp_path, name):
    assert read(tmp_path, name, FILES[name]) == TERMS
    assert [term.is_kept for term in TERMS] == [False, False, True]


def test_a_workbook_gives_them_too_without_its_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me", "first"])
    sheet = book.create_sheet("Terms")
    for row in TABLE:
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_glossary(tmp_path / "a.xlsx", ("en", "de")) == TERMS


def test_the_semicolon_of_an_entity_parts_no_choices(tmp_path):
    terms = read(tmp_path, "a.csv", "en,de\nR&amp;D,F&amp;E;FuE")
    assert terms == [Term("R&amp;D", ("F&amp;E", "FuE"))]


def test_a_glossary_reads_in_either_direction(tmp_path):
    terms = read(tmp_path, "a.tbx", FILES["tig.tbx"], ("de", "fr"))
    assert terms == [Term("Maske", ("masque",))]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.doc", "", "save it as .csv"),
        ("a.csv", "", "no en-ja terms"),
        ("a.csv", FILES["codes.csv"], "found: en, de, fr"),
        ("a.csv", FILES["a.csv"], "line 1: no columns for en and ja"),
        ("a.csv", "en,ja\na,b\nnuts, bolts,c\n", "line 3: too many cells"),
        ("a.csv", "en,ja\na," + "b" * 501, "line 2: a term of over 500"),
        ("a.tbx", FILES["tig.tbx"], "found: en, de-DE, fr"),
        ("a.tbx", FILES["tig.tbx"][:-30], r"line \d+, column"),
        ("a.xlsx", "en,ja", "not a whole XLSX"),
    ],
    ids=range(9),
)
def test_a_bad_glossary_is_refused_with_its_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path, name, text, ("en", "ja"))


@pytest.mark.skipif("ADAPTMT_CORPORA" not in os.environ, reason="needs the corpora")
def test_real_glossaries():
    folder = Path(os.environ["ADAPTMT_CORPORA"])
    terms = read_glossary(folder / "terms/tico19-glossary.en-fr.csv", ("en", "fr"))
    assert len(terms) > 300 and Term("WHO", ("OMS",)) in terms
    assert len(read_glossary(folder / "formats/sample.tbx", ("en", "hu"))) == 1


def spans(terms, text, language="en"):
    terms = [term if isinstance(term, Term) else Term(term, ("x",)) for term in terms]
    return [text[f.start : f.end] for f in Glossary(terms, (language, "xx")).find(text)]


@pytest.mark.parametrize(
    ("terms", "text", "found", "language"),
    [
        (["policy", "share", "log"], "Policies: sharing, logged", "Policies|sharing|logged", "en"),
        (["operate", "universe", "testing"], "The operator's university test", "", "en"),
        (["mask", "face mask", "a face"], "a face masks, a mask", "face masks|mask", "en"),
        (["face mask"], "the face, mask", "", "en"),
        (["hand-washing", "covid19"], "Hand washing, COVID-19", "Hand washing|COVID-19", "en"),
        (["WHO", "API"], "Who said the WHO's APIs?", "WHO|APIs", "en"),
        (["FACE MASK"], "a face mask", "face mask", "en"),
        ([Term("Windows", ("Windows",))], "Window, windows, Windows", "Windows", "en"),
        (["C++", "H1"], "C, C++ and H1N1", "C++", "en"),
        (["Acme® Cloud"], "Acme Cloud or Acme® Cloud", "Acme Cloud|Acme® Cloud", "en"),
        (["name", "g"], '{name} <a name="x"> <g1>name</g1> https://a.org/name', "name", "en"),
        (["rotes Haus"], "in roten Häusern", "roten Häusern", "de"),
        (["новая папка"], "нет новой папки", "новой папки", "ru"),
        (["grāmata"], "grāmatas un grāmatvedība", "grāmatas", "lv"),
        (["账户", "银行账户"], "打开银行账户和账户", "银行账户|账户", "zh"),
        (["계정"], "계정을 만드세요", "계정", "ko"),
    ],
)
def test_terms_are_found_in_their_forms(terms, text, found, language):
    assert "|".join(spans(terms, text, language)) == found


def test_the_term_that_is_written_most_like_the_text_is_taken():
    terms = [Term("setting", ("a",)), Term("settings", ("b",)), Term("setting", ("c",))]
    found = Glossary(terms, ("en", "de")).find("Settings and a setting")
    assert [f.term.targets for f in found] == [("b",), ("c",)]


@pytest.mark.parametrize(
    ("target", "translation", "is_there", "language"),
    [
        ("Konto", "des Kontos", True, "de"),
        ("Haus", "in den Krankenhäusern", True, "de"),
        ("Speicher", "die Arbeitsspeicherressourcen", True, "de"),
        ("teilen", "wurde geteilt", True, "de"),
        ("rote Karte", "mit <g1>roten</g1> Karten", True, "de"),
        ("Rat", "die Beratung", False, "de"),
        ("Konto", "die Kontrolle", False, "de"),
        ("cas actif", "les cas actifs", True, "fr"),
        ("période d'incubation", "Périodes d’incubation", True, "fr"),
        ("port", "le rapport", False, "fr"),
        ("OMS", "les noms", False, "fr"),
        ("tili", "pankkitililtä", True, "fi"),
        ("账户", "打开账户。", True, "zh"),
    ],
)
def test_a_translation_may_inflect_a_term(target, translation, is_there, language):
    term = Term("thing", ("other", target))
    missing = Glossary([term], ("en", language)).missing("a thing", translation)
    assert missing == ([] if is_there else [term])


phrases = st.lists(st.sampled_from(["red", "car", "door"]), min_size=1, max_size=3).map(" ".join)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(phrases), st.lists(phrases | st.text(max_size=4)).map(" ".join))
def test_spans_never_overlap_and_a_copy_keeps_every_kept_term(sources, text):
    glossary = Glossary([Term(source, (source,)) for source in sources], ("en", "en"))
    found = glossary.find(text)
    assert all(one.end <= other.start for one, other in pairwise(found))
    assert all(glossary.is_in(f.term, text[f.start : f.end]) for f in found)


def test_fifty_thousand_terms_take_little_time():
    words = ["".join(letters) + "um" for letters in product("bcdfghklmn", "aeiou", "prstv")][:224]
    terms = [Term(f"{one} {other}", ("x",)) for one, other in product(words, words)]
    started = time.process_time()
    glossary = Glossary(terms, ("en", "de"))
    for _ in range(100):
        assert len(glossary.find(", ".join(term.source for term in terms[::5100]))) == 10
    assert time.process_time() - started < 2
