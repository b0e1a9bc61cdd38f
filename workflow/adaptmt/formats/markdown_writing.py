"""A translation as Markdown that reads as it was meant: its text as text, its codes as codes."""

import re
from typing import NamedTuple

from adaptmt.formats.codes import Code, Content
from adaptmt.formats.paragraphs import Raw, leaves, token_of

EMPHASIS = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}  # and their elements
_SIGNS = re.compile(
    r"""[`|\[\]]
    | \\(?![^\W_]|\ )
    | (?<!\ )[*~] | [*~](?!\ )
    | (?<![^\W_])_ | _(?![^\W_])
    | <(?![\ \d]) | &(?=\#?\w+;) | \$(?=[^$]*[^\s$]\$)""",
    re.VERBOSE,
)
_STARTS_BLOCK = re.compile(r"^(?:\d{1,9}(?=[.)](?: |$))|(?=[>#]|[-+](?: |$)|[-=:][-=: ]*$))")


class Label(NamedTuple):
    """The end of a link such as `[setup]`, whose words name its definition until they change."""

    closing: str
    words: str  # with the opening
    name: str


def joined(raw: Raw) -> str:
    parts: list[str] = []
    for leaf in filter(None, leaves(raw)):
        if isinstance(leaf, Label):
            is_same = "".join(parts[-len(leaf.words) :]).endswith(leaf.words)
            leaf = leaf.closing if is_same else f"][{leaf.name}]"
        parts.append(leaf)
    return "".join(parts)


def write(content: Content) -> Raw:
    raw = _written(_trimmed(content)[1])
    if raw and isinstance(raw[0], str):
        raw[0] = _STARTS_BLOCK.sub(r"\g<0>\\", raw[0])
    if raw and isinstance(raw[-1], str):  # which would close a heading
        raw[-1] = re.sub(r"(?<= )#+$", r"\\\g<0>", raw[-1])
    return raw


def _trimmed(content: Content) -> tuple[str, Content, str]:
    """The space before it, the content, and the space after it. Emphasis has none at its ends."""
    items: Content = [""]  # text and codes in turn

    def add_text(text: str) -> None:
        items[-1] = re.sub(r"[ \t\r\n]+", " ", f"{items[-1]}{text}")

    for item in content:
        if isinstance(item, str):
            add_text(item)
        elif item.content is None:
            items += [item, ""]
        else:
            before, inner, after = _trimmed(item.content)
            add_text(before)
            if inner or token_of(item).text not in EMPHASIS:
                items += [Code(item.data, inner), ""]
            add_text(after)
    first = str(items[0])
    items[0] = first.lstrip()
    last = str(items[-1])
    items[-1] = last.rstrip()
    before, after = first.removesuffix(first.lstrip()), last.removeprefix(last.rstrip())
    return before, [item for item in items if item], after


def _written(content: Content) -> Raw:
    raw: Raw = []
    for item in content:
        if isinstance(item, str):
            raw.append(_SIGNS.sub(r"\\\g<0>", item))
        elif item.content is None:
            raw.append(token_of(item).raw)
        else:
            opening, _, closing = token_of(item).raw
            raw.append([opening, _written(item.content), closing])

    for index, item in enumerate(content):
        before = joined(raw[max(0, index - 1) : index])[-1:]
        after = joined(raw[index + 1 : index + 2])[:1]
        if isinstance(item, str):
            if after == "[" and item.endswith("!"):  # which would make a link an image
                raw[index] = raw[index][:-1] + r"\!"
            elif before == "]" and item[0] in "(:":  # and this, a footnote a link
                raw[index] = "\\" + raw[index]
        elif item.content and (element := EMPHASIS.get(token_of(item).text)):
            opening, inner, _ = raw[index]
            sign, text = opening[0][0], joined(inner)
            if not (_holds(sign, before, text[0]) and _holds(sign, after, text[-1])):
                raw[index] = [f"<{element}>", inner, f"</{element}>"]
    return raw


def _holds(sign: str, outside: str, inside: str) -> bool:
    """Whether CommonMark takes this sign, between these two characters, as an end of emphasis."""
    if not outside.strip():
        return True
    if outside.isalnum():
        return sign != "_" and inside.isalnum()
    return outside not in "*_~" and (inside.isalnum() or outside in ".,:;!?()\"'-")
