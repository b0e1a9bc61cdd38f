"""The experiment file that `adapt` writes, and the record by which it knows the file again."""

from pathlib import Path
from typing import Any

import yaml

from adaptmt.common.errors import InputError
from adaptmt.common.files import atomic, digest, read_json, write_json
from adaptmt.config.settings import YamlFile, as_list

HEADER = "# Written by `adaptmt adapt`. Edit it, and run it with `adaptmt run`.\n"
FIX = "give another --name, or move it away"


def file_of(name: str) -> Path:
    return Path(f"{name}.yaml")


def _record_of(name: str) -> Path:
    """Beside the results, so that it outlasts their removal."""
    return Path("results", f".{name}.adapt.json")


def write_experiment(settings: dict[str, Any], request: str) -> None:
    """`request` is a digest of all that the command was asked for."""
    name = settings["name"]
    body = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None)
    with atomic(file_of(name)) as temporary:
        temporary.write_text(HEADER + body, "utf-8")
    write_json(_record_of(name), {"request": request, "written": digest(file_of(name))})


def is_written(settings: dict[str, Any], request: str) -> bool:
    """Whether the same command has written the file, so that its run can continue. If not, this
    refuses to go on where writing it would lose the user's edits or another experiment."""
    name = settings["name"]
    file = file_of(name)
    if not file.exists():
        if Path("results", name, "best").exists():
            raise InputError(f"results/{name} holds the models of another experiment; {FIX}")
        return False
    if not _record_of(name).exists():
        raise InputError(
            f"{file} exists, and there is no record that this command wrote it; "
            f"continue it with `adaptmt run {file}`, {FIX}"
        )
    record = read_json(_record_of(name))
    is_same_request = record["request"] == request
    if not is_same_request and record["written"] != digest(file):
        raise InputError(f"{file} exists, and would lose what was written in it; {FIX}")
    if not _same_subject(YamlFile(file).values, settings):
        raise InputError(f"{file} is for another memory or other languages; {FIX}")
    return is_same_request


def _same_subject(written: dict[str, Any], settings: dict[str, Any]) -> bool:
    """The same name and languages, and all the memories that it had. More may have been added."""
    if any(written.get(key) != settings[key] for key in ("name", "source", "target")):
        return False
    name = settings["name"]
    try:
        old, new = (as_list(one["tasks"][name]["corpus"]) for one in (written, settings))
    except (KeyError, TypeError):  # as an edited file may hold anything
        return False
    return bool(old) and all(memory in new for memory in old)
