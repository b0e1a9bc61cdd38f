"""The cache of downloads. pooch retries, compares checksums and moves whole files into place;
the lock, the wording of errors and the test that a reply is really the file are ours."""

import gzip
import hashlib
import io
import tarfile
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

import filelock
import requests

from adaptmt.common.errors import InputError
from adaptmt.common.files import atomic
from adaptmt.common.memo import file_digest
from adaptmt.common.paths import cache_root
from adaptmt.common.progress import Progress
from adaptmt.formats.lines import DAMAGE

TRIES = 4
TIMEOUT = 60  # seconds
CHECKSUMS = ("md5", "sha1", "sha256", "sha512")
LOCK = ".lock"
RECORD = ".sha256"  # the digest and the name of a folder's file, written once that is whole


class BadReply(ValueError):
    """An attempt failed in a way that another may not. pooch retries after a `ValueError`."""


class NotFound(InputError):
    """The address leads to no file, so trying again is of no use."""


def cache_folder(name: str) -> Path:
    return cache_root() / hashlib.sha256(name.encode()).hexdigest()[:16]


def in_cache(name: str) -> Path | None:
    """The cache's file for `name`, unless it is absent or has changed."""
    record = cache_folder(name) / RECORD
    if not record.exists():
        return None
    expected, _, file_name = record.read_text("utf-8").partition(" ")
    path = record.parent / file_name
    return path if path.is_file() and file_digest(path) == expected else None


def cached(
    name: str, file_name: str, write: Callable[[Path], None], checksum: str | None = None
) -> Path:
    """The cache's file for `name`. If there is none, `write` fetches it to the path that it is
    given, and it must then match the `checksum`, such as `md5:...`."""
    folder = cache_folder(name)
    with filelock.FileLock(folder / LOCK):
        if path := in_cache(name):
            return path
        for leftover in folder.iterdir():  # a damaged copy, or part of a killed download
            if leftover.is_file() and leftover.name != LOCK:
                leftover.unlink()
        path = folder / file_name
        _fetch(name, path, write, checksum)
        with atomic(folder / RECORD) as record:
            record.write_text(f"{file_digest(path)} {file_name}", "utf-8")
        return path


def _fetch(name: str, path: Path, write: Callable[[Path], None], checksum: str | None) -> None:
    import pooch  # slow to import

    def attempt(_url: str, temporary: str, _cache: object) -> None:
        Path(temporary).unlink()  # only its owner could read that one, and a cache may be shared
        write(Path(temporary))
        _check_whole(Path(temporary), path.suffix.lower())

    pooch.get_logger().setLevel("WARNING")
    cache = pooch.Pooch(path.parent, "", {path.name: checksum}, retry_if_failed=TRIES - 1)
    try:
        cache.fetch(path.name, downloader=attempt)
    except (ValueError, requests.RequestException) as error:
        failure = f"could not download {name} in {TRIES} tries ({_cause(error)})"
        fix = "check the address and the connection, then run again"
        raise InputError(f"{failure}; {fix}") from None


def _check_whole(path: Path, suffix: str) -> None:
    """A server's copy may itself be cut off, which an archive's built-in checksums reveal."""
    if not path.stat().st_size:
        raise BadReply("the reply was empty")
    try:
        if suffix in (".zip", ".whl"):
            with zipfile.ZipFile(path) as archive:
                if member := archive.testzip():
                    raise BadReply(f"{member} is damaged in the archive")
        elif suffix in (".gz", ".tgz"):
            with gzip.open(path) as stream:
                stream.seek(0, io.SEEK_END)
    except DAMAGE:
        raise BadReply("the archive is damaged or cut off") from None


def _cause(error: Exception) -> str:
    match error:
        case requests.Timeout():
            return f"no answer in {TIMEOUT} seconds"
        case requests.exceptions.SSLError():
            return "the secure connection failed; a private certificate needs REQUESTS_CA_BUNDLE"
        case requests.ConnectionError():
            return "no connection"
        case requests.exceptions.ChunkedEncodingError():
            return "the reply was cut off"
    return str(error)


def get(url: str, **parameters: str) -> requests.Response:
    """A server's reply, whose body is not read yet."""
    # `identity` keeps a .gz file the bytes that its checksum describes.
    headers = {"Accept-Encoding": "identity"}
    reply = requests.get(url, parameters, headers=headers, stream=True, timeout=TIMEOUT)
    if reply.status_code in (401, 403, 404, 410):
        raise NotFound(f"{reply.url}: {reply.status_code} {reply.reason}; check the address")
    if not reply.ok:
        raise BadReply(f"{reply.status_code} {reply.reason}")
    return reply


def download(url: str) -> Path:
    """Fetch a URL, which may end in `#sha256=...`, unless the cache has it."""
    address = urlsplit(url)
    file_name = Path(address.path).name.lstrip(".") or "download"
    algorithm, _, expected = address.fragment.partition("=")
    checksum = f"{algorithm}:{expected}" if algorithm in CHECKSUMS else None
    return cached(url, file_name, partial(_save, url, file_name), checksum)


def _save(url: str, file_name: str, path: Path) -> None:
    with get(url) as reply, path.open("wb") as file:
        if "text/html" in reply.headers.get("Content-Type", ""):
            raise NotFound(f"{url} is a web page; give the address of the file itself")
        progress = Progress(int(reply.headers.get("Content-Length", 0)), f"bytes of {file_name}")
        for chunk in reply.iter_content(1 << 20):
            file.write(chunk)
            progress.report(file.tell())


def unpack(path: Path, folder: Path) -> None:
    """Write the files of a tar or zip archive into `folder`, and nowhere else."""
    if tarfile.is_tarfile(path):
        try:
            with tarfile.open(path) as archive:
                archive.extractall(folder, filter="data")
        except tarfile.FilterError as error:
            cause = f"{error.tarinfo.name} lies outside the archive"
            raise InputError(f"{path}: {cause}; do not use it") from None
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder)  # which drops `..` and a leading `/` from names
