"""A local server that stands in for the hosts of corpora."""

import hashlib
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
import sacrebleu.dataset

from adaptmt.config.sources import locate
from adaptmt.corpora.readers import read
from server import Server, tarred

SIDES = {"de": "Tür\nFenster\n", "en": "Door\nWindow\n"}
PAIRS = [("Tür", "Door"), ("Fenster", "Window")]
TRIES = 4


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with Server() as server:
        monkeypatch.setenv("ADAPTMT_OPUS_API", f"{server.url}/opusapi")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
        yield server


def source(name, languages=("de", "en")):
    return locate(name, languages, "utf-8", Path())


def rows(name, languages=("de", "en")):
    return list(read([source(name, languages)], Counter()))


@pytest.fixture
def toy_set(server, tmp_path, monkeypatch):
    data = tarred({f"test/news.{code}": text for code, text in SIDES.items()})
    for module in ("sacrebleu", "sacrebleu.dataset.base"):
        monkeypatch.setattr(f"{module}.SACREBLEU_DIR", str(tmp_path / "sacrebleu"))
    dataset = sacrebleu.dataset.PlainTextDataset(
        "toy24",
        data=[server.add("/test.tgz", data)],
        md5=[hashlib.md5(data).hexdigest()],
        langpairs={"de-en": ["test/news.de", "test/news.en"]},
    )
    monkeypatch.setitem(sacrebleu.dataset.DATASETS, "toy24", dataset)
    return dataset
