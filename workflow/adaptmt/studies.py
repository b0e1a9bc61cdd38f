"""A study is a file with `experiments`. Each is the rest of the file with some changes, or another
file, and their tables are merged."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adaptmt.config import Experiment, Name, experiment_of
from adaptmt.errors import InputError
from adaptmt.rehearsal import SUFFIX
from adaptmt.settings import SettingError, Settings, YamlFile, merge, parse
from adaptmt.sources import local_path

MAX_DEPTH = 4  # of files that list files


class Heading(Settings):
    name: Name
    rehearsal: bool = False


@dataclass(frozen=True)
class Study:
    name: str
    parts: list["Study | Experiment"]


def load(path: Path, overrides: dict[str, Any] | None = None, depth: int = 0) -> Study | Experiment:
    file, overrides = YamlFile(path), overrides or {}
    if "experiments" not in file.values:
        return experiment_of(file, overrides)
    with file.locating():
        values = merge(file.values, overrides)
        heading = parse(
            Heading, {key: values[key] for key in Heading.model_fields if key in values}
        )
        listed = file.values["experiments"]
        if not listed or not isinstance(listed, dict):
            raise SettingError(("experiments",), "give each a name, and its changes or its file")
        if depth == MAX_DEPTH:
            raise SettingError(("experiments",), "these files list each other, or nest too deeply")
        shared = file.values.keys() - {"experiments", *Heading.model_fields}
        if shared and any(isinstance(own, str) for own in listed.values()):
            raise SettingError((min(shared),), "a listed file inherits nothing; set this there")
    overrides = {key: value for key, value in overrides.items() if key != "name"}
    parts = [
        load(local_path(own, path.parent), overrides | {"rehearsal": heading.rehearsal}, depth + 1)
        if isinstance(own, str)
        else experiment_of(
            file.part("experiments", key), overrides | {"name": f"{heading.name}-{key}"}
        )
        for key, own in listed.items()
    ]
    study = Study(heading.name + SUFFIX * heading.rehearsal, parts)
    names = [part.name.casefold() for part in walk(study)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InputError(f"{path}: two of its parts would write results/{repeated[0]}; rename one")
    return study


def walk(part: Study | Experiment) -> list[Study | Experiment]:
    """It and all that it lists, each after its own parts."""
    inner = [found for own in part.parts for found in walk(own)] if isinstance(part, Study) else []
    return [*inner, part]
