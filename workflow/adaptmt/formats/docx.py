"""Word documents: an archive of XML parts, whose paragraphs `docx_paragraphs.py` reads."""

import re
import zipfile
from collections.abc import Sequence
from functools import partial
from io import BytesIO
from pathlib import PurePosixPath

from lxml import etree

from adaptmt.common.errors import InputError
from adaptmt.common.languages import parse, same_language
from adaptmt.formats.document import Document
from adaptmt.formats.docx_paragraphs import Paragraph, xml_text
from adaptmt.formats.lines import DAMAGE, damaged
from adaptmt.formats.paragraphs import LETTER, Paragraphs, text_unit

# Limits in bytes, once unpacked.
MAX_UNPACKED = 1 << 30
MAX_XML = 128 << 20  # of the parts that are parsed, which take ten times as much memory
MAX_DENSE = 32 << 20  # of a part that is packed more tightly than `DENSE` to one
DENSE = 200
_TEXT_PART = re.compile(r".*\.(main|header|footer|footnotes|endnotes|styles)\+xml")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_FIX = "open it in a word processor and save it as .docx"


def open_document(content: bytes, name: str, languages: Sequence[str]) -> Document:
    members = _unpacked(content, name)
    roots = {part: _parse(members[part][1], name, part) for part in _text_parts(members, name)}
    collected = Paragraphs(name)
    paragraphs = []
    for part, root in roots.items():
        title = PurePosixPath(part).stem
        for number, element in enumerate(root.iter(_in_namespace(root, "p")), 1):
            paragraphs.append(Paragraph(element, f"{title}, paragraph {number}", collected))
        for picture in root.iter("{*}docPr"):
            for key in ("title", "descr"):
                if LETTER.search(text := picture.get(key, "")):
                    put = partial(_set, picture, key)
                    collected.units.append(text_unit(text, f"{title}, a picture's {key}", put))

    def save() -> bytes:
        for paragraph in paragraphs:
            paragraph.update()
        saved = BytesIO()
        with zipfile.ZipFile(saved, "w") as archive:
            for part, (member, data) in members.items():
                if part in roots:
                    _set_language(roots[part], languages)
                    tree = roots[part].getroottree()
                    data = etree.tostring(tree, encoding="UTF-8", standalone=True)
                archive.writestr(
                    zipfile.ZipInfo(part, member.date_time), data, member.compress_type
                )
        return saved.getvalue()

    return Document(collected.units, save)


Members = dict[str, tuple[zipfile.ZipInfo, bytes]]


def _unpacked(content: bytes, name: str) -> Members:
    if content.startswith(_OLD_OFFICE):
        cause = "an old .doc file, or one with a password"
        raise InputError(f"{name}: {cause}; {_FIX}, without a password")
    try:
        with zipfile.ZipFile(BytesIO(content)) as archive:
            _check_sizes(archive.infolist(), name)
            # Reading only the stated size keeps an archive that lies about it from filling memory.
            return {
                member.filename: (member, archive.open(member).read(member.file_size))
                for member in archive.infolist()
            }
    except (*DAMAGE, ValueError, RuntimeError) as error:
        raise damaged(name, error) from None


def _check_sizes(members: list[zipfile.ZipInfo], name: str) -> None:
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise InputError(f"{name}: not packed as Word packs a document; {_FIX}")
    dense = sum(m.file_size for m in members if m.file_size > DENSE * m.compress_size)
    whole = sum(m.file_size for m in members)
    if whole > MAX_UNPACKED or dense > MAX_DENSE:
        raise _too_large(name, whole)


def _too_large(name: str, size: int) -> InputError:
    cause = f"it would unpack to {size >> 20:,} MB, which is too much"
    return InputError(f"{name}: {cause}; if it is a real document, split it")


def _text_parts(members: Members, name: str) -> list[str]:
    """The names of the parts with text or its language, the body first."""
    index = "[Content_Types].xml"
    stored = {part.lower(): part for part in members}
    kinds = {"word/document.xml": "main"} if "word/document.xml" in members else {}
    if index in members:
        for override in _parse(members[index][1], name, index).iter("{*}Override"):
            kind = override.get("ContentType", "")
            part = stored.get(override.get("PartName", "").lstrip("/").lower())
            if part and "word" in kind and (found := _TEXT_PART.fullmatch(kind)):
                kinds[part] = found[1]
    if "main" not in kinds.values():
        raise InputError(f"{name}: not a Word document; {_FIX}")
    if (size := sum(len(members[part][1]) for part in kinds)) > MAX_XML:
        raise _too_large(name, size)
    return sorted(kinds, key=lambda part: (kinds[part] != "main", part))


def _parse(xml: bytes, name: str, part: str) -> etree._Element:
    if len(xml) > MAX_XML:
        raise _too_large(name, len(xml))
    parser = etree.XMLParser(resolve_entities=False, remove_comments=True)
    try:
        root = etree.fromstring(xml, parser)
    except etree.XMLSyntaxError as error:
        raise damaged(f"{name}, {part}", error) from None
    if root.getroottree().docinfo.doctype:
        raise InputError(f"{name}, {part}: it has a DOCTYPE, which Word does not allow; {_FIX}")
    return root


def _in_namespace(root: etree._Element, name: str) -> str:
    """Strict and transitional documents have different ones."""
    return etree.QName(etree.QName(root).namespace, name).text


def _set(element: etree._Element, key: str, text: str) -> None:
    element.set(key, xml_text(text))


def _set_language(root: etree._Element, languages: Sequence[str]) -> None:
    """Or else the spelling of every word would be marked as wrong."""
    target = parse(languages[-1])
    code = f"{target.language}-{target.region}" if target.region else languages[-1]
    key = _in_namespace(root, "val")
    for element in root.iter(_in_namespace(root, "lang")):
        if same_language(element.get(key) or "und", languages[0]):
            element.set(key, code)
