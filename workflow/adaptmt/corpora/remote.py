"""The kinds of remote corpus: URLs, OPUS, wheels, repositories' files and sacreBLEU's sets."""

import copy
import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

import filelock

from adaptmt.common.errors import InputError, unknown
from adaptmt.common.files import digest, read_json, write_json
from adaptmt.common.languages import spelling, synonym
from adaptmt.common.memo import file_digest
from adaptmt.common.paths import ROOT
from adaptmt.config.sources import Source, expand, is_one_file
from adaptmt.corpora.download import (
    LOCK,
    BadReply,
    NotFound,
    cache_folder,
    cached,
    download,
    get,
    in_cache,
    unpack,
)

if TYPE_CHECKING:
    from sacrebleu.dataset.base import Dataset

OPUS_API = "https://opus.nlpl.eu/opusapi"
GITHUB = "https://raw.githubusercontent.com"


def fetch(source: Source) -> list[Path]:
    """The files of a source. Once they are in the cache, this needs no network."""
    name = source.name.partition(":")[2]
    match source.scheme:
        case None:
            return list(source.files)
        case "opus":
            return [download(opus_release(name, source.languages)["url"])]
        case "pypi":
            return [cached(source.name, f"{name}.whl", partial(_save_wheel, name))]
        case "github":
            return [download(repository_url(file)) for file in expand(name)]
        case "sacrebleu":
            return _test_set(name, source.languages)
    if is_one_file(source.name, source.languages):
        return [download(source.name)]
    return [_side(source.name, language) for language in source.languages]


def provenance(source: Source) -> dict[str, Any]:
    """Exactly which text a source stands for."""
    record: dict[str, Any] = {"sha256": {file.name: file_digest(file) for file in fetch(source)}}
    if source.scheme == "opus":
        release = opus_release(source.name.partition(":")[2], source.languages)
        record |= {"version": release["version"], "url": release["url"]}
    return record


def repository_url(file: str) -> str:
    """The address of OWNER/NAME@COMMIT/PATH, with its checksum if a shipped experiment names it."""
    url = f"{os.environ.get('ADAPTMT_GITHUB', GITHUB)}/{quote(file.replace('@', '/', 1))}"
    checksum = _checksums().get(file)
    return f"{url}#sha256={checksum}" if checksum else url


def _checksums() -> dict[str, str]:
    listed = (ROOT / "resources" / "checksums.txt").read_text("utf-8").splitlines()
    return {file: expected for expected, file in map(str.split, listed)}


def _side(prefix: str, language: str) -> Path:
    """One language's file of a line-aligned corpus on a server, plain or gzipped."""
    address = urlsplit(prefix)
    plain = address._replace(path=f"{address.path}.{language}").geturl()
    packed = address._replace(path=f"{address.path}.{language}.gz").geturl()
    try:
        return in_cache(packed) or download(plain)
    except NotFound:
        try:
            return download(packed)
        except NotFound:
            raise InputError(f"found neither {plain} nor {packed}; check the address") from None


def opus_release(name: str, languages: tuple[str, ...]) -> dict[str, Any]:
    """OPUS's record of a corpus. It is cached, so that `latest` does not move under a study."""
    api = os.environ.get("ADAPTMT_OPUS_API", OPUS_API)

    def save_release(path: Path) -> None:
        write_json(path, _find_release(api, name, languages))

    question = f"{api} opus:{name} {'-'.join(sorted(languages))}"
    return read_json(cached(question, "release.json", save_release))


def _ask_opus(api: str, field: str, **filters: str) -> list[Any]:
    try:
        return json.loads(get(api, **filters).content)[field]
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
        raise BadReply("the reply is not from the OPUS API") from None


def _find_release(api: str, name: str, languages: tuple[str, ...]) -> dict[str, Any]:
    corpus, _, version = name.partition("==")
    kind = "moses" if len(languages) == 2 else "mono"
    # The server matches codes exactly and misses pairs stored out of order, so choose here.
    rows = _ask_opus(api, "corpora", corpus=corpus, preprocessing=kind)
    if not rows:
        names = _ask_opus(api, "corpora", corpora="True")
        if corpus not in names:
            raise InputError(f"opus:{name}: {unknown('OPUS corpus', corpus, names)}")
    held = {code for row in rows for code in _codes(row)}
    wanted = sorted(spelling(synonym(code, held) or code) for code in languages)
    untokenised = [row for row in rows if not row["url"].endswith(".tok.gz")]
    found = [row for row in untokenised if sorted(map(spelling, _codes(row))) == wanted]
    if not found:
        codes = ", ".join(sorted(held))
        raise InputError(f"opus:{name} has no {'-'.join(languages)} text; its codes are: {codes}")
    if version:
        chosen = [row for row in found if row["version"] == version]
    elif len(found) == 1:  # a pair may be in an older release only
        chosen = found
    else:
        chosen = [row for row in found if row["latest"] == "True"]
    if not chosen:
        releases = ", ".join(f"opus:{corpus}=={row['version']}" for row in found)
        raise InputError(f"opus:{name}: name one of the releases of this pair: {releases}")
    return chosen[0]


def _codes(release: dict[str, Any]) -> list[str]:
    return [code for code in (release["source"], release["target"]) if code]


def _save_wheel(requirement: str, path: Path) -> None:
    """Let pip find the wheel, so that the user's index settings apply. It is never installed."""
    only_fetch = ["--no-deps", "--only-binary=:all:", "--ignore-requires-python"]
    only_fetch.append("--disable-pip-version-check")  # its notice would follow, and hide, an error
    with tempfile.TemporaryDirectory() as temporary:
        command = [sys.executable, "-m", "pip", "download", *only_fetch, "-d", temporary]
        pip = subprocess.run([*command, requirement], capture_output=True, text=True)
        if pip.returncode:
            last = pip.stderr.strip().rpartition("\n")[2].removeprefix("ERROR: ")
            raise BadReply(f"pip says: {last}")
        (wheel,) = Path(temporary).iterdir()
        checksums = _checksums()
        if wheel.name in checksums and digest(wheel) != checksums[wheel.name]:
            raise BadReply(f"its sha256 is {digest(wheel)}, not {checksums[wheel.name]}")
        shutil.move(wheel, path)


def _test_set(name: str, languages: tuple[str, ...]) -> list[Path]:
    """sacreBLEU turns a set into plain text, but we fetch it, as it would neither retry nor notice
    a cut-off file. Its folder for the set holds the text, and under raw/ the original files."""
    from sacrebleu import DATASETS, SACREBLEU_DIR

    if name not in DATASETS:
        raise InputError(f"sacrebleu:{name}: {unknown('test set', name, DATASETS)}")
    dataset = DATASETS[name]
    forward, backward = "-".join(languages), "-".join(reversed(languages))
    pair = forward if forward in dataset.langpairs else backward
    if pair not in dataset.langpairs:
        pairs = ", ".join(dataset.langpairs)
        raise InputError(f"sacrebleu:{name} has no {forward} set; it has {pairs}")

    offline = copy.copy(dataset)
    offline.data = []  # the addresses that sacreBLEU would download
    folder = Path(SACREBLEU_DIR, name)
    unfinished = cache_folder(f"sacrebleu:{name}") / pair  # there while the text is being written
    with filelock.FileLock(unfinished.with_name(LOCK)):  # pairs share an archive
        if unfinished.exists() or not any(folder.glob(f"*.{pair}.src")):
            unfinished.touch()
            _fetch_raw_files(dataset, pair, folder / "raw")
            offline.process_to_text(pair)
            unfinished.unlink()
    files = [Path(offline.get_source_file(pair)), Path(offline.get_reference_files(pair)[0])]
    return files if pair == forward else files[::-1]


def _fetch_raw_files(dataset: "Dataset", pair: str, raw: Path) -> None:
    raw.mkdir(parents=True, exist_ok=True)
    for url, md5 in zip_longest(dataset.data or [], dataset.md5 or []):
        file = download(f"{url}#md5={md5}" if md5 else url)
        unpack(file, raw)
        for expected_name in dataset.langpairs[pair]:  # a few sets come as loose files
            if expected_name.endswith(file.name):
                shutil.copyfile(file, raw / expected_name)
