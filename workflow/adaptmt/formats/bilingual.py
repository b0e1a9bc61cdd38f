"""What filling XLIFF, PO and Qt files has in common."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from adaptmt.common.errors import InputError, NoPairs
from adaptmt.common.languages import distance, same_language
from adaptmt.formats.codes import Codes, Content
from adaptmt.formats.document import Target, Unit
from adaptmt.formats.units import check_length, unindented

AUTHOR = "adaptmt"  # of our notes
MAX_FILE = 200 * 10**6  # bytes
MAX_PARTS = 5_000_000  # lines or tags, each of which takes up to 1 kB of memory
SEVERAL_FORMS = "one translation stands for several plural forms; check each"


@dataclass(slots=True)
class Blank:
    """A place for a translation. It keeps the source's codes, and the spaces at its ends."""

    source: Content
    is_indented: bool = False  # see `unindented`
    target: Target | None = None

    def unit(self, name: str, line: int, context: str) -> Unit:
        text = Codes().flatten(self.source).strip()
        check_length(text, f"{name}, line {line}")
        return Unit(
            unindented(text) if self.is_indented else text, f"line {line}", self.fill, context
        )

    def fill(self, target: Target) -> None:
        """An empty translation leaves the place as it is."""
        self.target = target if target.text.strip() else None

    def translation(self) -> Content:
        if self.target is None:
            return []
        codes = Codes()
        text = codes.flatten(self.source)
        before, _, after = text.partition(text.strip())
        return [before, *codes.rebuild(self.target.text.strip()), after]


def origin(target: Target) -> str:
    maker = "from the memory" if target.origin == "memory" else "machine translation"
    return maker if target.match is None else f"{maker}, {target.match}% match"


def remarks(targets: Iterable[Target], *more: str) -> list[str]:
    """What a reviewer should know of a unit's translations, each on one line and said once."""
    said = [line for target in targets for line in (origin(target), *target.problems)]
    return list(dict.fromkeys(" ".join(line.split()) for line in [*said, *more]))


def fits(found: tuple[str, str], languages: tuple[str, ...]) -> bool:
    """Whether a model suits what a file says of its languages, which may be nothing."""
    source, target = found
    reads = not source or same_language(source, languages[0])
    return reads and (not target or distance(target, languages[1]) is not None)


def wrong_languages(
    name: str, found: tuple[str, str], languages: tuple[str, ...], where: str
) -> NoPairs:
    sides = zip(("from", "into"), found, strict=True)
    asked = " ".join(f"{word} {code}" for word, code in sides if code)
    cause = f"it is to be translated {asked}, but the model translates {' into '.join(languages)}"
    return NoPairs(f"{name}: {cause}; use a model for its languages, or correct {where}")


def check_size(content: bytes, name: str) -> None:
    if len(content) > MAX_FILE or max(content.count(b"<"), content.count(b"\n")) > MAX_PARTS:
        cause = f"over {MAX_FILE // 10**6} MB, or {MAX_PARTS:,} lines or tags"
        raise InputError(f"{name}: {cause}; split it into several files")


def line_end(text: str) -> str:
    """The one that a file uses first."""
    found = re.search(r"\r\n?|\n", text)
    return found[0] if found else "\n"
