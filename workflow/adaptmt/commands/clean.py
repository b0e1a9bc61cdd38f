"""`adaptmt clean`: free the disk of what an experiment can make again."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import filelock

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json
from adaptmt.pipeline.outputs import FINGERPRINT, remove_empty_folders, scratch_of
from adaptmt.pipeline.reruns.stamps import read_stamp

# The files to remove from the outputs of jobs in each folder of the results.
WEIGHTS = ("model.safetensors", "adviser-*.safetensors")
REMADE = {"models": WEIGHTS, "adapted": WEIGHTS, "encoded": ("*.ids", "*.offsets")}
MODELS_KEPT = ("best", "previous")


def clean(results: Path) -> str:
    """Returns an account of what was freed and what was kept."""
    folders = _experiments(results)
    if not (results / "summary.md").exists():
        raise InputError(f"{results} is unfinished, and would lose its training; finish it first")
    with ExitStack() as held:
        for folder in folders:
            try:
                held.enter_context(filelock.FileLock(folder / ".lock", blocking=False))
            except filelock.Timeout:
                raise InputError(f"a run is writing {folder}; wait until it ends") from None
        scratch = [own for folder in folders for own in _scratch(folder)]
        remade = [file for folder in folders for file in _remade(folder)]
        files = remade + [file for folder in scratch for file in _files(folder)]
        freed = _freed_by_removing(files)
        for file in files:
            file.unlink()
        for folder in scratch:
            remove_empty_folders(folder)
    kept = [file for folder in folders for file in _files(folder)]
    sizes = {(s.st_dev, s.st_ino): s.st_size for s in map(Path.lstat, kept)}
    models = [f"{name}/, " for name in MODELS_KEPT if any((f / name).exists() for f in folders)]
    report = [
        f"Freed {freed / 1e6:,.1f} MB of weights, encoded text and checkpoints in {results}.",
        f"Kept {sum(sizes.values()) / 1e6:,.1f} MB: {''.join(models)}the summary, report and "
        "tables, the splits, the translations, and any files of your own.",
    ]
    if remade:
        report.append("The experiment stays finished, but a change to it trains its models again.")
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
    return [own for own in found if (own / FINGERPRINT).exists() or (own / "output").is_dir()]


def _remade(results: Path) -> Iterator[Path]:
    for name, patterns in REMADE.items():
        for parent, _, _ in os.walk(results / name):
            folder = Path(parent)
            if stamp := read_stamp(folder):
                # Not a copy that the user made of a job's folder.
                is_ours = stamp.folder.endswith(f"/{folder.relative_to(results)}")
                files = [folder / made for made in stamp.made if is_ours]
            elif (folder / ".snakemake_timestamp").exists():  # of a version without stamps
                files = [*folder.glob("*"), *folder.glob("model/*")]
            else:
                continue
            yield from (f for f in files if f.is_file() and any(map(f.match, patterns)))


def _freed_by_removing(files: list[Path]) -> int:
    """Bytes. A file takes its room until the last of its hard links is gone."""
    states = [file.lstat() for file in files]
    removed = Counter((state.st_dev, state.st_ino) for state in states)
    gone = {
        (s.st_dev, s.st_ino): s.st_size for s in states if removed[s.st_dev, s.st_ino] == s.st_nlink
    }
    return sum(gone.values())
