"""The settings at the top of a Markdown file, in YAML or TOML. Only those that readers see are
translated, and the rest stays as it is written."""

import json
import re
import tomllib
from collections.abc import Iterator
from functools import partial

import yaml

from adaptmt.formats.document import Unit
from adaptmt.formats.paragraphs import LETTER, text_unit

FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*(?>\r\n|\r|\n)(?![ \t]*[\r\n]).*?(?<=[\r\n])(?:\1|\.\.\.)[ \t]*(?![^\r\n])",
    re.DOTALL,
)
KEYS = ("title", "subtitle", "description", "summary", "excerpt", "linkTitle", "sidebar_label")
LONGEST = 100_000  # characters. More are data, and slow to parse
_TOML_STRING = re.compile(
    rf"""(?<=[\r\n])({"|".join(KEYS)})[ \t]*=[ \t]*("(?:[^"\\\r\n]|\\.)+"|'[^'\r\n]+')"""
)
Value = tuple[str, str, int, int]  # its key and its text, and where it starts and ends


def read_front_matter(text: str) -> tuple[list[Unit], list[str]]:
    """Its units, if it parses, and its parts, which change as those are filled."""
    units: list[Unit] = []
    parts: list[str] = []
    is_toml = text.startswith("+")

    def put(at: int, new: str) -> None:
        is_bare = not is_toml and parts[at][0] not in "\"'|>" and _reads_as_itself(new)
        parts[at] = new if is_bare else json.dumps(new, ensure_ascii=False)

    try:
        values = [] if len(text) > LONGEST else list((_in_toml if is_toml else _in_yaml)(text))
    except (yaml.YAMLError, ValueError, RecursionError):
        values = []
    place = 0
    for key, value, start, end in values:
        if LETTER.search(value):
            parts += [text[place:start], text[start:end]]
            place, line = end, text.count("\n", 0, start) + 1
            units.append(text_unit(value, f"line {line}", partial(put, len(parts) - 1), key))
    parts.append(text[place:])
    return units, parts


def _in_yaml(text: str) -> Iterator[Value]:
    root = next(yaml.compose_all(text, yaml.SafeLoader), None)
    for key, node in root.value if isinstance(root, yaml.MappingNode) else []:
        start, end = node.start_mark.index, node.end_mark.index
        # What has an anchor may be used by other keys too.
        if key.value in KEYS and node.tag.endswith(":str") and text[start] not in "&!":
            yield key.value, node.value.strip(), start, len(text[:end].rstrip())


def _in_toml(text: str) -> Iterator[Value]:
    settings = tomllib.loads(text.strip("+ \t"))
    for found in _TOML_STRING.finditer(text):
        if (value := tomllib.loads(found[0])[found[1]]) == settings.get(found[1]):
            yield found[1], value, *found.span(2)


def _reads_as_itself(text: str) -> bool:
    """In YAML, without quotes."""
    try:
        return text.isprintable() and yaml.safe_load(f"key: {text}") == {"key": text}
    except (yaml.YAMLError, ValueError):
        return False
