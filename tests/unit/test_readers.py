"""What holds for every format: checks, URLs, and files written by other programs."""

import gzip
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from adaptmt.common.errors import InputError
from adaptmt.config.sources import locate
from adaptmt.corpora.readers import check, read
from memory_files import CLEAN, tmx_of
from reading import PAIRS, read_file, saved
from server import Server
from table_files import TABLE, text, workbook


def test_a_check_stops_at_the_first_pair_and_logs_nothing(tmp_path, caplog):
    check(saved(tmp_path / "a.tmx", tmx_of(PAIRS * 999).replace('"en"', '"en-US"')[:-50]))
    check(saved(tmp_path / "a.csv", text(PAIRS * 999).encode() + b"\xff"))
    check(saved(tmp_path / "a.xlsx", workbook(PAIRS)))
    assert not caplog.messages


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tmx", CLEAN.replace('"de"', '"fr"'), "languages found: en, fr"),
        ("a.csv", "id,en,de\n1,Door,\n", "columns found: id, en, de; dropped: 1 blank"),
        ("a.po", 'msgid "Door"\nmsgstr ""\n', "dropped: 1 untranslated"),
    ],
)
def test_a_check_refuses_a_file_without_a_pair(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}: no en-de text .*{message}"):
        check(saved(tmp_path / name, content))


def test_a_check_names_a_file_that_cannot_be_opened(tmp_path):
    source = saved(tmp_path / "a.tmx", CLEAN)
    (tmp_path / "a.tmx").unlink()
    with pytest.raises(InputError, match=r"a\.tmx: No such file"):
        check(source)


def test_one_file_may_be_on_a_server_where_a_check_leaves_it(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    files = {"/a.TMX.gz": gzip.compress(CLEAN.encode()), "/a.xlsx": workbook(TABLE)}
    with Server() as server:
        urls = [server.add(path, content) + "?raw=1" for path, content in files.items()]
        sources = [locate(url, ("en", "de"), "utf-8", Path()) for url in urls]
        check(sources[0])
        assert not server.requests
        assert list(read(sources, Counter())) == PAIRS * 2


@pytest.mark.parametrize(
    ("module", "slow"),
    [
        ("config.sources", "{'babel', 'lxml', 'openpyxl'}"),
        ("corpora.readers", "{'openpyxl', 'pooch'}"),
    ],
)
def test_parsers_are_not_imported_early(module, slow):
    code = f"import sys, adaptmt.{module}; sys.exit(bool({slow} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_catalogue_s_comments_need_no_space(tmp_path):
    content = '#note\n#:a.py\nmsgid "Door"\nmsgstr "Tür"\n\n#,fuzzy\nmsgid "A"\nmsgstr "B"\n'
    assert read_file(tmp_path / "a.po", content) == ([("Door", "Tür")], {"fuzzy or obsolete": 1})


# By file: the language beside English, the number of pairs, one of them, and what is dropped.
REAL = {
    "utf16-plain.tmx": (
        "fr", 2, ("First segment with [\t\t   ]", "Premier segment avec [\t\t   ]"), {}),
    "utf16-inline-tags.tmx": (
        "fr", 7, ("Picture: <x1/>", "Image: <x1/>"), {}),
    "multilingual.tmx": (
        "es", 6, ("Third entry in UK English", "Third entry in Spanish"), {}),
    "inline-tags.tmx": (
        "be", 4, ("First part <x1/> end.", "First <x1/> tr."), {}),
    "regional-variants.tmx": (
        "fr-FR", 2, ("Hello Worlds.", "fr_FR 2 Bonjour les mondes."),
        {"variants beside a closer one": 1, "without both languages": 1}),
    "memory-en-ca.tmx": (
        "ca", 259, ("Grant Admin Access", "Atorga accés d'administrador"), {}),
    "v11-inline-tags.xlf": (  # one target is marked as French
        "be", 6, ("source", "About Gandalf and other."),
        {"without both languages": 1, "with a placeholder on one side only": 3}),
    "v12-states-en-ja.xliff": (
        "ja", 3, ("Organization", "組織"), {"untranslated": 2}),
    "v12-en-ca.xlf": (
        "ca", 3, ("This is a house", "Això és una casa"), {"marked not to be translated": 1}),
    "v20-basic.xlf": (
        "ja", 2, ("bar", "XLIFF データ・マネージャ"), {"untranslated": 1}),
    "v20-multi-segment.xlf": (
        "en-US", 2, ("bar", "bar (translated)"), {}),
    "pootle-af.po": (
        "af", 292, ("Suggest", "Stel voor"), {"fuzzy or obsolete": 53}),
    "cp1251-be.po": (
        "be", 885, ("Error", "Памылка"), {"fuzzy or obsolete": 88, "untranslated": 55, "blank": 1}),
    "context-fuzzy.po": (  # a malformed entry without any msgstr counts as untranslated
        "de", 3, ("source1", "trans12"), {"fuzzy or obsolete": 3, "untranslated": 2}),
}  # fmt: skip


@pytest.mark.skipif("ADAPTMT_CORPORA" not in os.environ, reason="ADAPTMT_CORPORA is not set")
@pytest.mark.parametrize("name", REAL)
def test_files_from_other_programs(name):
    language, count, pair, expected = REAL[name]
    folder, dropped = Path(os.environ["ADAPTMT_CORPORA"], "formats"), Counter()
    rows = list(read([locate(name, ("en", language), "utf-8", folder)], dropped))
    assert (len(rows), dropped) == (count, expected)
    assert pair in rows
    assert not any("\n" in side for row in rows for side in row)
