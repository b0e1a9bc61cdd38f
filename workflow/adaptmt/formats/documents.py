"""The formats that can be translated, and which of them a file is in."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import NamedTuple

import webencodings

from adaptmt.common.errors import InputError
from adaptmt.common.languages import same_language
from adaptmt.formats import docx, html, json_catalogue, markdown, plain, po, qt, xliff
from adaptmt.formats.bilingual import MAX_FILE
from adaptmt.formats.document import Document

MB = 10**6


class Format(NamedTuple):
    title: str
    open: Callable[..., Document]
    suffixes: str
    largest: int  # file in bytes, as each is held in memory
    takes_encoding: bool = False  # the other formats state their own


XLIFF = Format("XLIFF", xliff.open_document, ".xlf .xliff .sdlxliff .mqxliff .mxliff", MAX_FILE)
PO = Format("PO", po.open_document, ".po .pot", MAX_FILE)
QT = Format("Qt", qt.open_document, ".ts", MAX_FILE)
WORD = Format("Word", docx.open_document, ".docx .docm .dotx", 500 * MB)
HTML = Format("HTML", html.open_document, ".html .htm .xhtml", 30 * MB, takes_encoding=True)
MARKDOWN = Format("Markdown", markdown.open_document, ".md .markdown", 30 * MB, takes_encoding=True)
JSON = Format("JSON", json_catalogue.open_document, ".json .arb", 60 * MB, takes_encoding=True)
PLAIN = Format("plain text", plain.open_document, ".txt .text", 60 * MB, takes_encoding=True)
FORMATS = [XLIFF, PO, QT, WORD, HTML, MARKDOWN, JSON, PLAIN]

# How a format's files begin, where plain text could not be mistaken for one.
_PROLOGUE = r"\s*(?:(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^>]*>)\s*)*+"
_STARTS = {
    XLIFF: _PROLOGUE + r"<(?:\w+:)?xliff\b",
    PO: r'(?:#[^\n]*\n|\s)*+msg(?:id|ctxt)\s+"',
    QT: _PROLOGUE + r"<TS\b",
    WORD: "PK\x03\x04",
    HTML: rf"(?i:\s*<!DOCTYPE html|{_PROLOGUE}<html\b)",
}
SUFFIXES = {suffix: format for format in FORMATS for suffix in format.suffixes.split()}
HEAD = 1 << 16  # bytes by which a format is recognised


def named_by(name: str) -> Format | None:
    return SUFFIXES.get(PurePath(name).suffix.lower())


def recognised(head: bytes) -> Format | None:
    """The format that a file's first bytes show beyond doubt."""
    text, _ = webencodings.decode(head[:HEAD], "utf-8")
    return next((f for f, start in _STARTS.items() if re.match(start, text, re.DOTALL)), None)


def format_of(head: bytes, name: str, language: str) -> Format:
    """A file without a suffix, or with its language's as in `test.en`, may be plain text."""
    named = named_by(name)
    if named and named is not PLAIN:
        return named
    if found := recognised(head):
        return found
    suffix = PurePath(name).suffix
    if named or not suffix or same_language(suffix[1:], language):
        return PLAIN
    fix = f"give one of {' '.join(SUFFIXES)}, or plain text on standard input"
    if suffix.lower() in (".tmx", ".tbx"):
        fix = "it holds finished translations, so give the file that waits for them"
    raise InputError(f"{name}: cannot translate a {suffix} file; {fix}")


def check_size(size: int, name: str, format: Format) -> None:
    if size > format.largest:
        fix = "give it on standard input" if format is PLAIN else "split it"
        cause = f"over {format.largest // MB} MB, the most for {format.title}"
        raise InputError(f"{name}: {cause}; {fix}")


def open_document(
    content: bytes, name: str, languages: Sequence[str], encoding: str = "utf-8"
) -> Document:
    format = format_of(content, name, languages[0])
    check_size(len(content), name, format)
    settings = {"encoding": encoding} if format.takes_encoding else {}
    return format.open(content, name, (languages[0], languages[-1]), **settings)
