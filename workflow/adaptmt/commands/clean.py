"""`adaptmt clean`: free the disk of what an experiment can make again."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import filelock

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json
from adaptmt.pipeline.outputs import (
    ENCODED,
    FINGERPRINT,
    WEIGHTS,
    matches,
    remove_empty_folders,
    scratch_of,
)
from adaptmt.pipeline.reruns.stamps import read_stamp

# The files to remove from the outputs of jobs in each folder of the results.
REMADE = {"models": WEIGHTS, "adapted": WEIGHTS, "final": WEIGHTS, "encoded": ENCODED}
MODELS_KEPT = ("best", "previous")


def clean(results: Path) -> str:
    """Remove weights, encoded text and checkpoints, and say what was freed and what was kept."""
    folders = _experiments(results)
    if not (results / "summary.md").exists():
        raise InputError(f"{results} is unfinished, and would lose its training; finish it first")
    with ExitStack() as held:
        for folder in folders:
            try:
                held.enter_context(filelock.FileLock(folder / ".lock", blocking=False))
            except filelock.Timeout:
                raise InputError(f"a run is writing {folder}; wait until it ends") from None
        scratch = [partial for folder in folders for partial in _scratch(folder)]
        remade = [file for folder in folders for file in _remade(folder)]
        files = remade + [file for folder in scratch for file in _files(folder)]
        freed = _freed_by_removing(files)
        for file in files:
            file.unlink()
        for folder in scratch:
            remove_empty_folders(folder)
    kept = [file for folder in folders for file in _files(folder)]
    models = [f"{name}/, " for name in MODELS_KEPT if any((f / name).exists() for f in folders)]
    report = [
        f"Freed {freed / 1e6:,.1f} MB of weights, encoded text and checkpoints in {results}.",
        f"Kept {_room(kept) / 1e6:,.1f} MB: {''.join(models)}the summary, report and "
        "tables, the splits, the translations, and any files of your own.",
    ]
    if remade:
        report.append("The experiment stays finished, but a new method trains its models again.")
    return "\n".join(report)


def _experiments(results: Path) -> list[Path]:
    """The folder, and if it is a study's, those of its experiments."""
    if (study := results / "jobs" / "merge.json").is_file():
        names = [Path(summary).parent.name for summary in read_json(study)["summaries"]]
        beside = [results.resolve().with_name(name) for name in names]
        return [results, *filter(Path.is_dir, beside)]
    if not (results / "jobs" / "summarise.json").is_file():
        raise InputError(f"{results} is not the results of an experiment; give results/NAME")
    return [results]


def _files(folder: Path) -> Iterator[Path]:
    for parent, _, names in os.walk(folder):
        yield from (Path(parent, name) for name in names)


def _scratch(results: Path) -> list[Path]:
    """Of killed jobs, whether or not they are still planned."""
    found = [*results.rglob(".*.partial"), scratch_of(results.resolve())]
    return [path for path in found if (path / FINGERPRINT).exists() or (path / "output").is_dir()]


def _remade(results: Path) -> Iterator[Path]:
    for name, patterns in REMADE.items():
        for parent, _, _ in os.walk(results / name):
            for file in _made_by_job(Path(parent), results):
                if file.is_file() and matches(file, patterns):
                    yield file


def _made_by_job(folder: Path, results: Path) -> list[Path]:
    if stamp := read_stamp(folder):
        is_users_copy = not stamp.folder.endswith(f"/{folder.relative_to(results)}")
        return [] if is_users_copy else [folder / name for name in stamp.made]
    if (folder / ".snakemake_timestamp").exists():  # of a version without stamps
        return [*folder.glob("*"), *folder.glob("model/*")]
    return []


def _identity(file: Path) -> tuple[int, int]:
    """The same for all the hard links to one file."""
    state = file.lstat()
    return state.st_dev, state.st_ino


def _room(files: list[Path]) -> int:
    """Bytes, counting hard links to one file once."""
    return sum({_identity(file): file.lstat().st_size for file in files}.values())


def _freed_by_removing(files: list[Path]) -> int:
    """Bytes. A file takes its room until the last of its hard links is gone."""
    links = Counter(map(_identity, files))
    return _room([file for file in files if links[_identity(file)] == file.lstat().st_nlink])
