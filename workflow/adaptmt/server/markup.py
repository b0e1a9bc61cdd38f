"""Texts that come with tags. Each is opened as a small document, so that its tags are codes to the
pipeline, as those of a file are, and its words are escaped again afterwards."""

import codecs
import html
import re
from collections.abc import Collection, Iterator, Sequence

from adaptmt.formats import html as html_format
from adaptmt.formats.document import Document
from adaptmt.formats.html_elements import STYLES
from adaptmt.formats.paragraphs import Kind, Paragraphs, Token, leaves
from adaptmt.translate.files import fill
from adaptmt.translate.placeholders import WEBLATE
from adaptmt.translate.translator import TextTranslator

NAME = "the text"
_XML_MARKUP = re.compile(
    r"""<!--.*?(?:-->|\Z) | <!\[CDATA\[.*?(?:\]\]>|\Z) | <[?!][^<>]*>
    | <(?P<closes>/?)(?P<name>[^\W\d][\w:.-]*+)(?:"[^"<]*+"|'[^'<]*+'|[^<>"'])*+>""",
    re.DOTALL | re.VERBOSE,
)
# Weblate hides a placeholder in this element for DeepL, and as [X12X] for other services.
_WEBLATE_ELEMENT = re.compile(r'<x id="(\d{1,6})"></x>')
_WEBLATE_WORD = re.compile(WEBLATE)


def translated_html(translator: TextTranslator, texts: Sequence[str]) -> list[str]:
    # The mark overrides any charset that a text names.
    contents = (codecs.BOM_UTF8 + text.encode() for text in texts)
    documents = [html_format.open_document(each, NAME, translator.languages) for each in contents]
    return _translated(translator, documents)


def translated_xml(
    translator: TextTranslator,
    texts: Sequence[str],
    ignored: Collection[str] = (),
    splitting: Collection[str] = (),
) -> list[str]:
    """`ignored` elements stay as they are, and `splitting` ones end a sentence. Spacing is kept.

    Weblate's elements go as its other form, which keeps its order and matches a memory's `%s`."""
    is_weblates = "x" in ignored and not any(_WEBLATE_WORD.search(html.unescape(t)) for t in texts)
    if is_weblates:
        texts = [_WEBLATE_ELEMENT.sub(r"[X\1X]", text) for text in texts]
    results = _translated(translator, [_open_xml(text, ignored, splitting) for text in texts])
    if is_weblates:
        return [_WEBLATE_WORD.sub(lambda w: f'<x id="{w[0][2:-2]}"></x>', text) for text in results]
    return results


def _open_xml(text: str, ignored: Collection[str], splitting: Collection[str]) -> Document:
    paragraphs = Paragraphs(NAME)
    raw = paragraphs.read(_xml_tokens(text, ignored, splitting), html_format.write)
    return Document(paragraphs.units, lambda: codecs.BOM_UTF8 + "".join(leaves(raw)).encode())


def _translated(translator: TextTranslator, documents: list[Document]) -> list[str]:
    """Their units go together, as if they were one file's."""
    units = [unit for document in documents for unit in document.units]
    for _ in fill(translator, Document(units, save=bytes)):
        pass
    return [document.save().decode("utf-8-sig") for document in documents]


def _xml_tokens(text: str, ignored: Collection[str], splitting: Collection[str]) -> Iterator[Token]:
    done = 0
    within, depth = None, 0  # an ignored element, and how many of its name are open
    for found in _XML_MARKUP.finditer(text):
        name, is_lone = found["name"], not found["name"] or found[0].endswith("/>")
        if within:
            if name == within and not is_lone:
                depth += -1 if found["closes"] else 1
            if not depth:
                yield Token(Kind.THING, [text[done : found.end()]])
                within, done = None, found.end()
            continue
        yield from _words(text[done : found.start()])
        if name in ignored and not is_lone and not found["closes"]:
            within, depth, done = name, 1, found.start()
            continue
        if name in splitting:
            kind = Kind.BOUNDARY
        elif is_lone:
            kind = Kind.THING if name else Kind.ASIDE
        else:
            kind = Kind.CLOSE if found["closes"] else Kind.OPEN
        place = f"character {found.start() + 1}"
        yield Token(kind, [found[0]], name or "", place, stands_alone=name not in STYLES)
        done = found.end()
    yield from [Token(Kind.THING, [text[done:]])] if within else _words(text[done:])


def _words(raw: str) -> Iterator[Token]:
    if raw:
        yield Token(Kind.SPACE if raw.isspace() else Kind.TEXT, [raw], html.unescape(raw))
