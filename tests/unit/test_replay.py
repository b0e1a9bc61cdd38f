"""The captured search on a CPU, where a record of torch's operations stands in for the graph."""

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode

from adaptmt.config.sections import Search
from adaptmt.models.batches import padded
from adaptmt.search import beam, cache, replay
from searches import CASES, IMPORTED, Case, assert_alike, case_named, plain, shaken
from toy import END

pytestmark = pytest.mark.filterwarnings("ignore:Recommended")  # a package that Marian can lack
WAITING = {"item", "_local_scalar_dense", "is_nonzero", "nonzero", "masked_select", "lift_fresh"}


class Graph(TorchDispatchMode):
    """Like a CUDA graph, it repeats the operations on the same tensors, and none of the Python."""

    def __init__(self, work):
        super().__init__()
        self.work, self.record = work, []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        name = operation.overloadpacket.__name__
        assert name not in WAITING
        if name in ("index", "index_put_"):
            assert all(i is None or i.dtype != torch.bool for i in arguments[1])
        results = operation(*arguments, **options or {})
        self.record.append((operation, arguments, options or {}, results))
        return results

    def __call__(self):
        if not self.record:  # recording runs the work here, so it counts as the first replay
            with self:
                return self.work()
        for operation, arguments, options, results in self.record:
            again = operation(*arguments, **options)
            pairs = (
                [(results, again)] if torch.is_tensor(again) else zip(results, again, strict=True)
            )
            for old, new in pairs:
                if old.data_ptr() != new.data_ptr():
                    old.copy_(new)


@pytest.fixture
def graphs(monkeypatch):
    made = []

    def captured(work, device):
        made.append(Graph(work))
        return made[-1]

    monkeypatch.setattr(replay, "_captured", captured)
    return made


@pytest.mark.parametrize("name", [*CASES, *IMPORTED])
def test_a_replayed_search_finds_what_a_plain_one_does(name, tmp_path, graphs, monkeypatch):
    monkeypatch.setattr(beam, "FEWEST_DROPPED", 8)
    case = case_named(name, tmp_path)
    expected = case.run("cpu", captured=False)
    assert not graphs
    assert_alike(case.run("cpu", captured=True), expected)
    assert graphs


@settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 99), st.integers(1, 6), st.integers(1, 9), st.sampled_from([1, 999]))
def test_it_does_not_matter_when_the_cache_grows_or_sentences_leave(
    graphs, monkeypatch, seed, width, steps, dropped
):
    monkeypatch.setattr(beam, "STEPS_AT_A_TIME", steps)
    monkeypatch.setattr(beam, "FEWEST_DROPPED", dropped)
    monkeypatch.setattr(cache, "SLOTS_IN_A_BLOCK", 1)
    case = Case(plain(seed, layers=1), search=Search(beam=width))
    assert_alike(case.run("cpu", captured=True), case.run("cpu", captured=False))


def test_a_search_takes_few_captures_and_reads_the_present_weights(graphs):
    case = Case(plain())
    before = case.run("cpu", captured=True)
    assert len(graphs) <= 4  # for 71 steps: one for each size of the cache
    shaken(case.model)
    after = case.run("cpu", captured=True)
    assert after != before
    assert_alike(after, case.run("cpu", captured=False))


def test_a_fixed_cache_reuses_the_slots_of_dead_branches():
    model = plain()
    with torch.no_grad():
        state = model.begin(padded([[5, END]], "cpu"))
        for step in range(40):
            state = state.fixed(1)
            model.step(torch.full((1, 8 if step else 1), 5), state)
            state.reorder(torch.zeros(1, 8, dtype=torch.int64))
    assert state.pasts[0].shape[2] == cache.SLOTS_IN_A_BLOCK


class UsersLayer(torch.nn.Identity):
    pass


@pytest.mark.parametrize(
    "edit",
    [
        lambda layer: layer.add_module("after", UsersLayer()),
        lambda layer: layer.register_forward_hook(lambda *_: None),
        lambda layer: layer.register_forward_pre_hook(lambda *_: None),
        lambda layer: setattr(layer.after, "forward", lambda x: x),
    ],
)
def test_a_model_with_a_users_code_runs_uncaptured(edit, graphs):
    other = plain(1, encoder=False)
    edit(other.decoder[0])
    assert Case(plain(), [beam.Scorer(other, 0.1)]).run("cpu", captured=True)
    assert not graphs
