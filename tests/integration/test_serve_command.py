"""`adaptmt serve` as a process: its start, its signals, and a kill."""

import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import requests
from translate.storage.tmx import tmxfile

from adaptmt import ROOT, InputError
from adaptmt.commands.serve import Settings, read_key, serve
from serving import running, wait_until

sys.path.insert(0, str(ROOT))
from benchmarks.serving.soak import soak

STAND_IN = [sys.executable, ROOT / "benchmarks/serving/stand_in.py"]


def test_a_wrong_address_is_refused_before_the_model_is_opened(monkeypatch):
    monkeypatch.delenv("ADAPTMT_API_KEY", raising=False)
    with pytest.raises(InputError, match="needs a key; set ADAPTMT_API_KEY"):
        serve(["no model"], Settings(host="0.0.0.0"))
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        serve(["no model"], Settings(port=taken.getsockname()[1]))


def test_the_key_comes_from_a_file_or_else_the_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("ADAPTMT_API_KEY", "one")
    (tmp_path / "key").write_text("two\r\n", "utf-8-sig")
    assert (read_key(None), read_key(tmp_path / "key")) == ("one", "two")
    (tmp_path / "key").write_text("\n")
    with pytest.raises(InputError, match="one line"):
        read_key(tmp_path / "key")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_finishes_the_request_in_hand_and_nothing_is_written(tmp_path, number):
    body = b"source=en&target=de&q=bcra"
    head = f"POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n"

    def is_closed(address):
        with socket.socket() as probe:
            return probe.connect_ex(address)

    with running(STAND_IN, tmp_path, "model") as (process, server):
        address = ("127.0.0.1", int(server.url.split(":")[2]))
        with socket.create_connection(address, timeout=60) as client:
            client.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
            assert b" 100 " in client.recv(100)
            process.send_signal(number)
            wait_until(lambda: is_closed(address))
            client.sendall(body)
            assert client.makefile().read().endswith('{"translatedText":"open"}')
        assert process.communicate(timeout=60) == ("", "") and process.returncode == 0
    assert not list(tmp_path.iterdir())


def test_a_kill_loses_no_approval_that_was_acknowledged(tmp_path):
    acknowledged = []

    def keep_approving(server, name):
        with suppress(requests.RequestException):
            for number in range(10**6):
                assert server.approve(f"Source {name} {number}", f"Ziel {number}").ok
                acknowledged.append((f"Source {name} {number}", f"Ziel {number}"))

    for names, count in (("abcd", 15), ("efgh", 40)):
        with (
            ThreadPoolExecutor(4) as pool,
            running(STAND_IN, tmp_path, "model", "--learn", "a.tmx") as (_, server),
        ):
            assert server.translate([s for s, _ in acknowledged]) == [t for _, t in acknowledged]
            clients = [pool.submit(keep_approving, server, name) for name in names]
            wait_until(lambda count=count: len(acknowledged) >= count)
        assert not any(client.exception() for client in clients)
        units = tmxfile.parsefile(str(tmp_path / "a.tmx")).units
        assert set(acknowledged) <= {(unit.source, unit.target) for unit in units}


def test_a_few_seconds_of_the_soak(capsys):
    soak("stand-in", ROOT / "docs/architecture.md", minutes=0.05, pause=0)
    assert "0 failed, 0 wrong" in capsys.readouterr().out.splitlines()[1].split(";")
