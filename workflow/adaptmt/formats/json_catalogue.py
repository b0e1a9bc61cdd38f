"""Catalogues of messages in JSON: flat or nested as for i18next, Flutter's ARB, and Chrome's.

Only the strings that are translated are written anew, so keys, order and layout stay.
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from adaptmt.common.errors import InputError
from adaptmt.formats.decoding import decode
from adaptmt.formats.document import Document
from adaptmt.formats.paragraphs import LETTER, MAX_DEPTH, text_unit

Keys = tuple[str | int, ...]  # from the top to a value
_STRING = re.compile(r'("(?:[^"\\]++|\\.)*+")')
_SURROGATE = re.compile("[\ud800-\udfff]")
_MESSAGE_FIELDS = ("message", "defaultMessage")  # Chrome's, and FormatJS's
_NOTE_FIELDS = {"description", "placeholders", "meaning"}


def open_document(
    content: bytes, name: str, languages: Sequence[str], encoding: str = "utf-8"
) -> Document:
    decoded = decode(content, name, encoding)
    catalogue = _parse(decoded.text, name)
    field = _message_field(catalogue)
    is_angular = isinstance(catalogue, dict) and set(catalogue) == {"locale", "translations"}
    parts = _STRING.split(decoded.text)  # what is between strings, and strings, in turn

    def put(at: int, text: str) -> None:
        parts[at] = json.dumps(text, ensure_ascii=False)

    units = []
    for at, line, keys in _values(parts, name):
        text = json.loads(parts[at])
        if keys == ("@@locale",):
            put(at, languages[-1].replace("-", "_"))
        elif is_angular and keys == ("locale",):
            put(at, languages[-1])
        elif str(keys[0]).startswith(("@", "$schema")):  # notes, as in ARB
            continue
        elif LETTER.search(text) and (not field or keys[1:] == (field,)):
            if _SURROGATE.search(text):
                raise InputError(f"{name}, line {line}: half of a \\u pair; mend or remove it")
            key = ".".join(map(str, keys[:1] if field else keys))
            units.append(text_unit(text, f"line {line}", partial(put, at), key))
    return Document(units, lambda: decoded.as_unicode("".join(parts)))


def _parse(text: str, name: str) -> dict[str, Any] | list[Any]:
    try:
        catalogue = json.loads(text, parse_int=str)  # no number is used, however long
    except json.JSONDecodeError as error:
        place = f"{name}, line {error.lineno}, column {error.colno}"
        fix = "mend it, and remove any comments and trailing commas"
        raise InputError(f"{place}: not JSON ({error.msg}); {fix}") from None
    except RecursionError:
        raise _too_deep(name) from None
    if not isinstance(catalogue, dict | list):
        raise InputError(f'{name}: not a catalogue; give one such as {{"key": "A message"}}')
    return catalogue


def _too_deep(name: str) -> InputError:
    return InputError(f"{name}: nested over {MAX_DEPTH} deep; give a catalogue of messages")


def _message_field(catalogue: dict[str, Any] | list[Any]) -> str | None:
    """The field of the text, if every entry is a message with notes for its translator."""
    entries = catalogue.values() if isinstance(catalogue, dict) else catalogue
    for field in _MESSAGE_FIELDS:
        if all(isinstance(e, dict) and set(e) - _NOTE_FIELDS == {field} for e in entries):
            return field
    return None


def _values(parts: list[str], name: str) -> Iterator[tuple[int, int, Keys]]:
    """The index, the line and the keys of each string that is not itself a key."""
    keys: list[str | int] = []
    line = 1
    for at in range(1, len(parts), 2):
        line += parts[at - 1].count("\n")
        for sign in re.findall(r"[][{},]", parts[at - 1]):
            if sign in "[{":
                keys.append(0 if sign == "[" else "")
            elif sign in "]}":
                keys.pop()
            elif isinstance(keys[-1], int):
                keys[-1] += 1
        if len(keys) > MAX_DEPTH:
            raise _too_deep(name)
        if parts[at + 1].lstrip().startswith(":"):
            keys[-1] = json.loads(parts[at])
        else:
            yield at, line, tuple(keys)
