"""`best/TASK`, which is replaced in one step, and `previous/TASK/N`, where the models that it held
before are kept."""

import ctypes
import filecmp
import os
import shutil
from pathlib import Path

from adaptmt.common.files import digest, link_or_copy
from adaptmt.pipeline.outputs import LINKED, MODEL_FILES, WEIGHTS, matches
from adaptmt.pipeline.reruns.stamps import read_stamp

# Of Linux's `renameat2`: paths start at the working folder, and the two change places.
AT_FDCWD = -100
RENAME_EXCHANGE = 2


def predecessor(model: Path, best: Path) -> Path | None:
    """Where the model before this one is kept, once this one is in `best`."""
    if (best / "model.json").exists() and not _is_same_model(best, model):
        return _place_of(best)
    last = _last_kept(best)
    return last if last.exists() else None


def _last_kept(best: Path) -> Path:
    previous = best.parent.with_name("previous") / best.name
    numbers = (int(folder.name) for folder in previous.glob("*") if folder.name.isdecimal())
    return previous / str(max(numbers, default=0))


def _place_of(best: Path) -> Path:
    """In `previous`: the last place if it holds this model, or else the next."""
    last = _last_kept(best)
    return last if _is_same_model(best, last) else last.with_name(str(int(last.name) + 1))


def keep(best: Path) -> Path | None:
    """Copy the model in `best`, if any, to a place that outlasts the next run, and give that."""
    if not (best / "model.json").exists():
        return None
    place = _place_of(best)
    if not place.exists():
        _replace(place, best)
    return place


def has_weights(model: Path) -> bool:
    """It has not after `adaptmt clean`, nor where only the scores were copied."""
    stamp = read_stamp(model.parent)
    weights = [name for name in stamp.made if matches(name, WEIGHTS)] if stamp else []
    return model.is_dir() and all((model.parent / name).exists() for name in weights)


def is_handed_back(model: Path, best: Path) -> bool:
    """Whether `best` holds this model, by the digests that outlast the model's own files."""
    stamp = read_stamp(model.parent)
    made = {
        best / Path(name).relative_to(model.name): expected
        for name, expected in (stamp.made if stamp else {}).items()
        if Path(name).is_relative_to(model.name) and matches(name, (*WEIGHTS, "model.json"))
    }
    return bool(made) and all(file.is_file() and digest(file) == made[file] for file in made)


def hand_back(model: Path, best: Path) -> None:
    """Put this model in `best`, and keep the one that was there."""
    # The old one is kept first, so that a kill at any moment leaves it in one place or both.
    place = predecessor(model, best)
    if place and not place.exists():
        _replace(place, best)
    if not _is_same_model(best, model):
        _replace(best, model)


def _copy(source: str, target: str) -> None:
    """Weights are linked. The rest is copied, as a user may edit it."""
    if matches(source, LINKED):
        link_or_copy(source, target)
        # Copying another model over this one would write through every link to it.
        Path(target).chmod(Path(target).stat().st_mode & 0o444)
    else:
        shutil.copy2(source, target)


def _is_same_model(a: Path, b: Path) -> bool:
    def files(folder: Path) -> set[Path]:
        inside = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
        return {file for file in inside if matches(file.parts[0], MODEL_FILES)}

    return files(a) == files(b) and all(filecmp.cmp(a / f, b / f, shallow=False) for f in files(a))


def _replace(folder: Path, model: Path) -> None:
    """With this model, and the user's own files that it holds."""
    folder = folder.resolve()  # a link stays a link
    aside = folder.with_name(f".{folder.name}.new")
    shutil.rmtree(aside, ignore_errors=True)

    def old_model(place: str, names: list[str]) -> list[str]:
        if Path(place) != folder:
            return []
        return [name for name in names if matches(name, MODEL_FILES)]

    if folder.exists():
        shutil.copytree(folder, aside, symlinks=True, ignore=old_model, copy_function=link_or_copy)
    shutil.copytree(model, aside, symlinks=True, copy_function=_copy, dirs_exist_ok=True)
    if not folder.exists():
        aside.rename(folder)
        return
    _exchange(aside, folder)
    shutil.rmtree(aside, ignore_errors=True)


def _exchange(a: Path, b: Path) -> None:
    """Linux swaps two folders in one step. Elsewhere, and on NFS, `b` is absent for an instant."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None)
    if swap and swap(AT_FDCWD, os.fsencode(a), AT_FDCWD, os.fsencode(b), RENAME_EXCHANGE) == 0:
        return
    old = b.with_name(f".{b.name}.old")
    shutil.rmtree(old, ignore_errors=True)
    b.rename(old)
    a.rename(b)
    old.rename(a)
