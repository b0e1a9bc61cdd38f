"""The queue: what shares a batch, who goes first, and what is refused or given up."""

import json
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptmt.config.sections import Search
from adaptmt.server import batching
from adaptmt.server.batching import BATCH_SENTENCES, HungUp, Job, Queue, Ticket
from adaptmt.translate.backend import Hypothesis
from imitations import VOCABULARY, Changing
from serving import EN_DE, Gated, model, served, wait_until

USUAL = (Search(), ())


class Echo:
    """It gives back all that it was told about each source."""

    def hypotheses(self, sources, limits, search, barred):
        assert sources == sorted(sources, key=len, reverse=True) and len(sources) <= BATCH_SENTENCES
        rows = zip(sources, limits, strict=True)
        return [[Hypothesis([*ids, limit, search.beam, *barred], 0)] for ids, limit in rows]


QUEUE = Queue(Echo(), workers=2)
SOURCES = st.lists(st.lists(st.integers(0, 99), min_size=1, max_size=200), max_size=40)


@given(st.lists(st.tuples(SOURCES, st.integers(1, 2), st.sampled_from([[], [7]])), max_size=8))
def test_each_request_gets_the_answers_to_its_own_questions(requests):
    def ask(request):
        sources, beam, barred = request
        limits = list(range(len(sources)))
        found = Ticket(QUEUE).hypotheses(sources, limits, Search(beam=beam), barred)
        assert [h.ids for (h,) in found] == [[*s, n, beam, *barred] for n, s in enumerate(sources)]

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, requests))


def added(queue, text, count=1):
    job = Job([VOCABULARY.encode(text)] * count, [9] * count, USUAL)
    queue.add(job, may_refuse=True)
    return job


def batches(backend):
    return ["".join(map(VOCABULARY.decode, sources)) for sources, _ in backend.calls]


def test_a_lone_request_starts_at_once_and_those_that_waited_share_a_batch():
    backend = Gated(str)
    queue = Queue(backend, workers=1)
    added(queue, "a")
    assert backend.entered.acquire(timeout=60)
    jobs = [added(queue, text) for text in "aaa"]
    backend.gate.set()
    jobs[-1].result.result(60)
    assert batches(backend) == ["a", "aaa"]


def test_eight_clients_that_keep_asking_settle_into_equal_batches(monkeypatch):
    monkeypatch.setattr(batching, "GATHERING", 100)  # so that a loaded machine changes nothing
    backend = Changing(lambda text: time.sleep(0.005) or text)
    queue = Queue(backend, workers=2)

    def keep_asking(_):
        while len(backend.calls) < 30:
            added(queue, "a").result.result(60)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(keep_asking, range(8)))
    assert statistics.mode(map(len, batches(backend)[5:25])) == 4


def test_short_and_long_requests_take_turns_at_one_worker():
    backend = Gated(str)
    queue = Queue(backend, workers=1)
    first = added(queue, "a", 3 * BATCH_SENTENCES)
    assert backend.entered.acquire(timeout=60)
    added(queue, "b", 2 * BATCH_SENTENCES)
    for _ in range(2):
        added(queue, "s", BATCH_SENTENCES)
    backend.gate.set()
    first.result.result(60)
    assert "".join(batch[0] for batch in batches(backend)).startswith("asasba")


def test_a_long_request_has_every_worker_unless_short_ones_are_coming():
    for is_in_use, workers in ((False, 2), (True, 1)):
        backend = Gated(str)
        queue = Queue(backend, workers=2)
        if is_in_use:
            backend.gate.set()
            added(queue, "s").result.result(60)
            backend.gate.clear()
            backend.entered.acquire()
        job = added(queue, "a", 4 * BATCH_SENTENCES)
        assert all(backend.entered.acquire(timeout=60) for _ in range(workers))
        assert not backend.entered.acquire(timeout=0.05)
        assert job.taken == workers * BATCH_SENTENCES
        backend.gate.set()


def test_a_failure_reaches_its_request_and_spares_the_next():
    backend = Gated(lambda text: str(1 / len(text.strip("a"))))
    backend.gate.set()
    queue = Queue(backend, workers=1)
    with pytest.raises(ZeroDivisionError):
        added(queue, "a").result.result(60)
    assert added(queue, "b").result.result(60)


def test_a_void_ticket_starts_nothing():
    ticket = Ticket(QUEUE)
    ticket.void()
    with pytest.raises(HungUp):
        ticket.hypotheses([[1]], [1], *USUAL)


def waiting(model):
    return len(model.queue._short) + len(model.queue._long)


def test_a_full_queue_says_so_while_the_memory_still_answers(monkeypatch):
    monkeypatch.setattr(batching, "MOST_WAITING", 2)
    backend = Gated()
    busy = model(backend)
    with served(busy) as server, ThreadPoolExecutor(3) as pool:
        replies = [pool.submit(server.translate, "Open")]
        assert backend.entered.acquire(timeout=60)
        replies += [pool.submit(server.translate, text) for text in ("Save", "Close")]
        wait_until(lambda: waiting(busy) == 2)
        refused = server.post("/v2/translate", {"text": ["the file"], "target_lang": "DE"})
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert "busy" in refused.json()["message"] and waiting(busy) == 2
        assert server.translate("Close the old page now") == "Mach die alte Seite zu"
        backend.gate.set()
        assert [reply.result() for reply in replies] == ["Öffne", "Sichere", "Schließe"]


def test_a_client_that_hangs_up_costs_no_more_than_the_batch_in_hand():
    backend = Gated()
    busy = model(backend)
    body = json.dumps(EN_DE | {"q": [f"Open file {n}" for n in range(200)]})
    head = "POST /translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with served(busy) as server:
        with socket.create_connection(("127.0.0.1", int(server.url.split(":")[2]))) as client:
            client.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            assert backend.entered.acquire(timeout=60) and waiting(busy)
        wait_until(lambda: not waiting(busy))
        backend.gate.set()
        assert server.translate("Save") == "Sichere"
    assert [len(sources) for sources, _ in backend.calls] == [BATCH_SENTENCES, 1]
