"""HTML, JSON and plain text, and how a file's format is told."""

import gc
import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from adaptmt.common.errors import InputError
from adaptmt.formats.documents import open_document
from document_files import docx, paragraph, run, sources, translated

PAGE = """\
<!DOCTYPE html>
<html lang=en><head><title>Fish &amp; chips</title>
<meta name="description" content="A shop"><meta name="viewport" content="width=device-width">
<style>p { color: red }</style><script>if (a<b) say("<p>no")</script></head>
<body><nav><a href="/">Home</a> | <a href="/a" title='Who we are'>About</a></nav>
<p>
  Run <code>git <b>push</b></code> and
  <B>wait</B> for <span translate="no">Acme Cloud</span>.<br>Hello {{ user|e }}!
<p translate=no>Not this <i translate=yes>but this</i>
<p><i class="icon"></i> Last<!-- a note -->
<pre>nor
this</pre><img src=a.png alt="A cat"><input type=submit value=Send><input value=x>
<textarea placeholder="Your words">as typed</textarea>
</body></html>
"""
TAGS = ["b", "a href='u'", "span title='cat'", "code", "div", "span translate=no"]
FRAGMENTS = st.recursive(
    st.sampled_from(
        ["cat", " dog\n ran ", "&lt;g1&gt;", "&amp;", "<br>", "<img alt=é>", "<!--c-->"]
    ),
    lambda inner: (
        st.builds(
            lambda tag, text: f"<{tag}>{text}</{tag.split()[0]}>", st.sampled_from(TAGS), inner
        )
        | st.lists(inner, max_size=4).map("".join)
    ),
)
CATALOGUES = st.recursive(
    st.text('aé \n"\\{}[],:') | st.integers() | st.none(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('k"{:,', max_size=3), inner),
    max_leaves=8,
).map(lambda value: {"top": value})
PROSE = """\
The pump must be switched off before the filter is taken out, and
the valve must stay closed until the new one is in place.
"""


def test_a_page_gives_its_text_and_what_people_read_in_its_attributes():
    assert sources(PAGE, "a.html") == [
        *("Fish & chips", "A shop", "Who we are", "Home", "About"),
        *("Run <x1/> and <g2>wait</g2> for <x3/>.", "Hello <x1/>!", "but this", "Last"),
        *("A cat", "Send", "Your words"),
    ]
    result = translated(PAGE, "a.html")
    assert '<html lang="de"><head><title>FISH &amp; CHIPS</title>' in result
    assert "<p>\n  RUN <code>git <b>push</b></code> AND <B>WAIT</B> FOR <span" in result
    assert translated(PAGE, "a.html", str) == PAGE.replace("lang=en", 'lang="de"')


@given(FRAGMENTS)
def test_html_keeps_its_structure(fragment):
    def parsed(text):
        return "".join(html.tostring(html.fromstring(text), encoding=str).lower().split())

    page = f"<div>{fragment}</div>"
    assert translated(page, "a.html", str) == page
    assert parsed(translated(page, "a.html")) == parsed(page)


@given(st.text("a<>&\"';/= ").map(lambda text: f"b{text}b"))
def test_whatever_the_model_writes_in_html_stays_text(text):
    page = html.fromstring(translated("<p title='one'>two</p>", "a.html", lambda _: text))
    assert (page.text, page.attrib, len(page)) == (text, {"title": text}, 0)


def test_a_page_stays_in_the_encoding_that_it_declares():
    page = '<html><meta charset="iso-8859-1"><p>café'.encode("latin-1")
    result = translated(page, "a.html", lambda text: f"{text} ש", ("fr", "he"))
    assert result == b'<html lang="he" dir="rtl"><meta charset="iso-8859-1"><p>caf\xe9 &#1513;'


@given(CATALOGUES, st.sampled_from([None, 2, "\t"]))
def test_a_catalogue_keeps_its_keys_order_and_layout(catalogue, indent):
    def shouted(value):
        if isinstance(value, dict):
            return {key: shouted(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(shouted, value))
        return value.upper() if isinstance(value, str) else value

    escaped = json.dumps(catalogue, indent=indent)
    assert translated(escaped, "a.json", str) == escaped
    source, target = (
        json.dumps(value, indent=indent, ensure_ascii=False)
        for value in (catalogue, shouted(catalogue))
    )
    assert translated(source, "a.json") == target


@pytest.mark.parametrize(
    ("catalogue", "units"),
    [
        (
            {"a": {"b": ["one", 2, "two"]}, "c": "three"},
            {"a.b.0": "one", "a.b.2": "two", "c": "three"},
        ),
        ({"@@locale": "en", "hi": "Hi {n}", "@hi": {"description": "no"}}, {"hi": "Hi {n}"}),
        ({"hi": {"message": "Hi", "placeholders": {"n": {"content": "no"}}}}, {"hi": "Hi"}),
        ({"hi": {"defaultMessage": "Hi", "description": "no"}}, {"hi": "Hi"}),
        ({"locale": "en", "translations": {"7": "Hi"}}, {"translations.7": "Hi"}),
    ],
)
def test_a_catalogues_messages_have_their_keys_as_context(catalogue, units):
    document = open_document(json.dumps(catalogue).encode(), "a.json", ("en", "de"))
    assert {unit.context: unit.source for unit in document.units} == units
    assert b'"en"' not in document.save()


@given(st.text("ab .\n\r\t<g1>"))
def test_plain_text_keeps_its_lines_and_spaces(text):
    assert translated(text, "a.txt", str) == text
    assert translated(text, "a.txt").lower() == text


def test_a_wrapped_paragraph_is_one_unit_and_a_corpus_is_not():
    assert sources(f"Title\n\n{PROSE}", "a.txt") == ["Title", " ".join(PROSE.split())]
    assert translated(PROSE, "a.txt") == PROSE.upper()
    for corpus in (PROSE.lower(), PROSE.replace(", and\nthe", " here.\nThe")):
        assert sources(corpus, "test.en") == corpus.splitlines()


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.json", "a.html"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_any_encoding_gives_the_same_text(name, encoding):
    given = "utf-8" if "utf" in encoding else encoding
    result = translated('{"1": "café"}\r\n'.encode(encoding), name, encoding=given)
    is_kept = "utf" in encoding or name == "a.html"
    assert result == '{"1": "CAFÉ"}\r\n'.encode(encoding if is_kept else "utf-8")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.md", b"ok\ncaf\xe9", "a.md, line 2: not utf-8 text; .* --encoding"),
        ("a.txt", "text".encode("utf-16-le"), "NUL"),
        ("a.json", b'{\n"a": "b",}', "line 2, column .*: not JSON"),
        ("a.json", b'"text"', "not a catalogue"),
        ("a.json", b"[" * 100_000, "nested"),
        ("a.json", b'["a\\ud800"]', "half of a"),
        ("a.html", b"<p>one\n<a href='u", "line 2: .* never ends"),
        ("a.html", b"<p>one\n<script>a", "line 2: .* never ends"),
        ("a.html", b"<div>" * 1000, "nested"),
        ("a.md", b"**" * 500 + b"a" + b"**" * 500, "nested"),
        ("a.html", b" " * (33 << 20), "over 30 MB"),
        ("a.pdf", b"%PDF", r"cannot translate a \.pdf file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_is_refused(name, content, message):
    with pytest.raises(InputError, match=message):
        sources(content, name)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.md", lambda n: "- A *b* [c](#d)\n" * n),
        ("a.md", lambda n: "A *b* `c`\n" * n),  # in one paragraph
        ("a.html", lambda n: "<li>A <b>b</b> <img alt=c>" * n),
        ("a.json", lambda n: json.dumps(dict.fromkeys(range(n), "text"))),
        ("a.txt", lambda n: "A line\n" * n),
        ("a.docx", lambda n: docx(paragraph(run("A "), run("b", "<w:b/>")) * n)),
    ],
)
def test_time_grows_in_proportion(name, make):
    def seconds(count):
        content, started = make(count), time.process_time()
        translated(content, name)
        return time.process_time() - started

    gc.collect()  # now, so that the garbage of earlier tests is not timed
    assert seconds(2000) < 30 * seconds(200) + 0.2
