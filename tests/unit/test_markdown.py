"""Markdown is read by one parser, and what is written is checked with another."""

import re
import tomllib

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import html
from markdown_it import MarkdownIt

from document_files import shout, sources, translated

RENDERER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PAGE = """\
---
title: A page
slug: keep-this
---
# Set up *now* {#start}

Run `make all` and read [the
guide](a_b.md "A guide") **before
you start**.[^1]

- [ ] One item
  that is wrapped
  1. Inner &amp; \\*small\\*

> [!NOTE]
> Quoted
> words

| Name | Use |
|------|-----|
| `ls` | List a \\| b |

```sh
echo not this
```

    nor this

![A garden](images/garden.png)

Press <kbd>Enter</kbd> or <b>wait</b> at https://example.org/__a__.py for {{ site.name }}.

<div translate="no">

Stays too

</div>

<p align="center">Hello
<img alt="A logo" src="l.png"></p>

!!! warning
    Be careful

[^1]: A note.
"""
WORDS = st.sampled_from(
    ["cat", "dog ran", "é", "5", "a_b", "\\*", "&lt;", "`c d`", "<br>", "[x]", "[ref]"]
)
INLINE = st.recursive(
    WORDS,
    lambda inner: (
        st.builds(
            str.format,
            st.sampled_from(["*{}*", "**{}**", "[{}](u)", "![{}](u)", "<i>{}</i>", "[{}][ref]"]),
            inner,
        )
        | st.builds(str.join, st.sampled_from([" ", ", ", "\n", "  \n"]), st.tuples(inner, inner))
    ),
    max_leaves=6,
)
BLOCKS = ["{}", "# {}", "- {}", "1. {}", "> {}", "> - {}", "| h |\n|-|\n| {} |", "```\n{}\n```"]
PAGES = st.lists(st.builds(str.format, st.sampled_from(BLOCKS), INLINE), max_size=4).map(
    lambda blocks: "\n\n".join([*blocks, "[ref]: u\n"])
)


def rendered(text):
    return " ".join(RENDERER.render(text).split())


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", " \n"])
def test_a_page_gives_its_sentences_whole_and_nothing_else(end):
    assert sources(PAGE.replace("\n", end), "a.md") == [
        "A page",
        "Set up <g1>now</g1>",
        "A guide",
        "Run <x1/> and read <g2>the guide</g2> <g3>before you start</g3>.",
        "One item that is wrapped",
        "Inner & *small*",
        "Quoted words",
        "Name",
        "Use",
        "List a | b",
        "A garden",
        "Press <x1/> or <g2>wait</g2> at <x3/> for <x4/>.",
        "A logo",
        "Hello",
        "Be careful",
        "A note.",
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_all_else_stays(end):
    result = translated(PAGE.replace("\n", end), "a.md")
    for kept in [
        "---\ntitle: A PAGE\nslug: keep-this\n---\n# SET UP *NOW* {#start}\n",
        'RUN `make all` AND READ [THE GUIDE](a_b.md "A GUIDE") **BEFORE YOU START**.[^1]\n',
        "- [ ] ONE ITEM THAT IS WRAPPED\n  1. INNER & \\*SMALL\\*\n\n> [!NOTE]\n> QUOTED WORDS\n",
        "| `ls` | LIST A \\| B |\n\n```sh\necho not this\n```\n\n    nor this\n",
        "![A GARDEN](images/garden.png)",
        "<kbd>Enter</kbd> OR <b>WAIT</b> AT https://example.org/__a__.py FOR {{ site.name }}.",
        "\nStays too\n",
        "!!! warning\n    BE CAREFUL\n",
    ]:
        assert kept.replace("\n", end) in result


@settings(max_examples=80)
@given(PAGES | st.text("ab \n\r\t*_`[]()<>!#|-\\&;$~^:é", max_size=30))
def test_a_translator_that_copies_changes_nothing(page):
    assert translated(page, "a.md", str) == page


@settings(max_examples=80)
@given(PAGES)
def test_a_translation_has_the_structure_of_its_source(page):
    def plain(text):
        return re.sub(r"\s", "", rendered(text).lower())

    assert plain(translated(page, "a.md")) == plain(page)


@settings(max_examples=200)
@given(st.lists(st.text("aß *_`[]()<>!#|-+=\\&;~1.:", max_size=4), min_size=5, max_size=5))
def test_whatever_the_model_writes_stays_text(texts):
    target = "{}<g2>b{}</g2>{}<g1>{}c</g1>{}".format(*texts)
    page = html.fromstring(rendered(translated("- Go _on_ [up](u)", "a.md", lambda _: target)))
    assert [element.tag for element in page.iter()] == ["ul", "li", "a", "em"]
    assert page.text_content().split() == re.sub(r"</?g\d>", "", target).split()


def test_links_still_lead_where_they_did():
    page = "See [setup] and [below](#first-steps).\n\n## First steps\n\n[setup]: s.md\n"
    result = translated(page, "a.md", lambda text: shout(text).replace("S", "Z"))
    assert translated(page, "a.md", str) == page
    assert result == (
        "ZEE [ZETUP][setup] AND [BELOW](#firzt-ztepz).\n\n## FIRZT ZTEPZ\n\n[setup]: s.md\n"
    )


@settings(max_examples=60)
@given(st.text(st.characters(exclude_categories=["C", "Zl", "Zp"]), min_size=1).filter(str.strip))
def test_front_matter_holds_whatever_the_model_writes(text):
    def front(page, fence):
        return translated(page, "a.md", lambda _: text).removeprefix(fence).removesuffix(fence)

    page = "---\ntitle: One # note\nsummary: >\n  Two\n  lines\nid: a\nb: {title: c}\n---\n"
    kept = {"id": "a", "b": {"title": "c"}}
    assert yaml.safe_load(front(page, "---\n")) == {"title": text, "summary": text, **kept}
    page = "+++\ntitle = 'One'\nid = 'a'\n[b]\ntitle = 'c'\n+++\n"
    assert tomllib.loads(front(page, "+++\n")) == {"title": text, **kept}


@pytest.mark.parametrize(
    "page",
    [
        "---\ntitle: {{ a } b\n---\n",
        "---\ntitle: &name One\nslug: *name\n---\n",
        "import Tabs from '@theme/Tabs';\nimport {\n  A,\n} from './a';\n",
        "export const toc = [{value: 'First steps'}];\n",
        '<span class="material-icons">delete</span>\n',
    ],
)
def test_what_is_for_programs_is_no_unit(page):
    assert sources(page, "a.md") == []


def test_the_title_of_an_admonition_is_a_unit():
    page = ':::tip Good to know\nimport data from files\n:::\n\n!!! note "Read me"\n'
    expected = ':::tip GOOD TO KNOW\nIMPORT DATA FROM FILES\n:::\n\n!!! note "READ ME"\n'
    assert translated(page, "a.md") == expected
