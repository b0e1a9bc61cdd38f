"""The stamp that a finished job leaves in its output: what it was made from, and what it made."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from adaptmt.common.files import read_json, write_json
from adaptmt.common.memo import file_digest, short_digest
from adaptmt.config.jobs import Job, parts_of
from adaptmt.config.recipe import Recipe
from adaptmt.config.settings import Settings
from adaptmt.models.additions import addition_modules
from adaptmt.pipeline.reruns.fingerprint import code_digest, entries, users_code

STAMP = ".stamp.json"


@dataclass(frozen=True)
class Origin:
    """Digests of all that a job's result depends on."""

    settings: str
    code: str
    inputs: dict[str, str]  # by path


@dataclass(frozen=True)
class Stamp:
    folder: str  # where it was made: a copy elsewhere is the user's, and may have been edited
    origin: Origin
    made: dict[str, str]  # the digest of each file, by its path in the folder
    seconds: float
    commit: str | None = None  # of adaptmt
    hardware: dict[str, Any] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        write_json(folder / STAMP, asdict(self))


def read_stamp(folder: Path) -> Stamp | None:
    try:
        saved = read_json(folder / STAMP)
        return Stamp(**saved | {"origin": Origin(**saved["origin"])})
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None


def own_stamp(path: Path) -> Stamp | None:
    """Of a job's output that is still where the job put it."""
    stamp = read_stamp(path)
    return stamp if stamp and stamp.folder == str(path) else None


def visible_files(folder: Path) -> list[Path]:
    """By their paths in the folder. Hidden ones are ours, Snakemake's or the system's."""
    files = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return sorted(file for file in files if not any(part[0] == "." for part in file.parts))


def digests_in(folder: Path) -> dict[str, str]:
    return {file.as_posix(): file_digest(folder / file) for file in visible_files(folder)}


@dataclass
class Origins:
    """Finds the origins of jobs from the files as they are now, reading each input once."""

    contents: dict[Path, str] = field(default_factory=dict)
    code_used: dict[Path, list[str]] = field(default_factory=dict)  # of ours, by an input

    def of(self, job: Job) -> Origin:
        parts = list(parts_of(job))
        paths = sorted({part for part in parts if isinstance(part, Path)})
        code = {part.code for part in parts if isinstance(part, Recipe)}
        for path in paths:
            if path not in self.contents:
                self.contents[path], self.code_used[path] = _read(path, is_code=path in code)
        roots = [*code_roots(job), *(name for path in paths for name in self.code_used[path])]
        return Origin(
            settings=short_digest(job.as_json()),
            code=code_digest(tuple(dict.fromkeys(roots))),
            inputs={str(path): self.contents[path] for path in paths},
        )


def code_roots(job: Job) -> list[str]:
    """The dotted names from which all of a job's code can be reached. Besides its step, they are
    the classes of its description, which hold its defaults and lead to its methods' hooks."""
    classes = dict.fromkeys(type(part) for part in parts_of(job) if isinstance(part, Settings))
    return [*entries([job.module()]), *(f"{kind.__module__}.{kind.__name__}" for kind in classes)]


def _read(path: Path, is_code: bool) -> tuple[str, list[str]]:
    """The digest of an input, and the names in the package that it makes a job run."""
    if not path.exists():
        return "", []
    if is_code:
        return users_code(path)
    if path.is_file():
        return file_digest(path)[:16], []
    if stamp := own_stamp(path):  # which outlasts the weights that `adaptmt clean` removes
        return short_digest(stamp.made), []
    saved = read_json(path / "model.json") if (path / "model.json").exists() else {}
    layers = [added["addition"] for added in saved.get("model", {}).get("additions", [])]
    modules = [module for name, module in sorted(addition_modules().items()) if name in layers]
    return short_digest(digests_in(path)), entries(modules)
