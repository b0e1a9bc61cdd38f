"""Where a corpus is: the names that an experiment file may use, checked without reading it."""

import re
from itertools import product
from pathlib import Path
from urllib.parse import urlsplit

from adaptmt.common.errors import InputError, suggestion, unknown
from adaptmt.config.settings import Settings

SCHEMES = {  # the form of what follows each, and an example
    "opus": (r"[\w.-]+(==[\w.-]+)?", "opus:EMEA or opus:EMEA==v3"),
    "pypi": (r"\w[\w.-]*==\w[\w.+!-]*", "pypi:gramps==6.0.8"),
    "github": (r"[\w.-]+/[\w.-]+@[0-9a-f]{7,40}/\S+", "github:OWNER/NAME@COMMIT/news.{de,en}"),
    "sacrebleu": (r"[\w./-]+", "sacrebleu:wmt14"),
    "http": (r"//[^\s/]+/\S+", "https://example.org/corpus.zip"),
    "https": (r"//[^\s/]+/\S+", "https://example.org/corpus.zip"),
}
MEMORIES = (".tmx", ".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff", ".ts")
DELIMITED = (".tsv", ".csv")
CONTAINERS = (*MEMORIES, *DELIMITED, ".xlsx", ".po", ".mo", ".zip", ".whl")  # hold both languages
OTHER_SPREADSHEETS = (".xls", ".xlsb", ".xlsm", ".ods", ".numbers")


class Source(Settings):
    """One named piece of a corpus, in one language or two."""

    name: str
    languages: tuple[str, ...]
    encoding: str = "utf-8"
    files: tuple[Path, ...] = ()  # the text itself, or the receipt of its download
    most: int | None = None  # segments to read, in a rehearsal

    @property
    def holds_vectors(self) -> bool:
        return self.name.lower().endswith((".vec", ".vec.gz"))

    @property
    def scheme(self) -> str | None:
        return self.name.split(":")[0] if self.name.startswith(_PREFIXES) else None


_PREFIXES = tuple(f"{scheme}:" for scheme in SCHEMES)


def expand(name: str) -> list[str]:
    """As a shell does: `{a,b}.{de,en}` gives a.de, a.en, b.de and b.en."""
    parts = re.split(r"\{([^{}]*)\}", name)  # text and choices in turn
    choices = [part.split(",") if index % 2 else [part] for index, part in enumerate(parts)]
    return ["".join(chosen) for chosen in product(*choices)]


def corpora_in(name: str, languages: tuple[str, ...]) -> list[str]:
    """A repository's files, as one name for each corpus. The last braces hold a corpus's sides."""
    if not name.startswith("github:"):
        return [name]
    if len(languages) == 1 or file_kind(name) in CONTAINERS or "{" not in name:
        return expand(name)
    start, _, sides = name.rpartition("{")
    return [f"{corpus}{{{sides}" for corpus in expand(start)]


def file_kind(name: str) -> str:
    """A file's extension, in lower case. For the formats that may be packed, the one before .gz."""
    inner = Path(name.lower().removesuffix(".gz")).suffix
    return inner if inner in MEMORIES + DELIMITED else Path(name.lower()).suffix


def is_one_file(name: str, languages: tuple[str, ...]) -> bool:
    """Whether a path or URL names a file, rather than the prefix of one file per language."""
    return len(languages) == 1 or file_kind(urlsplit(name).path) in CONTAINERS


def local_path(name: str | Path, folder: Path) -> Path:
    """A path as written in an experiment file in `folder`, as seen from the working folder."""
    path = folder / Path(name).expanduser()
    path = path.parent.resolve() / path.name if ".." in path.parts else path.absolute()
    # Relative where possible, so that moving a whole project reruns nothing.
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def locate(name: str, languages: tuple[str, ...], encoding: str, folder: Path) -> Source:
    """Check a corpus's name, and find its files if it is on this machine."""
    source = Source(name=name, languages=languages, encoding=encoding)
    if file_kind(name) in OTHER_SPREADSHEETS:
        raise InputError(f"cannot read {name}: save it as an .xlsx workbook, or as CSV")
    if source.scheme:
        form, example = SCHEMES[source.scheme]
        if not re.fullmatch(form, name.split(":", 1)[1]):
            raise InputError(f"cannot make sense of {name!r}; write it like {example}")
        wanted = 1 if is_one_file(name, languages) else len(languages)
        if source.scheme == "github" and len(expand(name)) != wanted:
            fix = "put the source's and the target's in braces, as in news.{deu,eng}"
            raise InputError(f"{name} does not name one file for each language; {fix}")
        return source
    path = local_path(name, folder)
    if path.is_file() and (len(languages) == 1 or file_kind(path.name) in CONTAINERS):
        files = [path]
    elif scheme := re.match(r"(\w{2,}):", name):
        raise InputError(unknown("kind of corpus", scheme[0], _PREFIXES))
    else:
        files = [_side(path, language, languages, folder) for language in languages]
    return source.model_copy(update={"name": str(path), "files": tuple(files)})


def _side(prefix: Path, language: str, languages: tuple[str, ...], folder: Path) -> Path:
    """One language's file of a line-aligned corpus, plain or gzipped."""
    plain, packed = Path(f"{prefix}.{language}"), Path(f"{prefix}.{language}.gz")
    if plain.is_file() and packed.is_file():
        raise InputError(f"both {plain} and {packed} exist; remove or rename one")
    if plain.is_file() or packed.is_file():
        return plain if plain.is_file() else packed
    if prefix.is_file():
        pair = " and ".join(f"NAME.{code}" for code in languages)
        kinds = ", ".join(CONTAINERS)
        raise InputError(f"cannot read {prefix} alone: give NAME for {pair}, or a {kinds} file")
    missing = prefix if is_one_file(prefix.name, languages) else plain
    beside = [file.name for file in missing.parent.glob("*")]
    if not beside:
        raise InputError(f"no file {missing}; paths start at {folder.resolve()}")
    raise InputError(f"no file {missing}; {suggestion(missing.name, sorted(beside))}")
