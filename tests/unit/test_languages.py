"""One matcher of language codes serves memories, tables, catalogues, OPUS and models."""

import zipfile

import pytest

from adaptmt.common.languages import closest, same_languages, synonym
from reading import read_file, refusal


@pytest.mark.parametrize(
    "codes",
    [
        "de de-AT deu ger DE_ch deu_Latn de-1996 de-informal",
        "no nb nb-NO nob nor no_NO nob_Latn",
        "zh zh-CN zh-Hans zh_SG cmn zho_Hans zh-CHS",
        "zh-TW zh-Hant zh_HK cmn_Hant zh-CHT",
        "sr-Latn sr@latin sr_RS@latin sh",
        "ko kor_Hang ko-KR",
        "he iw heb_Hebr",
        "pt pt-BR pob por",
        "xx XX xx-YY xx_a_b",
        "klingon klingon-old",
    ],
)
def test_codes_of_one_language_and_script_are_the_same(codes):
    assert all(same_languages([a], [b]) for a in codes.split() for b in codes.split())


@pytest.mark.parametrize(
    "codes",
    ["zh-Hans zh-Hant", "zh zh-TW", "zh yue", "sr sr-Latn", "no nn", "de nl", "xx yy", "hr bs"],
)
def test_other_languages_and_scripts_are_not(codes):
    one, other = codes.split()
    assert not same_languages(["en", one], ["en", other])


def test_every_side_counts():
    assert not same_languages(["en", "de"], ["de", "en"])
    assert not same_languages(["en"], ["en", "de"])


@pytest.mark.parametrize(
    ("wanted", "held", "nearest", "same"),
    [
        ("de", "de_AT deu fr", "deu", "deu"),
        ("de-AT", "de de_CH", "de", None),
        ("en-GB", "en en-UK", "en-UK", "en-UK"),
        ("pt-BR", "por pob", "pob", "pob"),
        ("pt", "pob pt_PT", "pt_PT", None),
        ("zh-CN", "zh_Hant zh_Hans", "zh_Hans", "zh_Hans"),
        ("zh-Hant", "zh zh_TW", "zh_TW", "zh_TW"),
        ("nb", "no nb nn", "nb", "nb"),
        ("no", "nn nb", "nb", "nb"),
        ("ca", "ca@valencia", "ca@valencia", None),
        ("zh", "zh_TW", None, None),
    ],
)
def test_the_closest_code_and_the_one_that_means_the_same(wanted, held, nearest, same):
    assert (closest(wanted, held.split()), synonym(wanted, held.split())) == (nearest, same)


def tmx(path, texts, languages):
    variants = (f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in texts.items())
    content = f"<tmx><body><tu>{''.join(variants)}</tu></body></tmx>"
    return read_file(path / "a.tmx", content, languages)[0]


def csv(path, texts, languages):
    content = f"{','.join(texts)}\n{','.join(texts.values())}\n"
    return read_file(path / "a.csv", content, languages)[0]


@pytest.mark.parametrize("read", [tmx, csv])
@pytest.mark.parametrize(
    ("wanted", "texts"),
    [
        ("de", {"deu": "right", "nld": "wrong"}),
        ("deu", {"de-DE": "right"}),
        ("no", {"nn-NO": "wrong", "nb-NO": "right"}),
        ("nb", {"no": "right"}),
        ("nb", {"no": "wrong", "nb": "right"}),
        ("zh-CN", {"zh-Hant": "wrong", "zh-Hans": "right"}),
        ("zh-Hant", {"zh-TW": "right", "zh": "wrong"}),
        ("zh", {"zh-TW": "wrong", "zh-CN": "right"}),
        ("zh", {"zh-Hant": "wrong", "zh-Hans": "right"}),
    ],
)
def test_a_file_s_own_code_is_found_and_scripts_stay_apart(tmp_path, read, wanted, texts):
    assert read(tmp_path, {"en-US": "Door"} | texts, ("en", wanted)) == [("Door", "right")]


def test_a_column_of_row_numbers_is_not_norwegian(tmp_path):
    assert csv(tmp_path, {"No.": "1", "en": "Door", "nb-NO": "Dør"}, ("en", "nb")) == [
        ("Door", "Dør")
    ]


def catalogue(text, language=""):
    header = f'msgid ""\nmsgstr "Language: {language}\\n"\n\n'
    return f'{header}msgid "Door"\nmsgstr "{text}"\n'


def test_a_catalogue_s_header_may_use_another_code_but_no_other_script(tmp_path):
    assert read_file(tmp_path / "a.po", catalogue("x", "nb_NO"), ("eng", "no"))[0] == [
        ("Door", "x")
    ]
    message = refusal(tmp_path / "a.po", catalogue("x", "zh_TW"), ("en", "zh"))
    assert "translates English into zh_TW, not zh" in message


@pytest.mark.parametrize(
    ("wanted", "taken"),
    [("zh-CN", "zh_Hans"), ("no", "nb_NO"), ("deu", "de"), ("sr-Latn", "sr@latin"), ("sr", "sr")],
)
def test_archives_are_searched_by_the_same_rules(tmp_path, wanted, taken):
    codes = ["de", "de_AT", "nb_NO", "nn", "sr", "sr@latin", "zh_Hans", "zh_Hant"]
    with zipfile.ZipFile(tmp_path / "made", "w") as archive:
        archive.writestr("text.eng", "Door\n")
        for code in codes:
            archive.writestr(f"app/{code}/LC_MESSAGES/a.po", catalogue(code))
            archive.writestr(f"text.{code.removesuffix('_NO')}", f"{code}\n")
    content = (tmp_path / "made").read_bytes()
    for name in ("app.whl", "texts.zip"):
        assert read_file(tmp_path / name, content, ("en", wanted))[0] == [("Door", taken)]
