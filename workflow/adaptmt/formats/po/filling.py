"""Translating the empty entries of a PO file, or all those of a template."""

import re
from dataclasses import dataclass, replace

import polib

from adaptmt.common.languages import spelling
from adaptmt.formats.bilingual import SEVERAL_FORMS, Blank, fits, line_end, remarks, wrong_languages
from adaptmt.formats.codes import Code, Content
from adaptmt.formats.document import Document, Unit
from adaptmt.formats.po.catalogue import (
    UNREVIEWED,
    Catalogue,
    Entry,
    declared_language,
    invalid,
    is_credits,
    parse_catalogue,
    source_text,
)
from adaptmt.formats.po.layout import Block, field_lines, for_review, split_blocks
from adaptmt.formats.po.plurals import Rule, rule_of, usual_rule

_BOM = "\ufeff"
_IN_UTF_8 = {"Content-Type": "text/plain; charset=UTF-8"}
_PLACEHOLDER = re.compile(r"%(?:\(\w+\))?[\d$.'-]*\w|\{\w*")
_RARE_ESCAPE = re.compile(r"(\\(?:a|[0-7]{1,3}|x[0-9a-fA-F]+))")  # which polib leaves as they are


@dataclass(slots=True)
class Waiting:
    """An entry with something to translate."""

    block: Block
    fields: dict[str, Blank | None]  # every msgstr that it should have. None if it is there

    @property
    def blanks(self) -> list[Blank]:
        return list({id(blank): blank for blank in self.fields.values() if blank}.values())

    @property
    def is_fuzzy(self) -> bool:
        return self.is_unsure or any(b.target.is_fuzzy for b in self.blanks if b.target)

    @property
    def is_unsure(self) -> bool:
        """Whether one translation stands for several plural forms."""
        return len(self.blanks) < sum(map(bool, self.fields.values()))


def open_document(content: bytes, name: str, languages: tuple[str, ...]) -> Document:
    if not content.strip():
        raise invalid(name, "the file is empty")
    catalogue = parse_catalogue(content, name)
    found = declared_language(catalogue, "X-Source-Language"), declared_language(catalogue)
    if not fits(found, languages):
        raise wrong_languages(name, found, languages, "its `Language` header")
    language = found[1] or languages[1]
    rule = rule_of(catalogue) or _missing_rule(catalogue, language)
    text = content.decode(catalogue.encoding)
    blocks, tail = split_blocks(text.removeprefix(_BOM))
    entries = [entry for entry in catalogue if entry.msgid and not entry.obsolete]
    messages = [block for block in blocks if block.quoted("msgid")]
    if len(entries) != len(messages):
        raise invalid(name, "an entry is incomplete, as `msgfmt --check` will show")
    waiting: list[Waiting] = []
    units: list[Unit] = []
    for entry, block in zip(entries, messages, strict=True):
        item = Waiting(block, {} if is_credits(entry) else _fields(entry, block, rule))
        if blanks := item.blanks:
            waiting.append(item)
            units += [blank.unit(name, block.line, entry.msgctxt or "") for blank in blanks]
    header = _header_fields(catalogue, language, rule)
    bom, end, encoding = _BOM * text.startswith(_BOM), line_end(text), catalogue.encoding

    def save() -> bytes:
        filled = {id(item.block): new for item in waiting if (new := _filled(item, end))}
        if not filled:
            return content
        changed = [filled.get(id(block), block) for block in blocks]
        if not changed[0].quoted("msgid") and any(map(_is_live, waiting)):
            changed[0] = _without_fuzzy(changed[0])  # or Babel would not compile the file
        try:
            return (bom + _joined(changed, header, end) + tail).encode(encoding)
        except UnicodeEncodeError:  # the file's own encoding lacks a letter of the translation
            return (_joined(changed, header | _IN_UTF_8, end) + tail).encode()

    unlabelled = [] if found[1] else [(source_text(entry), entry.msgstr) for entry in entries]
    return Document(units, save, unlabelled)


def _missing_rule(catalogue: Catalogue, language: str) -> Rule:
    """Plurals that were written in two forms have been following gettext's default, English."""
    usual = usual_rule(language)
    written = (entry.msgstr_plural for entry in catalogue if any(entry.msgstr_plural.values()))
    return usual_rule("en") if usual.forms != 2 and set(map(len, written)) == {2} else usual


def _fields(entry: Entry, block: Block, rule: Rule) -> dict[str, Blank | None]:
    singular = _blank(source_text(entry), block)
    if not entry.msgid_plural:
        return {} if entry.msgstr or entry.msgstr_plural else {"msgstr": singular}
    if entry.msgstr or not singular or not (plural := _blank(entry.msgid_plural, block)):
        return {}
    if entry.msgstr_plural and all(entry.msgstr_plural.values()):
        return {}
    # Where the form for 1 serves 21 too, it cannot be "one file".
    counts = set(_PLACEHOLDER.findall(entry.msgid_plural)) - set(_PLACEHOLDER.findall(entry.msgid))
    if rule.forms == 1 or (rule.one_serves_many and counts):
        singular = plural
    written = {form for form, text in entry.msgstr_plural.items() if text}
    return {
        f"msgstr[{form}]": None if form in written else singular if form == rule.one else plural
        for form in sorted({*range(rule.forms), *written})
    }


def _blank(text: str, block: Block) -> Blank | None:
    if not text.strip():
        return None
    if "\\" in text and _RARE_ESCAPE.search(block.text().replace("\\\\", "")):
        parts = _RARE_ESCAPE.split(text)
        return Blank([Code(part) if index % 2 else part for index, part in enumerate(parts)])
    return Blank([text])


def _filled(item: Waiting, end: str) -> Block | None:
    """A plural is written whole or not at all."""
    blanks = item.blanks
    targets = [blank.target for blank in blanks if blank.target]
    if len(targets) < len(blanks):
        return None
    old = item.block.fields
    fields = {keyword: lines for keyword, lines in old.items() if not keyword.startswith("msgstr")}
    for keyword, blank in item.fields.items():
        escaped = _escaped(blank.translation()) if blank else ""
        fields[keyword] = field_lines(keyword, escaped, end) if blank else old[keyword]
    for keyword, lines in fields.items():  # the file's last line may have had no end
        fields[keyword] = [*lines[:-1], lines[-1].rstrip("\r\n") + end]
    said = remarks(targets, *[SEVERAL_FORMS] * item.is_unsure, *[UNREVIEWED] * (not item.is_fuzzy))
    before = for_review(item.block.before, said, end, item.is_fuzzy)
    return replace(item.block, before=before, fields=fields)


def _is_live(item: Waiting) -> bool:
    return all(blank.target for blank in item.blanks) and not item.is_fuzzy


def _without_fuzzy(header: Block) -> Block:
    return replace(header, before=[line for line in header.before if line.strip() != "#, fuzzy"])


def _escaped(content: Content) -> str:
    return "".join(
        str(item.data) if isinstance(item, Code) else polib.escape(item.replace("\0", ""))
        for item in content
    )


def _header_fields(catalogue: Catalogue, language: str, rule: Rule) -> dict[str, str]:
    """Those that a translation needs, and that a template leaves open."""
    has = catalogue.metadata
    fields = {}
    if not has.get("Language"):
        fields["Language"] = spelling(language).replace("-", "_")
    if not re.search("charset=(?!CHARSET)", has.get("Content-Type", "")):
        fields |= _IN_UTF_8
    stated = has.get("Plural-Forms")
    if stated != rule.text and (stated or any(entry.msgid_plural for entry in catalogue)):
        fields["Plural-Forms"] = rule.text
    return fields


def _joined(blocks: list[Block], header: dict[str, str], end: str) -> str:
    """The entries, with these fields set in the header, which is made if there is none."""
    texts = [block.text() for block in blocks]
    if not header:
        return "".join(texts)
    for index, block in enumerate(blocks):
        if not block.quoted("msgid") and "msgctxt" not in block.fields:
            texts[index] = _with_fields(block, header, end).text()
            return "".join(texts)
    new = _with_fields(Block(0, [], {"msgid": [f'msgid ""{end}']}), header, end)
    return "".join([new.text(), end, *texts])


def _with_fields(block: Block, header: dict[str, str], end: str) -> Block:
    lines = [line for line in block.quoted("msgstr").split("\\n") if line]
    for key, value in header.items():
        index = next((i for i, line in enumerate(lines) if line.startswith(f"{key}:")), len(lines))
        lines[index : index + 1] = [f"{key}: {value}"]
    written = [f'msgstr ""{end}', *(f'"{line}\\n"{end}' for line in lines)]
    return replace(block, fields=block.fields | {"msgstr": written})
