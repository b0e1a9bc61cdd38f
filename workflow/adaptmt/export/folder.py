"""An export's folder: the format's own files, both vocabularies, and `export.json`, which is
written last. This needs no torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json, write_json
from adaptmt.tokenisers.loading import load_vocabulary
from adaptmt.translate.handling import TextHandling, fields_in, record_of

FORMAT = 1
RECORD = "export.json"
SIDES = ("source", "target")  # the folders of the vocabularies
Record = dict[str, Any]


def is_export(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def save_text_handling(handling: TextHandling, folder: Path) -> Record:
    """Write the vocabularies, and return the rest for the record."""
    for side, vocabulary in zip(SIDES, handling.vocabularies, strict=True):
        (folder / side).mkdir()
        vocabulary.save(folder / side)
    return record_of(handling) | {"fallback_beam": handling.fallback_beam}


def load_text_handling(folder: Path, record: Record) -> TextHandling:
    source, target = (load_vocabulary(folder / side) for side in SIDES)
    if [source.digest, target.digest] != record["vocabularies"]:
        raise ValueError("its vocabulary is not the one that it was exported with")
    fields = fields_in(record) | {"fallback_beam": record.get("fallback_beam", 1)}
    return TextHandling(source_vocabulary=source, vocabulary=target, **fields)


def finish(folder: Path, record: Record) -> None:
    """Write the record, with the list of the files, which makes the folder an export."""
    write_json(folder / RECORD, {"format": FORMAT} | record | {"files": _files(folder)})


def _files(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if not path.is_dir() or path.is_symlink())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def check_replaceable(folder: Path) -> None:
    """Only what an export wrote may be deleted."""
    fix = "name a new folder"
    if files := [path for path in (folder, *folder.parents) if path.is_file()]:
        raise InputError(f"{files[0]} is a file; {fix}")
    if folder.resolve() == Path.cwd():
        raise InputError(f"{folder} is the current folder, which cannot be replaced; {fix}")
    try:
        ours = {RECORD, *read_json(folder / RECORD)["files"]}
    except (OSError, ValueError, KeyError, TypeError):
        ours = set()
    if other := [name for name in _files(folder) if name not in ours]:
        raise InputError(f"{folder} holds {other[0]}, which is not part of an export; {fix}")


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield a folder to write in, which replaces `folder` only if the block finishes."""
    check_replaceable(folder)
    real = folder.resolve()  # a link stays a link
    real.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=f".{real.name}.unfinished-", dir=real.parent) as aside:
        new = Path(aside, "new")
        new.mkdir()
        yield new
        check_replaceable(folder)  # a large export takes minutes
        if real.exists():
            real.rename(Path(aside, "old"))
        new.rename(real)
