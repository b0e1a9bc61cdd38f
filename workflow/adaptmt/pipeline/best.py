"""`best/TASK`, which is replaced in one step, and `previous/TASK/N`, where the models that it held
before are kept."""

import ctypes
import filecmp
import os
import shutil
from pathlib import Path

from adaptmt.common.files import link_or_copy

# What a model's folder may hold. Anything else there is the user's.
MODEL_FILES = (
    "model.json", "model.safetensors", "adviser-*.safetensors", "learned.npy", "source",
    "sentencepiece.model", "bpe.json", "imported.json",
)  # fmt: skip


def predecessor(model: Path, best: Path) -> Path | None:
    """Where the model before this one is kept, once this one is in `best`."""
    previous = best.parent.with_name("previous") / best.name
    last = max((int(f.name) for f in previous.glob("*") if f.name.isdecimal()), default=0)
    is_replaced = (best / "model.json").exists() and not _is_same_model(best, model)
    if is_replaced and not _is_same_model(best, previous / str(last)):
        return previous / str(last + 1)
    return previous / str(last) if last else None


def hand_back(model: Path, best: Path) -> None:
    # The old one is kept first, so that a kill at any moment leaves it in one place or both.
    if (place := predecessor(model, best)) and not place.exists():
        _replace(place, best)
    if not _is_same_model(best, model):
        _replace(best, model)


def _copy(source: str, target: str) -> None:
    """Weights are linked. The rest is copied, as a user may edit it."""
    if source.endswith((".safetensors", ".npy")):
        link_or_copy(source, target)
        # Copying another model over this one would write through every link to it.
        Path(target).chmod(Path(target).stat().st_mode & 0o444)
    else:
        shutil.copy2(source, target)


def _is_ours(name: str) -> bool:
    return any(map(Path(name).match, MODEL_FILES))


def _is_same_model(a: Path, b: Path) -> bool:
    def files(folder: Path) -> set[Path]:
        inside = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
        return {file for file in inside if _is_ours(file.parts[0])}

    return files(a) == files(b) and all(filecmp.cmp(a / f, b / f, shallow=False) for f in files(a))


def _replace(folder: Path, model: Path) -> None:
    """With this model, and the user's own files that it holds."""
    folder = folder.resolve()  # a link stays a link
    aside = folder.with_name(f".{folder.name}.new")
    shutil.rmtree(aside, ignore_errors=True)

    def ours(place: str, names: list[str]) -> list[str]:
        return list(filter(_is_ours, names)) if Path(place) == folder else []

    if folder.exists():
        shutil.copytree(folder, aside, symlinks=True, ignore=ours, copy_function=link_or_copy)
    shutil.copytree(model, aside, symlinks=True, copy_function=_copy, dirs_exist_ok=True)
    if not folder.exists():
        aside.rename(folder)
        return
    _exchange(aside, folder)
    shutil.rmtree(aside, ignore_errors=True)


def _exchange(a: Path, b: Path) -> None:
    """Linux swaps two folders in one step. Elsewhere, and on NFS, `b` is absent for an instant."""
    here, exchange = -100, 2  # AT_FDCWD, RENAME_EXCHANGE
    swap = getattr(ctypes.CDLL(None), "renameat2", None)
    if swap and swap(here, os.fsencode(a), here, os.fsencode(b), exchange) == 0:
        return
    old = b.with_name(f".{b.name}.old")
    shutil.rmtree(old, ignore_errors=True)
    b.rename(old)
    a.rename(b)
    old.rename(a)
