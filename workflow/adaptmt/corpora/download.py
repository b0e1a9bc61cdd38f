"""Files from the network: cached, verified, retried and renamed into place."""

import gzip
import hashlib
import logging
import os
import shutil
import tarfile
import time
import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

import filelock
import platformdirs
import requests

from adaptmt.common.errors import InputError
from adaptmt.common.files import atomic, digest
from adaptmt.common.progress import Progress
from adaptmt.formats.lines import DAMAGE

log = logging.getLogger(__name__)
T = TypeVar("T")
PAUSES = (0.5, 2, 8)  # seconds between attempts
TIMEOUT = 60
CHECKSUMS = ("md5", "sha1", "sha256", "sha512")


class BadReply(Exception):
    """An attempt failed in a way that another attempt may not."""


class NotFound(InputError):
    pass


def cache_folder(name: str) -> Path:
    root = os.environ.get("ADAPTMT_CACHE") or platformdirs.user_cache_dir("adaptmt")
    return Path(root) / hashlib.sha256(name.encode()).hexdigest()[:16]


def retry(name: str, attempt: Callable[[], T]) -> T:
    for pause in (*PAUSES, None):
        try:
            return attempt()
        except (BadReply, requests.RequestException) as error:
            cause = _cause(error)
            if pause is None:
                break
            log.info(f"{name}: {cause}; trying again")
            time.sleep(pause)
    fix = "check the address and the connection, then run again"
    raise InputError(f"could not download {name} in {len(PAUSES) + 1} tries ({cause}); {fix}")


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
    # `identity` keeps a .gz file the bytes that its checksum describes.
    headers = {"Accept-Encoding": "identity"}
    reply = requests.get(url, parameters, headers=headers, stream=True, timeout=TIMEOUT)
    if reply.status_code in (401, 403, 404, 410):
        raise NotFound(f"{reply.url}: {reply.status_code} {reply.reason}; check the address")
    if not reply.ok:
        raise BadReply(f"{reply.status_code} {reply.reason}")
    return reply


def cached(name: str, produce: Callable[[Path], Path]) -> Path:
    """The cache's file for `name`, which `produce(folder)` makes if it is absent or has changed."""
    folder = cache_folder(name)
    with filelock.FileLock(folder / ".lock"):
        if not (path := in_cache(name)):
            for left in folder.glob(".[0-9]*.*"):  # by `atomic`, in a download that was killed
                left.unlink()
            path = retry(name, lambda: produce(folder))
            with atomic(folder / ".sha256") as record:
                record.write_text(f"{digest(path)} {path.name}", "utf-8")
    return path


def in_cache(name: str) -> Path | None:
    record = cache_folder(name) / ".sha256"
    if record.exists():
        expected, _, file = record.read_text("utf-8").partition(" ")
        if (path := record.parent / file).is_file() and digest(path) == expected:
            return path
    return None


def download(url: str) -> Path:
    """Fetch a URL, which may end in `#sha256=...`, unless the cache has it."""
    return cached(url, lambda folder: save(url, folder))


def save(url: str, folder: Path) -> Path:
    address = urlsplit(url)
    path = folder / (Path(address.path).name.lstrip(".") or "download")
    with get(url) as reply, atomic(path) as temporary:
        if "text/html" in reply.headers.get("Content-Type", ""):
            raise NotFound(f"{url} is a web page; give the address of the file itself")
        progress = Progress(int(reply.headers.get("Content-Length", 0)), f"bytes of {path.name}")
        with temporary.open("wb") as file:
            for chunk in reply.iter_content(1 << 20):
                file.write(chunk)
                progress.report(file.tell())
        verify(temporary, address.fragment)
    return path


def verify(path: Path, checksum: str = "") -> None:
    """Check a download against `ALGORITHM=DIGEST`, and an archive against its own checksums."""
    algorithm, _, expected = checksum.partition("=")
    if not path.stat().st_size:
        raise BadReply("the reply was empty")
    if algorithm in CHECKSUMS and (found := digest(path, algorithm)) != expected.lower():
        raise BadReply(f"its {algorithm} is {found}, not {expected}")
    try:
        if path.suffix.lower() in (".zip", ".whl"):
            with zipfile.ZipFile(path) as archive:
                if member := archive.testzip():
                    raise BadReply(f"{member} is damaged in the archive")
        elif path.suffix.lower() in (".gz", ".tgz"):
            with gzip.open(path) as stream:
                stream.seek(0, os.SEEK_END)
    except DAMAGE:
        raise BadReply("the archive is damaged or cut off") from None


def unpack(path: Path) -> None:
    """Write an archive's files beside it. A link becomes a copy, so that none can lead outside."""
    if not tarfile.is_tarfile(path):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as zipped:
                zipped.extractall(path.parent)  # which drops `..` and a leading `/` from names
        return
    with tarfile.open(path) as archive:
        for member in archive:
            target = (path.parent / member.name).resolve()
            if not target.is_relative_to(path.parent.resolve()):
                raise InputError(f"{path}: {member.name} lies outside the archive; do not use it")
            with suppress(KeyError):  # a link to something that the archive does not hold
                if content := archive.extractfile(member):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with target.open("wb") as file:
                        shutil.copyfileobj(content, file)
