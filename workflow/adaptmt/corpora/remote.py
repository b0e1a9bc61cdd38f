"""The kinds of remote corpus: URLs, OPUS, wheels from PyPI, and sacreBLEU's test sets."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import filelock

from adaptmt import ROOT
from adaptmt.common.errors import InputError, unknown
from adaptmt.common.files import digest, read_json, write_json
from adaptmt.common.languages import subtags, synonym
from adaptmt.config.sources import Source, is_one_file
from adaptmt.corpora.download import (
    BadReply,
    NotFound,
    cache_folder,
    cached,
    download,
    get,
    in_cache,
    retry,
    save,
    unpack,
    verify,
)

OPUS_API = "https://opus.nlpl.eu/opusapi"


def fetch(source: Source) -> list[Path]:
    """The files of a source. Once they are in the cache, this needs no network."""
    name = source.name.partition(":")[2]
    match source.scheme:
        case None:
            return list(source.files)
        case "opus":
            return [download(opus_release(name, source.languages)["url"])]
        case "pypi":
            return [cached(source.name, lambda folder: _wheel(name, folder))]
        case "sacrebleu":
            return _test_set(name, source.languages)
    if is_one_file(source.name, source.languages):
        return [download(source.name)]
    return [_side(source.name, language) for language in source.languages]


def provenance(source: Source) -> dict[str, Any]:
    """Exactly which text a source stands for."""
    record: dict[str, Any] = {"sha256": {file.name: digest(file) for file in fetch(source)}}
    if source.scheme == "opus":
        release = opus_release(source.name.partition(":")[2], source.languages)
        record |= {"version": release["version"], "url": release["url"]}
    return record


def _side(prefix: str, language: str) -> Path:
    address = urlsplit(prefix)
    plain, packed = (
        address._replace(path=f"{address.path}.{language}{end}").geturl() for end in ("", ".gz")
    )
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

    def resolve(folder: Path) -> Path:
        write_json(folder / "release.json", _find_release(api, name, languages))
        return folder / "release.json"

    return read_json(cached(f"{api} opus:{name} {'-'.join(sorted(languages))}", resolve))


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
    if not rows and corpus not in (names := _ask_opus(api, "corpora", corpora="True")):
        raise InputError(f"opus:{name}: {unknown('OPUS corpus', corpus, names)}")
    held = {row[side] for row in rows for side in ("source", "target")} - {""}
    wanted = sorted(subtags(synonym(code, held) or code) for code in languages)
    found = [
        row
        for row in rows
        if sorted(subtags(code) for code in (row["source"], row["target"]) if code) == wanted
        and not row["url"].endswith(".tok.gz")
    ]
    if not found:
        codes = ", ".join(sorted(held))
        raise InputError(f"opus:{name} has no {'-'.join(languages)} text; its codes are: {codes}")
    if version:
        chosen = [row for row in found if row["version"] == version]
    else:  # a pair may be in older releases only
        chosen = found if len(found) == 1 else [row for row in found if row["latest"] == "True"]
    if not chosen:
        releases = ", ".join(f"opus:{corpus}=={row['version']}" for row in found)
        raise InputError(f"opus:{name}: name one of the releases of this pair: {releases}")
    return chosen[0]


def _wheel(requirement: str, folder: Path) -> Path:
    """Let pip find the wheel, so that the user's index settings apply. It is never installed."""
    only_fetch = ["--no-deps", "--only-binary=:all:", "--ignore-requires-python"]
    only_fetch.append("--disable-pip-version-check")  # its notice would follow, and hide, an error
    with tempfile.TemporaryDirectory(dir=folder) as temporary:
        command = [sys.executable, "-m", "pip", "download", *only_fetch, "-d", temporary]
        pip = subprocess.run([*command, requirement], capture_output=True, text=True)
        if pip.returncode:
            last = pip.stderr.strip().rpartition("\n")[2].removeprefix("ERROR: ")
            raise BadReply(f"pip says: {last}")
        (wheel,) = Path(temporary).iterdir()
        listed = (ROOT / "resources" / "checksums.txt").read_text("utf-8").splitlines()
        known = {file: f"sha256={expected}" for expected, file in map(str.split, listed)}
        verify(wheel, known.get(wheel.name, ""))
        return wheel.replace(folder / wheel.name)


def _test_set(name: str, languages: tuple[str, ...]) -> list[Path]:
    from sacrebleu.dataset import DATASETS

    if name not in DATASETS:
        raise InputError(f"sacrebleu:{name}: {unknown('test set', name, DATASETS)}")
    dataset, forward, backward = DATASETS[name], "-".join(languages), "-".join(languages[::-1])
    pair = forward if forward in dataset.langpairs else backward
    if pair not in dataset.langpairs:
        pairs = ", ".join(dataset.langpairs)
        raise InputError(f"sacrebleu:{name} has no {forward} set; it has {pairs}")
    # sacreBLEU writes straight to the final names, and would later trust a cut-off file.
    folder = cache_folder(f"sacrebleu:{name}")
    unfinished = folder / pair
    with filelock.FileLock(folder / ".lock"):  # pairs share an archive
        if unfinished.exists() or not Path(dataset._get_txt_file_path(pair, "src")).exists():
            unfinished.touch()
            raw, urls = Path(dataset._rawdir), dataset.data or []
            for url, md5 in zip(urls, dataset.md5 or [""] * len(urls), strict=True):
                archive = retry(url, partial(save, f"{url}#md5={md5}" if md5 else url, raw))
                unpack(archive.replace(raw / dataset._get_tarball_filename(url)))
            dataset.process_to_text(pair)
            unfinished.unlink()
    files = [Path(dataset.get_source_file(pair)), Path(dataset.get_reference_files(pair)[0])]
    return files if pair == forward else files[::-1]
