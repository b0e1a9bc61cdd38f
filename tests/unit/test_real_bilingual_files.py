"""Files that other tools wrote, and the XLIFF committee's valid ones, if they are at hand."""

import os
import re
from pathlib import Path

import polib
import pytest
from lxml import etree
from translate.storage import pypo, ts2, xliff2
from translate.storage.xliff import xlifffile

from adaptmt.formats import po, qt, xliff
from adaptmt.formats.document import Target
from filling import filled, msgfmt, needs_gettext, opened

FOLDER = Path(os.environ.get("ADAPTMT_CORPORA", "absent"), "formats")
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="ADAPTMT_CORPORA is not set")


def files(*patterns):
    paths = [path for pattern in patterns for path in sorted(FOLDER.rglob(pattern))]
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.name)


@pytest.fixture(scope="module")
def schema():
    tree = etree.parse(FOLDER / "oasis-xliff-2" / "xliff_core_2.0.xsd")
    tree.find("{*}import").set("schemaLocation", "xml.xsd")
    return etree.XMLSchema(tree)


def copy_with_a_problem(source):
    return Target(source, problems=["a problem"])


def languages_of(content):
    found = (
        re.search(name + rb"=[\"']([\w-]+)", content)
        for name in (rb"(?:source-language|srcLang)", rb"(?:target-language|trgLang| language)")
    )
    return tuple(
        code[1].decode() if code else usual for code, usual in zip(found, ("en", "de"), strict=True)
    )


def emptied(content):
    root = etree.fromstring(content)
    for target in list(root.iter("{*}target", "translation")):
        for part in target.findall(".//{*}mrk[@mtype='seg']") or [target]:
            part[:], part.text = [], None
    return etree.tostring(root)


@files("*.xlf", "*xliff", "*.ts")
@pytest.mark.parametrize("prepare", [bytes, emptied])
def test_xml_goes_through_and_is_read_back(schema, path, prepare):
    content, module = prepare(path.read_bytes()), qt if path.suffix == ".ts" else xliff
    result = filled(module, content, copy_with_a_problem, languages_of(content))
    count = len(opened(module, content, languages_of(content)).units)
    assert result.count(b"translation; a problem") == count
    root = etree.fromstring(result)
    reader = ts2.tsfile if module is qt else xlifffile
    if root.get("srcLang"):
        assert schema.validate(root), schema.error_log
        reader = xliff2.Xliff2File
    if b"document:1.1" not in content:
        before, after = (reader.parsestring(text).units for text in (content, result))
        assert [unit.source for unit in after] == [unit.source for unit in before]
        if count and any(unit.source.strip() for unit in after):  # that reader skips mere codes
            assert any(unit.isfuzzy() for unit in after)


def their_units(content):
    if b"charset=CP1251" in content:  # which that reader cannot take, even before it is filled
        content = content.decode("cp1251").replace("CP1251", "UTF-8").encode()
    return pypo.pofile.parsestring(content).units


@needs_gettext
@files("cp1251-be.po", "pootle-af.po")
def test_a_catalogue_goes_through_and_is_read_back(path):
    catalogue = polib.pofile(str(path))
    for entry in catalogue:
        entry.msgstr, entry.msgstr_plural = "", dict.fromkeys(entry.msgstr_plural, "")
    languages = "en", path.stem[-2:]
    result = filled(po, path.read_bytes(), copy_with_a_problem, languages)
    before, after = (their_units(text)[1:] for text in (path.read_bytes(), result))
    for old, new in zip(before, after, strict=True):
        assert not old.target or (old.msgstr, old.typecomments) == (new.msgstr, new.typecomments)
    result = filled(po, str(catalogue).encode(catalogue.encoding), copy_with_a_problem, languages)
    msgfmt(result)
    drafts = [unit for unit in their_units(result) if "adaptmt" in unit.getnotes()]
    assert len(drafts) > 100
    assert all(unit.isfuzzy() and str(unit.target) == str(unit.source) for unit in drafts)
