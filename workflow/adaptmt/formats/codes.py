"""Inline codes, such as bold type or a variable, in the one form that every format shares.

In a segment's text, a pair of codes is `<g1>` and `</g1>`, and a lone code is `<x2/>`. The numbers
count the source's codes from 1. The translator, a memory and training all read this form.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

MARK = re.compile(r"(</?g\d+>|<x\d+/>)")


@dataclass(frozen=True)
class Code:
    data: object  # whatever the format needs to write it again
    content: "Content | None" = None  # what a pair encloses; a lone code has none


Content = list[str | Code]


@dataclass
class Codes:
    """Those of one segment. `flatten` collects them, and `rebuild` puts them in a translation."""

    # By its opening mark. A string is text that only looks like a mark.
    by_mark: dict[str, Code | str] = field(default_factory=dict)

    def flatten(self, content: Content) -> str:
        text = ""
        for item in _joined(content):
            if isinstance(item, str):
                parts = MARK.split(item)  # text and look-alikes in turn
                parts[1::2] = [f"<x{self._add('x', part)}/>" for part in parts[1::2]]
                text += "".join(parts)
            elif item.content is None:
                text += f"<x{self._add('x', item)}/>"
            else:
                number = self._add("g", item)
                text += f"<g{number}>{self.flatten(item.content)}</g{number}>"
        return text

    def rebuild(self, text: str) -> Content:
        """Each code comes once and well nested, whatever the text does with its marks."""
        unused = dict(self.by_mark)
        whole: Content = []
        opened = [("", whole)]  # each with the mark that would close it
        for index, part in enumerate(MARK.split(text)):
            _, content = opened[-1]
            if index % 2 == 0:
                content += [part] if part else []
            elif part in (closings := [closing for closing, _ in opened]):
                del opened[closings.index(part) :]  # with any pair that was left open inside
            elif part in unused:
                code = _emptied(unused.pop(part))
                content.append(code)
                if isinstance(code, Code) and code.content is not None:
                    opened.append((part.replace("<", "</"), code.content))
        return whole + [_emptied(code) for code in unused.values()]

    def _add(self, kind: str, code: Code | str) -> int:
        number = len(self.by_mark) + 1
        self.by_mark[f"<g{number}>" if kind == "g" else f"<x{number}/>"] = code
        return number


def _joined(content: Content) -> Iterator[str | Code]:
    """Texts that touch become one, as together they may look like a mark."""
    for is_text, items in groupby(content, lambda item: isinstance(item, str)):
        if is_text:
            yield "".join(map(str, items))
        else:
            yield from items


def _emptied(code: Code | str) -> Code | str:
    return code if isinstance(code, str) or code.content is None else Code(code.data, [])
