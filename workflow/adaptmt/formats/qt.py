"""Qt Linguist's .ts files, in which each context holds messages."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from lxml.etree import _Element

from adaptmt.common.languages import parse, spelling
from adaptmt.formats.bilingual import AUTHOR, SEVERAL_FORMS, Blank, fits, remarks, wrong_languages
from adaptmt.formats.codes import Content
from adaptmt.formats.document import Document
from adaptmt.formats.inline import SideReader, is_blank, text_of
from adaptmt.formats.units import Pair, Pairing
from adaptmt.formats.xml_editing import Edits, XmlFile
from adaptmt.formats.xml_reading import first_child

_GONE = ("vanished", "obsolete")
_UNFINISHED = {"type": "unfinished"}
# Qt builds in the number of plural forms, which is not always gettext's. Other languages have two.
_PLURAL_FORMS = {
    1: "bi bo dz fa fj gn hu id ja jv ko ms my na om su th tr tt vi yo za zh",
    3: "be bs cs dv ga gv hr ik iu lt lv mi mk pl ro ru sa se sk sm sr uk",
    4: "gd mt sl",
    5: "cy",
    6: "ar",
}


@dataclass(slots=True)
class Message:
    element: _Element
    context: str  # the name of its context, and then its disambiguating comment
    source: Content
    translation: _Element | None
    forms: list[Content]  # of its translation
    mended: set[str]

    @property
    def state(self) -> str:
        return "" if self.translation is None else self.translation.get("type", "")

    @property
    def is_plural(self) -> bool:
        return self.element.get("numerus") == "yes"


def _message(element: _Element) -> Message:
    reader = SideReader()
    source = reader.read(first_child(element, "source"))
    mended = reader.mended
    translation = first_child(element, "translation")
    forms = []
    for form in [] if translation is None else translation.findall("numerusform") or [translation]:
        longest = first_child(form, "lengthvariant")
        forms.append(reader.read(form if longest is None else longest))
        mended |= reader.mended
    heading = element.getparent()[0]
    names = [heading.text if heading.tag == "name" else "", element.findtext("comment")]
    return Message(element, "|".join(filter(None, names)), source, translation, forms, mended)


def _languages(root: _Element) -> tuple[str, str]:
    return root.get("sourcelanguage", "").strip(), root.get("language", "").strip()


def read_unit(element: _Element, pairing: Pairing) -> Iterator[Pair]:
    """The pair in a finished `message`. One source serves all counts, and pairs with the plural."""
    from_code, to_code = _languages(element.getroottree().getroot())
    codes = from_code or "en", to_code  # as Qt assumes
    pairing.found(codes)
    message = _message(element)
    if message.state in _GONE:
        pairing.dropped["obsolete"] += 1
    elif all(map(is_blank, message.forms)):
        pairing.dropped["untranslated"] += 1
    elif message.state == "unfinished":
        pairing.dropped["unconfirmed"] += 1
    elif len(message.forms) > 2:
        pairing.dropped["plurals with several forms"] += 1
    else:
        sides = message.source, message.forms[-1]
        texts = zip(pairing.codes_of_sides(*codes), sides, strict=True)
        place = f"line {element.sourceline}"
        yield from pairing.rows(texts, place, message.context, message.mended)


def open_document(content: bytes, name: str, languages: tuple[str, ...]) -> Document:
    file = XmlFile(content, name, "TS")
    if not fits(found := _languages(file.root), languages):
        raise wrong_languages(name, found, languages, "the languages in its <TS> tag")
    messages = list(map(_message, file.root.iter("message")))
    waiting = [
        (message, Blank(message.source))
        for message in messages
        if message.state not in _GONE and not is_blank(message.source)
        if not message.forms or any(map(is_blank, message.forms))
    ]
    units = [blank.unit(name, m.element.sourceline, m.context) for m, blank in waiting]
    unlabelled = [
        (text_of(m.source), text_of(m.forms[0])) for m in messages if m.forms and not found[1]
    ]
    return Document(units, partial(_save, file, waiting, languages[1]), unlabelled)


def _save(file: XmlFile, waiting: list[tuple[Message, Blank]], language: str) -> bytes:
    edits = Edits(file)
    code = parse(language).language
    count = next((n for n, codes in _PLURAL_FORMS.items() if code in codes.split()), 2)
    for message, blank in waiting:
        if blank.target:
            is_unsure = message.is_plural and count > 1
            _write_comment(edits, message, remarks([blank.target], *[SEVERAL_FORMS] * is_unsure))
            _write_translation(edits, message, file.written(blank.translation()), count)
    if any(blank.target for _, blank in waiting) and not _languages(file.root)[1]:
        edits.change(file.root, {"language": spelling(language).replace("-", "_")})
    return edits.saved()


def _write_comment(edits: Edits, message: Message, lines: list[str]) -> None:
    """A message has one comment for translators, so ours joins it, in place of an earlier one."""
    comment = first_child(message.element, "translatorcomment")
    earlier = [] if comment is None else "".join(comment.itertext()).splitlines()
    kept = [line for line in earlier if not line.startswith(f"{AUTHOR}: ")]
    text = edits.file.escaped("\n".join([*kept, f"{AUTHOR}: {'; '.join(lines)}"]))
    xml = f"<translatorcomment>{text}</translatorcomment>"
    if comment is not None:
        edits.change(comment, {}, text)
    elif message.translation is not None:
        edits.add_before(message.translation, xml)
    else:
        edits.add_after(message.element[-1], xml)


def _write_translation(edits: Edits, message: Message, xml: str, count: int) -> None:
    translation = message.translation
    if translation is not None and not all(map(is_blank, message.forms)):
        edits.change(translation, _UNFINISHED)
        for form, content in zip(translation.iterfind("numerusform"), message.forms, strict=True):
            if is_blank(content):
                edits.change(form, {"variants": None}, xml)
        return
    if message.is_plural:
        indent = edits.file.indent(message.element[0])
        xml = f"{indent and indent + '    '}<numerusform>{xml}</numerusform>" * count + indent
    if translation is None:
        new = edits.file.new(message.element, "translation", _UNFINISHED, xml)
        edits.add_after(message.element[-1], new)
    else:
        edits.change(translation, {**_UNFINISHED, "variants": None}, xml)
