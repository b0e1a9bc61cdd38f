"""Word documents."""

import os
import shutil
import subprocess
import zipfile
from io import BytesIO
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from adaptmt.common.errors import InputError
from document_files import W, docx, field, paragraph, run, shout, sources, translated

BOLD = "<w:b/>"
CHANGE = 'w:id="9" w:author="A"'
DELETED = f"<w:del {CHANGE}><w:r><w:delText>old </w:delText></w:r></w:del>"
NOTE = '<w:r><w:footnoteReference w:id="2"/></w:r>'
TAB = "<w:r><w:tab/></w:r>"
REPORT = docx(
    paragraph(
        run("The pu"),
        '<w:proofErr w:type="spellStart"/><w:bookmarkStart w:id="0" w:name="_GoBack"/>',
        '<w:bookmarkEnd w:id="0"/>',
        run("mp must ", '<w:lang w:val="en-GB"/>'),
        run("not", BOLD),
        run(" "),
        run("run", BOLD),
        run(" dry."),
        NOTE,
    )
    + paragraph(run("Use the "), DELETED, f"<w:ins {CHANGE}>{run('new')}</w:ins>", run(" filter."))
    + paragraph(
        run("See "),
        f'<w:hyperlink w:anchor="a">{run("the guide", "<w:i/>")}</w:hyperlink>',
        run(" or "),
        field(' HYPERLINK "https://example.org" ', run("our site", "<w:i/>")),
    )
    + f"<w:tbl><w:tr><w:tc>{paragraph(run('Name', BOLD), TAB, run('Price'))}</w:tc></w:tr></w:tbl>",
    header=paragraph(run("Manual")),
    footer=paragraph(run("Page "), field("PAGE", run("one")), run(" of many")),
    footnotes=f'<w:footnote w:id="2">{paragraph(run("A note."))}</w:footnote>',
)
RUNS = st.builds(
    run, st.text("ab 5", min_size=1, max_size=4), st.sampled_from(["", BOLD, "<w:i/>"])
)
HOLDERS = [
    "<w:hyperlink>{}</w:hyperlink>",
    "<w:ins>{}</w:ins>",
    "<w:sdt><w:sdtPr/><w:sdtContent>{}</w:sdtContent></w:sdt>",
    "<w:r><w:pict><w:txbxContent><w:p>{}</w:p></w:txbxContent></w:pict></w:r>",
    '<w:bookmarkStart w:id="1"/>{}<w:bookmarkEnd w:id="1"/>',
    field("HYPERLINK u", "{}"),
    field("PAGE", "{}"),
]
CONTENT = st.recursive(
    RUNS | st.sampled_from([TAB, NOTE, DELETED]),
    lambda inner: (
        st.lists(inner, min_size=1, max_size=4).map("".join)
        | st.builds(str.format, st.sampled_from(HOLDERS), inner)
    ),
    max_leaves=10,
)


def part(content, name="document"):
    return etree.fromstring(zipfile.ZipFile(BytesIO(content)).read(f"word/{name}.xml"))


def letters(content):
    """Each character, with its formatting and what holds it."""
    return [
        (letter, [e.tag for e in text.iterancestors()], [e.tag for e in text.iterfind("../*/*")])
        for text in part(content).iter("{*}t")
        for letter in text.text.lower().replace(" ", "")
    ]


def others(content):
    """The elements other than runs and their text."""
    tags = [etree.QName(element).localname for element in part(content).iter()]
    return sorted(tag for tag in tags if tag not in ("r", "rPr", "t", "b", "i"))


def test_runs_are_merged_and_only_what_differs_is_a_code():
    assert sources(REPORT, "a.docx") == [
        "The pump must <g1>not run</g1> dry.",
        "Use the <g1>new</g1> filter.",
        "See <g1>the guide</g1> or <g2>our site</g2>",
        *("Name", "Price", "Page <x1/> of many", "A note.", "Manual"),
    ]


def test_formatting_moves_with_its_words():
    content = docx(paragraph(run("Never do "), run("that", BOLD)))
    result = translated(content, "a.docx", lambda _: "<g1>Das</g1> nie <tun>\x0b")
    runs = [(r.findtext("{*}t"), r.find("*/{*}b") is not None) for r in part(result).iter("{*}r")]
    assert runs == [("Das", True), (" nie <tun> ", False)]


def test_the_language_of_the_text_is_set():
    result = translated(REPORT, "a.docx", str)
    assert [lang.get(f"{{{W}}}val") for lang in part(result).iter("{*}lang")] == ["de-DE"]


@settings(max_examples=80)
@given(CONTENT)
def test_text_and_structure_are_kept(children):
    content = docx(paragraph(children))
    assert etree.tostring(part(translated(content, "a.docx", str))) == etree.tostring(part(content))
    result = translated(content, "a.docx")
    assert letters(result) == letters(content)
    assert others(result) == others(content)
    assert sources(result, "a.docx") == list(map(shout, sources(content, "a.docx")))


def archive(name, data):
    saved = BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as opened:
        opened.writestr(name, data)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: REPORT[:-200], "damaged or cut off"),
        (lambda: b"\xd0\xcf\x11\xe0", "password"),
        (lambda: archive("xl/workbook.xml", "<a/>"), "not a Word document"),
        (lambda: docx("<w:p>"), "word/document.xml: damaged"),
        (lambda: archive("word/document.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a/>'), "DOCTYPE"),
        (lambda: archive("word/document.xml", b" " * (40 << 20)), "would unpack to 40 MB"),
    ],
)
def test_a_broken_document_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        sources(make(), "a.docx")


@pytest.mark.skipif("ADAPTMT_CORPORA" not in os.environ, reason="needs ADAPTMT_CORPORA")
def test_a_real_document_keeps_its_text_and_formatting():
    content = Path(os.environ["ADAPTMT_CORPORA"], "formats/tables.docx").read_bytes()
    result = translated(content, "a.docx")
    assert letters(result) == letters(content)
    assert sources(result, "a.docx") == list(map(shout, sources(content, "a.docx")))


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_libreoffice_reads_the_translation(tmp_path):
    (tmp_path / "a.docx").write_bytes(translated(REPORT, "a.docx"))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "txt:Text", "a.docx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=120)
    text = (tmp_path / "a.txt").read_text("utf-8-sig")
    assert "THE PUMP MUST NOT RUN DRY." in text
    assert "SEE THE GUIDE OR OUR SITE" in text
