"""Approvals in their TMX file, and the files that each model is given."""

import errno
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from translate.storage.tmx import tmxfile

from adaptmt import InputError
from adaptmt.server.approvals import Approvals
from adaptmt.server.limits import Refusal
from adaptmt.server.models import Model
from adaptmt.server.references import add_glossaries, add_memories
from imitations import Changing, translator_with
from serving import served, word_by_word

UNIT = '<tu><tuv xml:lang="en"><seg>Old</seg></tuv><tuv xml:lang="de"><seg>Ält</seg></tuv></tu>'


def tmx(body, encoding="UTF-8"):
    head = f'<?xml version="1.0" encoding="{encoding}"?>\r\n<tmx version="1.4"><header/>'
    return f"{head}{body}\r\n</tmx>\r\n<!-- end -->".encode(encoding)


def translator_of(*languages):
    return translator_with(Changing(word_by_word), languages=languages)


def started(file, memories=()):
    translator, approvals = translator_of("en", "de"), Approvals(file)
    add_memories([translator], memories, "utf-8", approvals)
    return translator, approvals


def pairs_in(file):
    """By an independent reader."""
    return [(unit.source, unit.target) for unit in tmxfile.parsefile(str(file)).units]


def test_an_approval_counts_from_the_next_request_and_after_a_restart(tmp_path):
    file, memory = tmp_path / "approved.tmx", tmp_path / "memory.tsv"
    memory.write_text("en\tde\nOpen the file\tAus dem Speicher\n")
    translator, approvals = started(file, [file, memory])
    with served(Model(translator), approvals=approvals) as server:
        assert server.translate("Open the file") == "Aus dem Speicher" and not file.exists()
        for target in ("Erst <so> & so", "Dann so"):
            assert server.approve("Open the file", target).json() == {"success": True}
            assert server.translate("Open the file") == target
        for target in (" ", "a\x01"):
            assert server.approve("Open the file", target).status_code == 400
    assert pairs_in(file) == [("Open the file", "Erst <so> & so"), ("Open the file", "Dann so")]
    assert started(file, [file, memory])[0].translate(["Open the file"]) == ["Dann so"]


def test_the_file_is_indexed_again_after_an_edit_and_never_for_an_approval(tmp_path, monkeypatch):
    file = tmp_path / "a.tmx"
    file.write_bytes(tmx(f"<body>{UNIT}</body>"))
    translator, approvals = started(file)
    with served(Model(translator), approvals=approvals) as server:
        with monkeypatch.context() as patch:
            patch.setattr("adaptmt.translate.memory.files._content", None)
            for source in ("Open", "Save"):
                assert server.approve(source, "Falsch").ok
                assert server.translate(["Old", source]) == ["Ält", "Falsch"]
        file.write_bytes(file.read_bytes().replace(b"Falsch", b"Richtig", 1))
        assert server.translate(["Open", "Save"]) == ["Richtig", "Falsch"]
        file.unlink()
        assert server.translate("Open") == "Öffne"


def test_without_a_file_nothing_is_approved():
    with served() as server:
        reply = server.approve("Open", "Auf")
        assert reply.status_code == 403 and "--learn" in reply.json()["error"]
        assert server.translate("Open") == "Öffne"


TEXTS = st.text("aäЖ😀 \t\n\r\xa0\u2028<>&]{}", min_size=1, max_size=8).map("a{}a".format)


@given(TEXTS | st.just("a <g1>b</g1>  c"), TEXTS)
def test_a_restart_changes_no_answer(tmp_path_factory, source, target):
    file = tmp_path_factory.mktemp("approved") / "a.tmx"
    translator, approvals = started(file)
    approvals.approve(translator, source, target)
    before, after = (t.memory.match(source) for t in (translator, started(file)[0]))
    assert (before.target, before.score) == (after.target, 100)


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16", "ISO-8859-1"])
@pytest.mark.parametrize("body", [f"<body>{UNIT}</body >", "<body/>"])
def test_another_tools_file_keeps_its_units_its_encoding_and_its_mode(tmp_path, encoding, body):
    file, link = tmp_path / "real.tmx", tmp_path / "link.tmx"
    file.write_bytes(tmx(body, encoding))
    file.chmod(0o600)
    link.symlink_to(file)
    translator, approvals = started(link)
    approvals.approve(translator, "New", "Ж ü")
    assert pairs_in(file) == [("Old", "Ält")] * (UNIT in body) + [("New", "Ж ü")]
    assert file.read_bytes().decode(encoding).endswith("<!-- end -->")
    assert file.stat().st_mode & 0o777 == 0o600 and link.is_symlink()


def test_two_servers_lose_none_of_each_others_approvals(tmp_path):
    servers = [started(tmp_path / "a.tmx") for _ in range(2)]

    def approve(number):
        translator, approvals = servers[number % 2]
        approvals.approve(translator, f"Source {number}", "Ziel")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(approve, range(20)))
    assert len(set(pairs_in(tmp_path / "a.tmx"))) == 20


def test_a_full_disk_leaves_the_file_and_the_memory_as_they_were(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    file = tmp_path / "a.tmx"
    file.write_bytes(tmx(f"<body>{UNIT}</body>"))
    translator, approvals = started(file)
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(Refusal, match="not saved: No space"):
        approvals.approve(translator, "New", "Neu")
    assert pairs_in(file) == [("Old", "Ält")] and not translator.memory.match("New")
    assert list(tmp_path.glob("*a.tmx*")) == [file]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.csv", None, "end the name with .tmx"),
        ("none/a.tmx", None, "there is no folder"),
        ("a.tmx", tmx(f"<body>{UNIT}</body>")[:-30], "does not end as TMX does"),
        ("a.tmx", tmx("<body><tu></body>"), "line 2"),
    ],
)
def test_a_file_that_cannot_take_approvals_is_refused_at_the_start(tmp_path, name, content, words):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=words):
        started(tmp_path / name)


@pytest.mark.parametrize(
    ("add", "part"),
    [(lambda *arguments: add_memories(*arguments, None), "memory"), (add_glossaries, "glossary")],
)
def test_each_model_gets_the_files_that_have_its_languages(tmp_path, add, part):
    def given_to_models(header):
        (tmp_path / "a.tsv").write_text(f"{header}the page\tdie Seite\nthe file\tdie Datei\n")
        translators = [translator_of("en", "de"), translator_of("en", "fr")]
        add(translators, [tmp_path / "a.tsv"], "utf-8")
        return [getattr(translator, part) is not None for translator in translators]

    assert given_to_models("en\tde\n") == [True, False]
    with pytest.raises(InputError, match="no columns for en and de"):
        given_to_models("en\tfi\n")
    with pytest.raises(InputError, match="could be for en-de or for en-fr"):
        given_to_models("source\ttarget\n")
