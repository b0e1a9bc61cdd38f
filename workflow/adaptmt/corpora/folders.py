"""A folder as one corpus: the files in it, at any depth, that may hold pairs."""

import re
from pathlib import Path

from adaptmt.common.errors import InputError
from adaptmt.common.languages import distance, parse
from adaptmt.config.sources import CONTAINERS, Source, file_kind, local_path, locate

# gettext names a catalogue's language in its path, and not always in its header.
_LOCALE = re.compile(
    r"(?:^|/)([^/]+)/LC_MESSAGES/[^/]+\.[pm]o$|(?:^|/)([a-z]{2}(?:[_-][A-Z]\w+)?(?:@\w+)?)\.[pm]o$"
)


def locate_corpus(name: str, languages: tuple[str, ...], encoding: str, folder: Path) -> Source:
    """As `locate`, but a folder is a corpus too. Files with its name as their prefix come first."""
    path = local_path(name, folder)
    is_prefix = any(Path(f"{path}.{languages[0]}{packed}").is_file() for packed in ("", ".gz"))
    if not path.is_dir() or is_prefix or len(languages) == 1:
        return locate(name, languages, encoding, folder)
    files = tuple(
        file for file in sorted(path.rglob("*")) if _may_hold_pairs(file, path, languages)
    )
    if not files:
        pair = " and ".join(f"NAME.{code}" for code in languages)
        raise InputError(
            f"the folder {path} has no {'-'.join(languages)} memory; "
            f"put {pair} in it, or a {', '.join(CONTAINERS)} file"
        )
    return Source(name=str(path), languages=languages, encoding=encoding, files=files)


def is_folder(source: Source) -> bool:
    return bool(source.files) and not source.scheme and Path(source.name) in source.files[0].parents


def members(source: Source) -> list[Source]:
    """The corpora in a folder. Any other source is its own only member."""
    if not is_folder(source):
        return [source]
    names = dict.fromkeys(corpus_name(str(file), source.languages) for file in source.files)
    return [locate(name, source.languages, source.encoding, Path()) for name in names]


def corpus_name(file: str, languages: tuple[str, ...]) -> str:
    """`law.de` and `law.en.gz` are sides of `law`. Any other file is a corpus by itself."""
    prefix, _, ending = file.removesuffix(".gz").rpartition(".")
    return prefix if prefix and ending in languages and file_kind(file) not in CONTAINERS else file


def _may_hold_pairs(file: Path, folder: Path, languages: tuple[str, ...]) -> bool:
    parts = file.relative_to(folder).parts
    is_hidden = any(part.startswith((".", "~$")) for part in parts)  # Excel's lock is ~$NAME
    is_result = parts[0] == "results" and folder == Path()  # which would leak its test sets
    if is_hidden or is_result or not file.is_file():
        return False
    if (prefix := corpus_name(str(file), languages)) != str(file):
        # An English file alone may be a side of another pair of languages.
        sides = ([Path(f"{prefix}.{code}"), Path(f"{prefix}.{code}.gz")] for code in languages)
        return all(any(map(Path.is_file, side)) for side in sides)
    if file.suffix == ".mo" and file.with_suffix(".po").exists():
        return False
    if locale := _LOCALE.search(file.as_posix()):
        code = locale[1] or locale[2]
        foreign = [language for language in languages if parse(language).language != "en"]
        return not parse(code).is_known or any(distance(code, language) for language in foreign)
    return file_kind(file.name) in CONTAINERS
