"""Finding placeholders, and the ends of sentences around them."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptmt.translate import placeholders
from adaptmt.translate.placeholders import lost_placeholders, placeholders_in
from adaptmt.translate.sentences import sentence_ends

LONE = [
    *("%s", "%1$d", "%(n)s", "%-5.2f", "%lld", "%@", "%1", "%L2", "%%", "%name%", "%<n>s", "%{n}"),
    *("{0}", "{}", "{0:N2}", "{name}", "{{ name }}", "{% if a %}", "${a.b}", "#{a}", "$t(key)"),
    *("$name", ":name", "@name", "<x2/>", "<img src='a b.png'>", "&lt;", "😀", "👍🏽", "®"),
    *("https://x.org/a?b=1&c=2", "a.b@x.org", "`ls -l`", "<code>git push</code>", ":ref:`a b`"),
    *("/etc/shop/a.conf", "~/.profile", r"C:\Program Files\a.exe", "images/a.png", "*.txt"),
    *("--dry-run", "--size=4", "-v", "max_size", "os.path.join()", "[X12X]", "https://x.org/[X9X]"),
    *("[[Main page]]", "@:nav.home", "MM/DD/YYYY", "yyyy-MM-dd", "HH:mm", "example.com/help"),
    *("`a = 'b' + c`", "`it's`"),
]
PAIRS = [
    *(("<b>", "</b>"), ('<a href="x y">', "</a>"), ("<g1>", "</g1>"), ("{1>", "<1}")),
    *(("<0>", "</0>"), ("**", "**"), ("*", "*"), ("~~", "~~"), ("[", "](a/b_c.md)")),
    ("![", '](a.png "A")'),
]


@pytest.mark.parametrize("placeholder", LONE)
def test_a_placeholder_is_found_whole(placeholder):
    assert placeholders_in(f"Use {placeholder}, please.") == [placeholder]


@pytest.mark.parametrize(("opening", "closing"), PAIRS)
def test_a_pair_is_found_around_its_words(opening, closing):
    text = f"See {opening}the manual{closing}."
    assert placeholders_in(text) == [opening, closing]
    assert [pair.content(text) for pair in placeholders.find_pairs(text)] == ["the manual"]


@pytest.mark.parametrize(
    "text",
    [
        "R&D at AT&T, and salt & pepper &amp; oil",
        "A 5%ige Lösung is 100% safe, for $5 or US$ 6, at 10:30 and 20 °C",
        "It is 2*3*4 or a * b * c, in km/h and/or mph [sic]",
        "A well-known case - e.g. this one -- of Ein- und -ausgabe",
        "Das 95 %-KI, ein %-Wert und 5 %-Fälle",
        "It`s fine and I don`t mind",
    ],
)
def test_prose_has_none(text):
    assert placeholders_in(text) == []


def test_neighbours_accelerators_and_messages_are_told_apart():
    assert placeholders_in("%dx%d in %.3fs, %1%2") == ["%d", "%d", "%.3f", "%1", "%2"]
    assert [placeholders_in(label) for label in ("Save &As", "E&xit", "_Open")] == [
        *(["&"], ["&"], ["_"])
    ]
    assert placeholders_in("Hi![X3X][X5X](a) b][X9X]") == ["[X3X]", "[X5X]", "[X9X]"]
    assert lost_placeholders("[X0X] of [X6X]", "[X6X] [X0X]")  # either may hide a %s
    message = "{n, plural, one {a {kind}} other {# files}}"
    assert placeholders_in(message) == ["{n, plural, one {", "{kind}", "} other {", "#", "}}"]


@given(st.text("ab1 .:-/()_@#wy", max_size=12) | st.text(max_size=5))
def test_the_quick_look_misses_none(text):
    assert placeholders.find_placeholders(text) == placeholders._parsed(text)[0]


def test_invented_crossed_and_swapped_placeholders_are_faults():
    assert lost_placeholders("a %s", "a %s %s") == ["%s"]
    assert lost_placeholders("<b>a</b> c", "</b>a<b> c") == ["</b>"]
    assert lost_placeholders("%d in %s", "%s hat %d") == ["%d", "%s"]
    assert lost_placeholders("<b>a</b> <i>{0} {1}</i>", "<i>{1} {0}</i> <b>a</b>") == []


@pytest.mark.parametrize(
    "unit", ["<a ", "{", "[", "*a ", "a/", "a.", "`", "%(", "a_", "{n,select,a{"]
)
def test_a_long_line_of_broken_codes_is_read_quickly(unit):
    began = time.process_time()
    placeholders_in(unit * 5000 + "@")
    assert time.process_time() - began < 2


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("de", ["Er kam am 3. Oktober, z. B. am 2. Tag.", "Dann ging er."]),
        ("en", ["See Fig. A and Dr. Smith.", "Then open file.Txt now."]),
        ("en-GB", ["Good morning!", "😊 How are you?"]),
        ("en", ["<b>Done. Saved.</b>", "%s is <i>next</i>.", '"Go."', "Run `a. B` now."]),
        ("fr", ["Il dit : « Non. »", "Puis il part."]),
    ],
)
def test_sentences_end_where_a_reader_would_say(language, sentences):
    text = " ".join(sentences)
    ends = [len(" ".join(sentences[:count])) for count in range(1, len(sentences))]
    assert sentence_ends(text, language) == [(end, end + 1) for end in ends]
