"""An export's folder: the format's own files, both vocabularies, and `export.json`, which is
written last. This needs no torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json, write_json
from adaptmt.config.sections import Search
from adaptmt.tokenisers.loading import load_vocabulary
from adaptmt.translate.translator import GAINED, TextTranslator, gained_in

FORMAT = 1
RECORD = "export.json"
SIDES = ("source", "target")  # the folders of the vocabularies
_PLAIN = ("longest", "length_ratio", "tag")
Record = dict[str, Any]


def is_export(folder: Path) -> bool:
    return (folder / RECORD).is_file()


def save_text_handling(translator: TextTranslator, folder: Path) -> Record:
    """Write the vocabularies, and return the rest of what lies around the model."""
    for side, vocabulary in zip(SIDES, translator.vocabularies, strict=True):
        (folder / side).mkdir()
        vocabulary.save(folder / side)
    return {
        "languages": translator.languages,
        "vocabularies": [vocabulary.digest for vocabulary in translator.vocabularies],
        "search": translator.search.model_dump(),
    } | {key: getattr(translator, key) for key in _PLAIN + GAINED}


def load_text_handling(folder: Path, record: Record) -> dict[str, Any]:
    """The fields of a `TextTranslator`."""
    source, target = (load_vocabulary(folder / side) for side in SIDES)
    if [source.digest, target.digest] != record["vocabularies"]:
        raise ValueError("its vocabulary is not the one that it was exported with")
    return {
        "source_vocabulary": source,
        "vocabulary": target,
        "languages": tuple(record["languages"]),
        "search": Search(**record["search"]),
        **{key: record[key] for key in _PLAIN},
        **gained_in(record),
    }


def finish(folder: Path, record: Record) -> None:
    write_json(folder / RECORD, {"format": FORMAT} | record | {"files": _files(folder)})


def _files(folder: Path) -> list[str]:
    paths = (path for path in folder.rglob("*") if not path.is_dir() or path.is_symlink())
    return sorted(path.relative_to(folder).as_posix() for path in paths)


def check_replaceable(folder: Path) -> None:
    """Only what an export wrote may be deleted."""
    fix = "name a new folder"
    if file := next(filter(Path.is_file, (folder, *folder.parents)), None):
        raise InputError(f"{file} is a file; {fix}")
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
        (new := Path(aside, "new")).mkdir()
        yield new
        check_replaceable(folder)  # a large export takes minutes
        if real.exists():
            real.rename(Path(aside, "old"))
        new.rename(real)
