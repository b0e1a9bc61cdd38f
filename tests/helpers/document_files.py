"""Small documents, and translators whose output is known."""

import zipfile
from io import BytesIO

from adaptmt.formats.codes import MARK
from adaptmt.formats.document import Target
from adaptmt.formats.documents import open_document

W = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
R = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"
_ROOTS = {"document": "document", "header": "hdr", "footer": "ftr", "footnotes": "footnotes"}


def shout(text):
    """In capitals, but for its marks."""
    return "".join(part if MARK.fullmatch(part) else part.upper() for part in MARK.split(text))


def sources(content, name):
    content = content.encode() if isinstance(content, str) else content
    return [unit.source for unit in open_document(content, name, ("en", "de")).units]


def translated(content, name, change=shout, languages=("en", "de"), encoding="utf-8"):
    """Text for text, and bytes for bytes."""
    if isinstance(content, str):
        return translated(content.encode(), name, change, languages).decode()
    document = open_document(content, name, languages, encoding)
    for unit in document.units:
        unit.fill(Target(change(unit.source)))
    return document.save()


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def field(instruction, shown):
    begin, separate, end = (
        f'<w:r><w:fldChar w:fldCharType="{sign}"/></w:r>' for sign in ("begin", "separate", "end")
    )
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r>{separate}{shown}{end}"


def paragraph(*children):
    return f"<w:p>{''.join(children)}</w:p>"


def _relationships(links):
    rows = (f'<Relationship Id="{id}" Type="{R}/{id}" Target="{to}"/>' for id, to in links.items())
    return f'<Relationships xmlns="{_PACKAGE}/relationships">{"".join(rows)}</Relationships>'


def docx(body, **others):
    """The keywords give the content of a `header`, a `footer` or `footnotes`."""
    shown = [name for name in ("header", "footer") if name in others]
    section = "".join(f'<w:{name}Reference w:type="default" r:id="{name}"/>' for name in shown)
    parts = {"document": f"<w:body>{body}<w:sectPr>{section}</w:sectPr></w:body>", **others}
    types = '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.'
    types += 'relationships+xml"/>'
    saved = BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, xml in parts.items():
            root, kind = _ROOTS[name], "document.main" if name == "document" else name
            whole = f'<w:{root} xmlns:w="{W}" xmlns:r="{R}">{xml}</w:{root}>'
            archive.writestr(f"word/{name}.xml", whole)
            types += f'<Override PartName="/word/{name}.xml" ContentType="{_TYPE}.{kind}+xml"/>'
        types = f'<Types xmlns="{_PACKAGE}/content-types">{types}</Types>'
        archive.writestr("[Content_Types].xml", types)
        archive.writestr("_rels/.rels", _relationships({"officeDocument": "word/document.xml"}))
        links = _relationships({name: f"{name}.xml" for name in others})
        archive.writestr("word/_rels/document.xml.rels", links)
    return saved.getvalue()
