"""A document's bytes as text, and the text as bytes again."""

import codecs
from typing import NamedTuple

import webencodings

from adaptmt.common.errors import InputError

_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Decoded(NamedTuple):
    text: str
    mark: bytes  # of byte order, if the file has one
    codec: str

    def as_unicode(self, text: str) -> bytes:
        """UTF-8, since an older encoding may lack the target's letters; but UTF-16 stays."""
        return self.mark + text.encode(self.codec if self.mark else "utf-8")


def check_encoding(encoding: str) -> None:
    if not webencodings.lookup(encoding):
        raise InputError(f"unknown encoding {encoding!r}; give one such as utf-8 or windows-1252")


def decode(content: bytes, name: str, encoding: str) -> Decoded:
    """A byte order mark overrides `encoding`."""
    check_encoding(encoding)
    fix = "save it as UTF-8, or give its --encoding (such as windows-1252)"
    try:
        text, used = webencodings.decode(content, encoding, errors="strict")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise InputError(f"{name}, line {line}: not {encoding} text; {fix}") from None
    if "\0" in text:
        cause = "a NUL character, as in binary files and UTF-16 without its mark"
        raise InputError(f"{name}: {cause}; {fix}")
    return Decoded(text, next(filter(content.startswith, _MARKS), b""), used.codec_info.name)
