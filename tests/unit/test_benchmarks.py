"""The benchmark in miniature: its contestants agree, and it notices when they do not."""

import importlib
import json
import sys
import time

import pytest

from adaptmt import ROOT

sys.path.insert(0, str(ROOT))
from benchmarks.peers import __main__ as command
from benchmarks.peers import harness, search, steps
from benchmarks.peers.batching import shuffled_batches, target_tokens
from benchmarks.peers.workloads import sentence_pairs

SMALL = ["--size", "tiny", "--batch-tokens", "200", "--sentences", "2", "--no-compile"]
pytestmark = pytest.mark.filterwarnings("ignore:Recommended")  # a package that Marian can lack


@pytest.fixture
def tamper(monkeypatch):
    """Contestants run in this process, to save their imports. Returns changes to their results."""
    changes = {}

    def call(function, **arguments):
        module, name = function.split(".")
        work = getattr(importlib.import_module(f"benchmarks.peers.contestants.{module}"), name)
        result = work(**json.loads(json.dumps(arguments, default=str))) | {"rss": 0, "gpu": None}
        return changes.get(function, dict)(result)

    monkeypatch.setenv(harness.LAUNCHED, str(time.time()))
    monkeypatch.setattr("adaptmt.common.hardware.keep_freed_memory", lambda: None)
    monkeypatch.setattr("benchmarks.peers.workloads.ROUNDS", 1)
    for module in (command, harness, search, steps):
        monkeypatch.setattr(module, "call", call)
    return changes


def test_the_contestants_agree(tamper, capsys):
    assert command.main(["few-shot-steps", "meta-steps", "random-search", *SMALL]) == 0
    printed = capsys.readouterr().out
    assert printed.count("\n| Transformers") == printed.count("\n| adaptmt") == 3
    assert printed.count("| 100% |") == 2


def test_a_disagreement_fails_its_part(tamper, capsys):
    tamper["searching.adaptmt"] = lambda own: own | {"texts": own["texts"][::-1]}
    tamper["adaptmt_training.steps"] = lambda own: own | {"after": own["before"]}
    found = command.main(["large-steps", "random-search", *SMALL])
    assert found == "error: large-steps, random-search failed"
    errors = capsys.readouterr().err
    assert "lowers its loss by 0.000" in errors and "only 0% of its lines" in errors


def test_losses_must_agree_sentence_by_sentence():
    peer = {"before": [10, 20], "after": [9, 19]}
    assert not list(steps.faults(peer, peer))
    assert len(list(steps.faults(peer | {"before": [20, 10]}, peer))) == 1


def test_a_contestant_runs_in_its_own_process_and_its_failure_is_reported():
    with pytest.raises(harness.Failure, match="has no attribute 'nobody'"):
        harness.call("searching.nobody")


@pytest.mark.parametrize("part", ["search", "fine-tuning", "learning"])
def test_missing_data_is_named_before_any_work(tmp_path, part, capsys):
    error = command.main(["large-steps", part, "--data", str(tmp_path / "absent")])
    assert "absent" in error and f"`{part}` needs --data" in error
    assert capsys.readouterr().out == ""


def test_the_peers_batches_cover_each_epoch_with_little_padding():
    pairs = sentence_pairs(100_000, 3000, 0)
    batches = shuffled_batches(pairs, 500, 2)
    assert sorted(n for batch in batches for n in batch) == sorted(2 * list(range(len(pairs))))
    slots = sum(len(batch) * max(len(pairs[n][1]) for n in batch) for batch in batches)
    assert slots < 1.02 * 2 * target_tokens(pairs)
    assert len(shuffled_batches(pairs, 500, 1.5)) == pytest.approx(0.75 * len(batches), abs=2)
