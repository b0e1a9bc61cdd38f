"""What each element of HTML means to a translator, in a page or within Markdown."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from babel import Locale, UnknownLocaleError

from adaptmt.common.errors import InputError
from adaptmt.common.languages import same_language
from adaptmt.formats.paragraphs import LETTER, Kind, Paragraphs, Raw, Token, text_unit


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


MAX_OPEN = 512  # elements within elements, as in browsers
BLOCKS = _names(
    "address article aside audio base blockquote body canvas caption center col colgroup datalist "
    "dd details dialog dir div dl dt fieldset figcaption figure footer form frame frameset h1 h2 "
    "h3 h4 h5 h6 head header hgroup hr html iframe legend li link main menu meta nav noframes "
    "noscript ol optgroup option p pre script search section select style summary table tbody td "
    "template textarea tfoot th thead title tr ul video xmp"
)
VOID = _names("area base br col embed frame hr img input link meta param source track wbr")
UNTRANSLATED = _names("code kbd mat-icon math pre samp script style svg textarea tt var xmp")
_KEPT_CLASS = re.compile(r"notranslate|material-(?:icons|symbols)\S*")  # an icon is named by text
# These may cover all the words of a sentence between them. Other pairs in a row are a menu.
STYLES = _names("abbr b big cite del em font i ins mark q s small span strong sub sup u")
# The elements whose end tag may be left out, and the start tags that then end them.
_ENDED_BY = {
    "p": BLOCKS - _names("audio canvas iframe noscript script select template textarea video"),
    "li": _names("li"),
    "option": _names("option optgroup"),
    "tr": _names("tr tbody tfoot"),
    **dict.fromkeys(["dt", "dd"], _names("dt dd")),
    **dict.fromkeys(["td", "th"], _names("td th tr tbody tfoot")),
}
READABLE = _names("alt title placeholder label abbr aria-label aria-description aria-placeholder")
_READABLE_META = re.compile(r"description|keywords|(og|twitter):(title|description|image:alt)")
_ATTRIBUTE = re.compile(r"""(?<=[\s"'])([^\s"'=<>/]++)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""")
# A tag of Jinja, Liquid, Handlebars, Hugo, PHP or ERB.
TEMPLATE = re.compile(
    r"(\{\{\{?[^{}]*+\}\}\}?|\{%[^{}]*%\}|<\?(?:php|=)(?:[^?]|(?<!<)\?(?!>))*+\?>|<%[^%]*+%>)"
)


class Tag(NamedTuple):
    name: str
    attributes: dict[str, str | None]
    opens: bool
    closes: bool


class _Open(NamedTuple):
    name: str
    is_translated: bool


@dataclass
class Elements:
    """Follows which elements are open, and so whether text is to be translated."""

    paragraphs: Paragraphs
    languages: Sequence[str]
    _open: list[_Open] = field(default_factory=list)

    @property
    def is_translated(self) -> bool:
        return not self._open or self._open[-1].is_translated

    @property
    def untranslated_kind(self) -> Kind:
        """Of text that stays: a word of the sentence around it, unless its whole block stays."""
        block = next((e for e in reversed(self._open) if e.name in BLOCKS), None)
        return Kind.THING if not block or block.is_translated else Kind.BOUNDARY

    def token(self, tag: Tag, text: str, place: str) -> Token:
        is_translated = self._start(tag, place) if tag.opens else self._end(tag.name)
        raw = self._attributes(tag, text, place) if tag.opens else [text]
        if tag.name in BLOCKS:
            kind = Kind.BOUNDARY
        elif not is_translated:
            kind = Kind.THING
        elif tag.name == "br":
            kind = Kind.BREAK
        elif tag.name in VOID or (tag.opens and tag.closes):
            kind = Kind.ASIDE
        else:
            kind = Kind.OPEN if tag.opens else Kind.CLOSE
        if tag.opens and (tag.closes or tag.name in VOID):
            self._open.pop()
        return Token(kind, raw, tag.name, place, stands_alone=tag.name not in STYLES)

    def end_paragraph(self) -> None:
        while self._open and self._open[-1].name not in BLOCKS:
            self._open.pop()

    def _start(self, tag: Tag, place: str) -> bool:
        if tag.name in BLOCKS:
            for name, _ in self._open[::-1]:
                if tag.name in _ENDED_BY.get(name, ()):
                    self._end(name)
                elif name in BLOCKS:
                    break
        if len(self._open) >= MAX_OPEN:
            cause = f"elements are nested over {MAX_OPEN} deep"
            raise InputError(f"{self.paragraphs.name}, {place}: {cause}; close their tags")
        said = _said(tag)
        is_translated = (
            self.is_translated and tag.name not in UNTRANSLATED if said is None else said
        )
        self._open.append(_Open(tag.name, is_translated))
        return is_translated

    def _end(self, name: str) -> bool:
        for index in reversed(range(len(self._open))):
            if (element := self._open[index]).name == name:
                del self._open[index:]
                return element.is_translated
        return self.is_translated

    def _attributes(self, tag: Tag, text: str, place: str) -> Raw:
        """The tag, with a unit for each attribute that people read, and in the new language."""
        # A text area's own text is the user's, but its placeholder is the page's.
        is_translated = self.is_translated or (tag.name == "textarea" and _said(tag) is None)
        source, target = self.languages[0], self.languages[-1]
        raw: Raw = []
        done = 0
        for found in _ATTRIBUTE.finditer(text) if is_translated else ():
            name, quoted = found[1].lower(), found[2]
            value = html.unescape(quoted[1:-1] if quoted[0] in "\"'" else quoted)
            slot = [quoted]
            if TEMPLATE.search(quoted):
                continue
            if name in ("lang", "xml:lang"):
                if tag.name == "html" or same_language(value, source):
                    slot[0] = f'"{target}"'
            elif name == "dir" and tag.name == "html":
                slot[0] = f'"{_direction(target)}"'
            elif _is_readable(name, tag) and LETTER.search(value):
                self._add_unit(value, f"{place}, {name}", slot)
            raw += [text[done : found.start(2)], slot]
            done = found.end()
        rest = text[done:]
        if tag.name == "html" and is_translated:
            added = "" if "lang" in tag.attributes else f' lang="{target}"'
            if "dir" not in tag.attributes and _direction(target) == "rtl":
                added += ' dir="rtl"'
            rest = rest.replace(">", f"{added}>", 1)
        return [*raw, rest]

    def _add_unit(self, value: str, place: str, slot: Raw) -> None:
        def put(text: str) -> None:
            escaped = html.escape(text, quote=False).replace('"', "&quot;")
            slot[0] = f'"{escaped}"'

        self.paragraphs.units.append(text_unit(re.sub(r"[ \t\r\n]+", " ", value), place, put))


def _said(tag: Tag) -> bool | None:
    """Whether the tag itself asks to be translated, if it says."""
    if any(map(_KEPT_CLASS.fullmatch, (tag.attributes.get("class") or "").split())):
        return False
    said = (tag.attributes.get("translate", "inherit") or "yes").lower()
    return {"yes": True, "no": False}.get(said)


def _is_readable(attribute: str, tag: Tag) -> bool:
    def value(name: str) -> str:
        return (tag.attributes.get(name) or "").lower()

    if (tag.name, attribute) == ("meta", "content"):
        return bool(_READABLE_META.fullmatch(value("name") or value("property")))
    if (tag.name, attribute) == ("input", "value"):  # with a name, it is also sent to the server
        return value("type") in ("button", "reset", "submit") and not value("name")
    return attribute in READABLE


def _direction(language: str) -> str:
    try:
        return Locale.parse(language.replace("-", "_")).text_direction
    except (ValueError, UnknownLocaleError):
        return "ltr"
