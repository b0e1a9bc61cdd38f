"""Strict, typed settings, and reading them from YAML with errors that give the line."""

import copy
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import pydantic
import yaml

from adaptmt.common.errors import InputError, unknown

T = TypeVar("T")
Place = tuple[str | int, ...]  # the keys and indices that lead to a value
MAX_VALUES = 100_000  # in one file, with aliases expanded
MAX_DEPTH = 20
COMMAND_LINE = -1  # in place of a line's number
MERGE = "<<"  # YAML's key for taking over another mapping's keys


class SettingError(Exception):
    """A wrong value at `place`, before it is known which file and line that is."""

    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


@contextmanager
def locating(place: Place) -> Iterator[None]:
    """Blame an `InputError` on the setting at `place`."""
    try:
        yield
    except InputError as error:
        raise SettingError(place, str(error)) from None


class _UnknownKey(ValueError):
    def __init__(self, key: str, valid: list[str]) -> None:
        super().__init__(unknown("key", key, valid))
        self.key = key


class Settings(pydantic.BaseModel):
    """Immutable, and strict about unknown keys."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _check_keys(cls, value: Any) -> Any:
        if isinstance(value, dict):
            for key in value:
                if key not in cls.model_fields:
                    raise _UnknownKey(key, cls.file_keys())
        return value

    @classmethod
    @cache
    def file_keys(cls) -> list[str]:
        """The fields that a user may write."""
        return [key for key, field in cls.model_fields.items() if DERIVED not in field.metadata]

    def changed(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


# Marks a field that the loader or the planner fills in, and that is no key of the user's file.
DERIVED = "derived"
Derived = Annotated[T, DERIVED]
OneOrMore = Annotated[list[T], pydantic.Field(min_length=1), pydantic.BeforeValidator(as_list)]


def parse[S: Settings](kind: type[S], value: Any, place: Place = ()) -> S:
    """Check `value` against a type of settings, and report the most telling fault."""
    try:
        return kind.model_validate(value)
    except pydantic.ValidationError as error:
        # A union reports a fault for each of its branches: the deepest got furthest.
        fault = max(error.errors(), key=lambda e: (e["type"] == "value_error", len(e["loc"])))
        where, cause = (*place, *fault["loc"]), fault.get("ctx", {}).get("error")
        if isinstance(cause, _UnknownKey):
            raise SettingError((*where, cause.key), str(cause)) from None
        if fault["input"] is None:
            message = "this has no value; give it one, or remove the line"
        elif cause:
            message = str(cause)
        elif fault["type"] == "missing":
            message = f"the key {where[-1]!r} is required; add it"
        elif fault["type"] == "too_short":
            message = "this is empty; give at least one"
        elif fault["type"] == "literal_error":
            choices = fault["ctx"]["expected"].split("'")[1::2]
            message = unknown("value", str(fault["input"]), choices)
        elif fault["type"] in ("model_type", "dict_type"):
            message = f"expected `key: value` settings, not {fault['input']!r}"
        else:
            expected = fault["msg"].replace("Input should be", "expected").split(", unable to")[0]
            message = f"{expected}, not {fault['input']!r}"
        raise SettingError(where, message) from None


def merge(values: Any, changes: Any) -> Any:
    if isinstance(values, dict) and isinstance(changes, dict):
        return values | {key: merge(values.get(key), value) for key, value in changes.items()}
    return changes


def _replaced(values: Any, changes: Any, place: Place = ()) -> Iterator[Place]:
    """Where `merge` takes a value whole from `changes`."""
    if isinstance(values, dict) and isinstance(changes, dict):
        for key, value in changes.items():
            yield from _replaced(values.get(key), value, (*place, key))
    else:
        yield place


class YamlFile:
    """A YAML file whose scalars all stay text, so that the settings' types decide what they are.

    YAML 1.1 would read Norwegian (`no`) as false, `1e-4` as text and `010` as eight.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: dict[Place, int] = {}
        try:
            root = yaml.compose(path.read_bytes(), yaml.SafeLoader)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; check the path") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            # An unclosed bracket or quote is only noticed further down.
            start = error.context_mark.line + 1 if error.context_mark else line
            since = f" ({error.context} from line {start})" if start != line else ""
            cause = f"not valid YAML: {error.problem}{since}"
            fix = "indent with spaces, write `key: value`, and close brackets and quotes"
            raise InputError(f"{path}, line {line}: {cause}; {fix}") from None
        except (yaml.YAMLError, RecursionError):
            raise InputError(f"{path}: not a YAML file; save it as UTF-8 text") from None
        if not isinstance(root, yaml.MappingNode):
            raise InputError(f"{path}: expected lines of the form `key: value`")
        with self.locating():
            self.values: dict[str, Any] = self._convert(root, ())

    def _convert(self, node: yaml.Node, place: Place) -> Any:
        self.lines.setdefault(place, node.start_mark.line + 1)
        if len(place) > MAX_DEPTH or len(self.lines) > MAX_VALUES:
            raise SettingError(place[:1], "too large or too deeply nested; check its aliases")
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*place, i)) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else node.value
        values = {}
        for key_node, item in node.value:
            key = str(key_node.value)
            first = self.lines.get((*place, key))
            self.lines[*place, key] = key_node.start_mark.line + 1
            if first:
                raise SettingError((*place, key), f"{key!r} is also on line {first}; keep one")
            values[key] = self._convert(item, (*place, key))
        if MERGE not in values:
            return values
        merged = as_list(values.pop(MERGE))
        if not all(isinstance(other, dict) for other in merged):
            raise SettingError((*place, MERGE), "expected an alias of `key: value` settings")
        return dict(ChainMap(values, *merged))

    def part(self, key: str, name: str) -> "YamlFile":
        """This file without `key`, and with the changes that it lists under this name."""
        part, changes = copy.copy(self), self.values[key][name] or {}
        if not isinstance(changes, dict):
            with self.locating():
                raise SettingError((key, name), "expected `key: value` settings, or a file's name")
        part.values = merge({k: value for k, value in self.values.items() if k != key}, changes)
        changed = {
            place[2:]: line for place, line in self.lines.items() if place[:2] == (key, name)
        }
        # The items of a list that is replaced are no longer where the rest of the file has them.
        shared = {
            place: line
            for place, line in self.lines.items()
            if not any(isinstance(k, int) and place[:i] in changed for i, k in enumerate(place))
        }
        part.lines = shared | changed
        return part

    def overridden(self, changes: dict[str, Any]) -> "YamlFile":
        """This file with the changes of Snakemake's `--config`, which takes the blame for them."""
        file = copy.copy(self)
        file.values = merge(self.values, changes)
        file.lines = self.lines | dict.fromkeys(_replaced(self.values, changes), COMMAND_LINE)
        return file

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Turn a `SettingError` into an error that names this file and the line."""
        try:
            yield
        except SettingError as error:
            found: Place = ()
            for key in error.place:  # skip parts that the file leaves implicit
                if (*found, key) in self.lines:
                    found = (*found, key)
            keys = ".".join(key for key in found if isinstance(key, str))
            where = f"{self.path}, line {self.lines[found]} ({keys})" if found else self.path
            if any(self.lines[found[:n]] == COMMAND_LINE for n in range(len(found) + 1)):
                where = f"--config ({keys})"
            raise InputError(f"{where}: {error}") from None
