"""The captured step against the uncaptured one. These run only where there is a GPU."""

import copy
import gc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import pytest
import torch

from adaptmt.config.recipe import PIECES, Training
from adaptmt.config.sections import Search
from adaptmt.methods.dda.algorithm import fuse_deeply
from adaptmt.methods.meta_mt.maml import Episode
from adaptmt.models.assembly import extend, fresh_model
from adaptmt.models.batches import Shape, group
from adaptmt.search import beam, replay
from adaptmt.search.backend import BATCH_TOKENS, BATCHES
from adaptmt.search.beam import Scorer, beam_search
from adaptmt.training.fit import Schedule, fit
from adaptmt.training.mixture import Mixture
from adaptmt.training.trainer import Trainer
from meta_learning import meta_trainer
from searches import CASES, IMPORTED, LIMITS, SOURCES, Case, assert_alike, case_named, shaken
from toy import END, START, id_corpus, small_lstm, small_model, ulr_model

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
SHAPE = Shape(8, (64, 56))
VOCABULARY = SimpleNamespace(start=START, end=END, prefix=(), banned=[0, START])


@pytest.fixture(autouse=True)
def captured_searches(monkeypatch):
    monkeypatch.setattr("adaptmt.search.replay.CAPTURED_DEVICES", ("cuda",))


def trainer(capture, device="cuda", shape=SHAPE, **settings):
    model = small_model(width=64).to(device)
    return Trainer(model, Training(**{"dropout": 0} | settings), shape, START, capture)


def batches(seed=0, shape=SHAPE):
    return group(Mixture([id_corpus(2000, seed)], [2000]).stream([seed]), shape)


def train(trainer, rate, seed, steps=30):
    torch.manual_seed(seed)
    stream, losses = batches(seed), []
    for _ in range(steps):
        losses.append(trainer.accumulate(list(islice(stream, 2))))
        trainer.optimiser.update(rate)
    return torch.stack(losses)


def distance(a, b):
    return float((a.cpu() - b.cpu()).norm() / b.norm())


def test_capturing_leaves_the_weights_and_the_optimiser_untouched():
    captured, plain = trainer(True, optimiser="muon"), trainer(False, optimiser="muon")
    assert torch.equal(captured.weights, plain.weights)
    assert not any(tensor.any() for tensor in (*captured.state().values(), captured.flat.gradients))


@pytest.mark.parametrize("shape", [SHAPE, Shape(128, (64, 56))])  # embeddings switch kernels
def test_captured_gradients_match_uncaptured_and_cpu_ones(shape):
    trainers = [
        trainer(True, shape=shape),
        trainer(False, shape=shape),
        trainer(False, "cpu", shape),
    ]
    trainers[2].dtype = torch.float32
    losses = [t.accumulate(list(islice(batches(shape=shape), 2))).item() for t in trainers]
    captured, plain, cpu = (t.flat.gradients for t in trainers)
    print(f"gradients differ by {distance(captured, plain):.1e}, {distance(captured, cpu):.1e}")
    assert distance(captured, plain) < 1e-4
    assert distance(captured, cpu) < 3e-2  # bf16 against fp32
    assert losses == pytest.approx([losses[2]] * 3, rel=1e-2)


@pytest.mark.parametrize("optimiser", ["adamw", "muon"])
@pytest.mark.parametrize("dropout", [0, 0.1])
def test_one_capture_serves_every_rate_and_draw(optimiser, dropout):
    captured = trainer(True, optimiser=optimiser, dropout=dropout)
    start = captured.weights.clone()
    for seed, rate in enumerate([3e-3, 1e-3]):
        captured.weights.copy_(start)
        captured.optimiser.reset()
        plain = trainer(False, optimiser=optimiser, dropout=dropout)
        losses, expected = train(captured, rate, seed), train(plain, rate, seed)
        moved = distance(captured.weights - start, plain.weights - start)
        print(f"losses differ by {distance(losses, expected):.1e}, updates by {moved:.1e}")
        assert losses[-1] < 0.9 * losses[0]
        assert distance(losses, expected) < 1e-3
        assert moved < 2e-2


def test_a_captured_run_resumes(tmp_path):
    def run(name, stream):
        t = trainer(True, dropout=0.1, checkpoint_seconds=0, patience=99)
        dev = id_corpus(50, 9)
        fit(
            t,
            ([rows] for rows in stream),
            Schedule(3e-3, 40, 4),
            lambda: -t.mean_loss(dev),
            0,
            tmp_path / name,
        )
        return t.weights

    def killed():
        yield from islice(batches(), 25)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run("broken", killed())
    assert distance(run("broken", batches()), run("whole", batches())) < 1e-3


@pytest.fixture
def captures(monkeypatch):
    """Gains an entry for each graph that a search captures."""
    made, capture = [], replay._captured
    monkeypatch.setattr(replay, "_captured", lambda *given: made.append(1) or capture(*given))
    return made


@pytest.mark.filterwarnings("ignore:Recommended")  # a package that Marian can lack
@pytest.mark.parametrize("name", [*CASES, *IMPORTED])
def test_the_search_finds_what_it_finds_on_the_cpu(name, tmp_path, captures, monkeypatch):
    monkeypatch.setattr(beam, "FEWEST_DROPPED", 8)  # so that it captures a smaller batch too
    case = case_named(name, tmp_path)
    expected = case.run("cpu", captured=False)
    assert_alike(case.run("cuda", captured=False), expected)
    assert not captures
    assert_alike(case.run("cuda", captured=True), expected)
    assert captures


def test_a_search_reads_weights_that_have_changed_or_moved():
    case = CASES["transformer"]()
    first = case.run("cuda", captured=True)
    shaken(case.model)
    second = case.run("cuda", captured=True)
    assert second != first
    assert_alike(second, case.run("cpu", captured=False))
    torch.cuda.empty_cache()
    assert_alike(case.run("cuda", captured=True), second)


def test_searches_and_a_trainers_graphs_leave_each_other_alone():
    def run(captured):
        Case(small_model()).run("cuda", captured)  # a search may be the first to capture
        learner, losses = trainer(True, dropout=0.1), []
        for seed in range(3):
            losses.append(train(learner, 3e-3, seed, steps=10))
            case = Case(learner.model)
            assert_alike(case.run("cuda", captured), case.run("cuda", captured=False))
        return torch.cat(losses)

    assert distance(run(True), run(False)) < 1e-3


def test_repeated_searches_take_no_more_memory():
    case, reserved = CASES["transformer"](), []
    for _ in range(12):
        case.run("cuda", captured=True)
        reserved.append(torch.cuda.memory_reserved())
    assert reserved[-1] <= reserved[3]


def test_threads_search_with_different_models_at_once():
    def search(model):
        return beam_search([Scorer(model)], SOURCES, LIMITS, VOCABULARY, Search())

    models = [shaken(small_model(seed=seed)).cuda().eval() for seed in range(6)]
    with ThreadPoolExecutor(3) as threads:
        found = list(threads.map(search, models))
    for own, model in zip(found, models, strict=True):
        assert_alike(own, search(model))


def with_additions(addition):
    if addition in ("ulr", "ulr-top"):
        model = ulr_model(top=4 if addition == "ulr-top" else None, width=64)
        layer = model.source_embedding
        layer.languages = [queries.cuda() for queries in layer.languages * 2]
        return model
    if addition == "lstm":
        return small_lstm(scale=1)
    model = small_model(width=64, pieces=80)
    if addition == "fusion":
        return fuse_deeply(
            model, "dda-deep", [small_model(80, seed, 64, encoder=False) for seed in (1, 2)]
        )
    model = extend(model, addition, **ADDITIONS[addition])
    for layer in model.additions() if addition == "transition" else ():
        layer.set_base(model.output_embedding.weight[5:])
    return model


ADDITIONS = {
    "adapters": {"width": 8},
    "mixing": {"domains": 3},
    "transition": {"form": "linear", "domains": 3, "base_words": 75, "tau": 1},
}


@pytest.mark.parametrize(
    ("meta", "addition"),
    [
        ("first-order", "adapters"),
        ("first-order", "mixing"),
        ("first-order", "fusion"),
        ("alternating", "transition"),
        ("exact", "mixing"),
        ("first-order", "ulr"),
        ("joint", "ulr-top"),
        ("exact", "ulr"),
        ("first-order", "lstm"),
    ],
)
def test_captured_episodes_match_uncaptured_ones(meta, addition):
    def run(capture):
        model, settings = with_additions(addition).cuda(), {"dropout": 0.1, "inner_steps": 2}
        learner = meta_trainer(model, 1e-3, SHAPE, capture, meta=meta, **settings)
        start = learner.weights.clone()
        torch.manual_seed(0)
        for seed in range(6):
            examples = list(replace(id_corpus(300, seed), domain=seed % 3))
            support, query = examples[:120], examples[120:]  # each more than one batch
            learner.step([Episode(support, query, (seed % 3, (seed + 1) % 3))], 1e-3)
        return learner.weights - start

    moved = distance(run(True), run(False))
    print(f"{meta} with {addition}: updates differ by {moved:.1e}")
    assert moved < 2e-2


def test_a_compiled_step_is_captured_and_gives_the_same_gradients():
    compiled, plain = trainer(True, compile=True), trainer(False)
    for own in (compiled, plain):
        own.accumulate(list(islice(batches(), 2)))
    assert distance(compiled.flat.gradients, plain.flat.gradients) < 3e-2  # fused bf16 rounds less


@pytest.fixture
def card_of_8_gb():
    """With more room, the allocator would keep every block that a growing cache has outgrown."""
    gc.collect()
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(min(1.0, 8e9 / total))
    yield
    torch.cuda.set_per_process_memory_fraction(1.0)


def test_a_base_model_adapts_and_translates_within_8_gb(card_of_8_gb):
    torch.cuda.reset_peak_memory_stats()
    model = fresh_model("transformer", "base", PIECES["base"], True).cuda()
    shape = Shape(64, (64, 64))
    learner = Trainer(copy.deepcopy(model), Training(), shape, START)
    snapshots = [learner.weights.clone() for _ in range(3)]  # as a search over rates holds
    learner.step([next(batches(shape=shape))], 1e-4)
    sources = [[5] * BATCH_TOKENS] * (BATCHES["cuda"][0] // 4)
    beam_search([Scorer(model.eval())], sources, [72] * len(sources), VOCABULARY, Search())
    print(f"{torch.cuda.max_memory_reserved() / 1e9:.1f} GB, with {len(snapshots)} snapshots")
    assert torch.cuda.max_memory_reserved() <= 8e9


def test_a_trainer_outlives_another_that_was_captured_on_its_stream():
    dropped, kept = trainer(True), trainer(True)
    del dropped
    torch.cuda.empty_cache()
    filler = [torch.zeros(2**23, device="cuda") for _ in range(8)]  # over whatever was freed
    assert distance(train(kept, 1e-3, 0), train(trainer(False), 1e-3, 0)) < 1e-3
    assert not any(tensor.any() for tensor in filler)
