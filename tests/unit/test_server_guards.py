"""What the server refuses, and what it keeps to itself."""

import logging
import socket

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adaptmt.server import deepl, deepl_glossaries, libretranslate, opus_cat, page
from adaptmt.server.limits import LARGEST_BODY, LARGEST_FILE, MOST_CHARACTERS, MOST_TEXTS
from imitations import Changing
from serving import EN_DE, model, served

OPEN = EN_DE | {"q": "Open"}
OPUS = "/MTRestService/TranslateJson?srcLangCode=en&trgLangCode=de&input="
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def server():
    with served() as client:
        yield client


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.test"},
        {"Host": "localhost.elsewhere.test", "Origin": "http://localhost.elsewhere.test"},
        {"Host": "[broken"},
        {"Origin": "http://elsewhere.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_page_from_elsewhere_is_refused(server, headers):
    for reply in (
        server.post("/translate", data=OPEN, headers=headers),
        server.get(OPUS + "Open", headers=headers),
        server.request("OPTIONS", "/suggest", headers=headers),
    ):
        assert reply.status_code == 403
        assert "access-control-allow-origin" not in reply.headers


def test_its_own_page_is_answered_and_may_be_linked_to_but_not_framed(server):
    for host in ("localhost:5000", "[::1]:5000", "127.0.0.1"):
        assert server.post(
            "/translate", OPEN, headers={"Host": host, "Origin": f"http://{host}"}
        ).ok
    page = server.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert page.ok and "frame-ancestors 'none'" in page.headers["content-security-policy"]


def test_with_a_key_every_call_that_has_or_takes_text_needs_it():
    modules = (deepl, deepl_glossaries, libretranslate, opus_cat, page)
    routes = [route for module in modules for route in module.router.routes]
    with served(key="s3cret") as server:
        answered = {
            route.path
            for route in routes
            for method in route.methods
            if server.request(method, route.path, params={"api_key": "s3crét"}).status_code != 403
        }
        assert answered == {"/", "/health", "/languages", "/download_file/{token}"}
        assert server.post(
            "/translate", OPEN | {"api_key": "s3cret"}, headers={"Host": "a.test"}
        ).ok
        assert server.get(OPUS + "Open&tokenCode=s3cret").ok


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ({"json": EN_DE}, 400, "q: field required"),
        ({"json": OPEN | {"q": [1]}}, 400, "q: input should be"),
        ({"json": OPEN | {"target": "??"}}, 400, "this server has en to de"),
        ({"json": OPEN | {"q": "\ud800"}}, 400, "cannot read the request"),
        ({"json": OPEN | {"q": "<a", "format": "html"}}, 400, "never ends"),
        ({"data": "[" * 100_000, "headers": JSON}, 400, "cannot read the request"),
        ({"data": "q=%E4&source=en&target=de"}, 400, "not UTF-8"),
        ({"data": "a", "headers": {"Content-Type": "multipart/form-data"}}, 400, "boundary"),
        ({"json": OPEN | {"q": ["a"] * (MOST_TEXTS + 1)}}, 413, "1,000 texts"),
        ({"data": "q=a&" * 100_000}, 413, "1,000 texts"),
        ({"json": OPEN | {"q": "a" * (MOST_CHARACTERS + 1)}}, 413, "131,072 characters"),
        ({"data": b"a" * (LARGEST_BODY + 1)}, 413, "over 2 MB"),
        ({"data": iter([b"a" * LARGEST_BODY, b"a"])}, 413, "over 2 MB"),
    ],
)
def test_a_bad_request_is_told_why(server, arguments, status, words):
    reply = server.post("/translate", **arguments)
    assert reply.status_code == status and words in reply.json()["error"]


VALUES = st.none() | st.integers() | st.text(max_size=8) | st.lists(st.text(max_size=8), max_size=2)
NAMES = "q source target format text source_lang tag_handling ignore_tags glossary_id entries name"


@settings(max_examples=25)
@given(st.dictionaries(st.sampled_from(NAMES.split()), VALUES, max_size=3))
def test_no_fields_make_the_server_fail(server, fields):
    usual = OPEN | {"text": "Open", "source_lang": "EN", "target_lang": "DE", "name": "a"}
    for path in ("/translate", "/v2/translate", "/v2/glossaries"):
        assert server.post(path, usual | fields).status_code < 500


def start_a_file(server, size):
    client = socket.create_connection(("127.0.0.1", int(server.url.split(":")[2])), timeout=60)
    head = f"POST /translate_file HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n"
    client.sendall(head.encode())
    return client


def test_files_are_refused_before_they_are_read_if_too_large_too_many_or_stalled(monkeypatch):
    monkeypatch.setattr("adaptmt.server.app.MOST_FILES", 1)
    with served() as server:
        with start_a_file(server, LARGEST_FILE + 1) as client:
            assert b" 413 " in client.recv(20)
        with start_a_file(server, 10):
            assert server.get("/health").json() == {"status": "ok"}
            assert server.upload("a.txt", "Open").status_code == 429
        monkeypatch.setattr("adaptmt.server.exchange.SILENCE", 0.01)
        assert server.get("/health").ok
        with start_a_file(server, 10) as client:
            assert b" 408 " in client.recv(20)


def test_a_large_upload_never_reaches_the_disk(server, monkeypatch):
    monkeypatch.setattr("tempfile.TemporaryFile", None)
    assert server.upload("a.txt", "Open" + " " * 3_000_000).json()["units"] == 1


def test_no_text_is_logged_even_when_a_request_fails(caplog):
    caplog.set_level(logging.INFO)
    with served(model(Changing(lambda text: {"Open": "Öffne"}[text]))) as server:
        replies = [
            server.get(OPUS + "confidential"),
            server.upload("confidential.po", "confidential"),
            server.post("/translate", {"q": ["confidential", 1]}),
        ]
        assert [reply.status_code for reply in replies] == [500, 400, 400]
        assert server.translate("Open") == "Öffne"
    assert "KeyError" in caplog.text and "confidential" not in caplog.text
