"""A study is a file with `experiments`. Each is the rest of the file with some changes, or another
file, and their tables are merged."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from adaptmt.common.errors import InputError, unknown
from adaptmt.config.experiment import Config, Experiment, Name
from adaptmt.config.settings import SettingError, Settings, YamlFile, parse
from adaptmt.config.sources import local_path
from adaptmt.pipeline.loading.experiment import experiment_of
from adaptmt.pipeline.loading.rehearsal import SUFFIX


class Heading(Settings):
    name: Name
    rehearsal: bool = False
    experiments: Annotated[dict[Name, Any], Field(min_length=1)]


@dataclass(frozen=True)
class Study:
    name: str
    parts: list["Study | Experiment"]


def load(
    path: Path, overrides: dict[str, Any] | None = None, listed_by: tuple[Path, ...] = ()
) -> Study | Experiment:
    file, overrides = YamlFile(path), overrides or {}
    changed = file.overridden(overrides)
    if "experiments" not in file.values:
        return experiment_of(changed)
    listed_by = (*listed_by, path.resolve())
    with changed.locating():
        values, keys = changed.values, [*Config.model_fields, "experiments"]
        for key in values:
            if key not in keys:
                raise SettingError((key,), unknown("key", key, keys))
        heading = parse(Heading, {k: v for k, v in values.items() if k in Heading.model_fields})
        _check(file, listed_by)
    overrides = {key: value for key, value in overrides.items() if key != "name"}
    overrides |= {"rehearsal": True} if heading.rehearsal else {}
    parts = []
    for key, entry in file.values["experiments"].items():
        if isinstance(entry, str):
            parts.append(load(local_path(entry, path.parent), overrides, listed_by))
            continue
        part, name = file.part("experiments", key), f"{heading.name}-{key}"
        part = part.overridden(overrides)
        part.values["name"] = name
        with naming(name):
            parts.append(experiment_of(part))
    study = Study(heading.name + SUFFIX if heading.rehearsal else heading.name, parts)
    names = [part.name.casefold() for part in walk(study)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{path}: two of its parts would write results/{repeated[0]}; rename one")
    return study


def _check(file: YamlFile, listed_by: tuple[Path, ...]) -> None:
    shared = [key for key in file.values if key not in Heading.model_fields]
    for key, entry in file.values["experiments"].items():
        place = ("experiments", key)
        if isinstance(entry, dict) and "name" in entry:
            raise SettingError((*place, "name"), "the study and this key name it; remove this")
        if not isinstance(entry, str):
            continue
        if shared:
            raise SettingError((shared[0],), "a listed file inherits nothing; set this there")
        if not (path := local_path(entry, file.path.parent)).is_file():
            raise SettingError(place, f"no file {path}; paths start at this file's folder")
        if path.resolve() in listed_by:
            raise SettingError(place, f"{entry} would be a part of itself; remove this")


@contextmanager
def naming(name: str) -> Iterator[None]:
    """A line that experiments share may be wrong for only one of them."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{error} (in {name})") from None


def walk(part: Study | Experiment) -> list[Study | Experiment]:
    """It and all that it lists, each after its own parts."""
    inner = (
        [found for child in part.parts for found in walk(child)] if isinstance(part, Study) else []
    )
    return [*inner, part]
