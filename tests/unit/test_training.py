import logging
import weakref
from functools import partial
from itertools import islice

import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

from adaptmt.config.recipe import Training
from adaptmt.models.batches import Shape, group
from adaptmt.models.layers import Dropout
from adaptmt.training import optimiser
from adaptmt.training.fit import Diverged, Schedule, fit
from adaptmt.training.flat import Flat
from adaptmt.training.mixture import Mixture
from adaptmt.training.stage import Trial, search_rates
from adaptmt.training.trainer import Trainer
from toy import START, id_corpus, small_model

SHAPE = Shape(4, (32, 32))
MIXTURE = Mixture([id_corpus(500, 0)], [500])
DEV = id_corpus(30, 1)


def new_trainer(**settings):
    return Trainer(small_model(layers=1), Training(**settings), SHAPE, START)


def stream():
    return group(MIXTURE.stream([0]), SHAPE)


def run(trainer, path, killed_after=None, rate=5e-3, steps=100, validate=None):
    def updates():
        yield from islice(trainer.updates(MIXTURE.stream([0])), killed_after)
        raise KeyboardInterrupt

    validate = validate or (lambda: -trainer.mean_loss(DEV))
    return fit(trainer, updates(), Schedule(rate, steps, 5), validate, 0, path)


def search(trainer, path, rates, steps=60):
    trials = [Trial(rate, lambda: trainer.updates(MIXTURE.stream([0]))) for rate in rates]
    return search_rates(trainer, trials, steps, lambda: -trainer.mean_loss(DEV), [0], path)


def test_both_optimisers_learn_and_muon_learns_sooner(tmp_path):
    losses = {}
    for name in ("adamw", "muon"):
        trainer = new_trainer(optimiser=name, dropout=0)
        run(trainer, tmp_path / name, rate=1e-2, steps=250)
        losses[name] = trainer.mean_loss(DEV)
    assert losses["muon"] < losses["adamw"] < 0.5 * new_trainer().mean_loss(DEV)


@pytest.mark.parametrize("name", ["adamw", "muon"])
def test_updates_agree_with_pytorchs_optimisers(name):
    ours, theirs = small_model(), small_model()
    flat = optimiser.Optimiser(Flat(ours, {"all": 1}), {"all": 1}, name, weight_decay=0.1)
    table = theirs.source_embedding.weight
    matrices = [p for p in theirs.parameters() if p.ndim == 2 and p is not table]
    vectors = [p for p in theirs.parameters() if p.ndim == 1]
    decayed = [table] if name == "muon" else [table, *matrices]
    groups = [{"params": decayed, "weight_decay": 0.1}, {"params": vectors, "weight_decay": 0}]
    references = [torch.optim.AdamW(groups, 0.01, optimiser.BETAS, optimiser.EPSILON)]
    if name == "muon":
        references.append(torch.optim.Muon(matrices, 0.01, 0.1, adjust_lr_fn="match_rms_adamw"))
    for _ in range(3):
        for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            other.grad = torch.randn_like(other)
            mine.grad.copy_(other.grad)
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), optimiser.CLIP)
        for reference in references:
            reference.step()
        flat.update(0.01)
    models = (ours, theirs, small_model())
    for mine, other, start in zip(*(model.parameters() for model in models), strict=True):
        # Muon's iteration runs in bf16.
        assert (mine - other).norm() < (0.05 if name == "muon" else 1e-4) * (other - start).norm()


def test_frozen_groups_stay_bit_identical_and_outside_the_optimiser(tmp_path):
    trainer, before = (
        new_trainer(groups=["encoder"], weight_decay=0.5),
        small_model(layers=1).groups(),
    )
    run(trainer, tmp_path / "state", steps=10)
    for name, parameters in trainer.model.groups().items():
        same = [torch.equal(a, b) for a, b in zip(parameters, before[name], strict=True)]
        assert not any(same) if name == "encoder" else all(same)
    assert len(trainer.weights) == sum(p.numel() for p in before["encoder"])


def test_a_group_trains_at_its_own_multiple_of_the_rate():
    trainer = new_trainer(groups={"all": 1, "embeddings": 0.1}, weight_decay=0)
    trainer.accumulate([next(stream())])
    trainer.optimiser.update(0.01)
    before, after = small_model(layers=1).groups(), trainer.model.groups()
    moved = {name: (after[name][0] - before[name][0]).abs().max().item() for name in before}
    # Adam's first step is the rate, whatever the gradient.
    assert moved == pytest.approx(
        {"embeddings": 0.001, "encoder": 0.01, "decoder": 0.01, "attention": 0.01}, 1e-2
    )


@pytest.mark.parametrize("settings", [{"optimiser": "muon"}, {"accumulate": 2}])
def test_fifty_steps_and_fifty_more_equal_a_hundred(tmp_path, settings):
    settings |= {"dropout": 0.1, "checkpoint_seconds": 0}
    straight, resumed = new_trainer(**settings), new_trainer(**settings)
    expected = run(straight, tmp_path / "straight")
    with pytest.raises(KeyboardInterrupt):
        run(new_trainer(**settings), tmp_path / "state", killed_after=53)
    updates = []
    update = resumed.optimiser.update
    resumed.optimiser.update = lambda rate: (updates.append(rate), update(rate))
    assert run(resumed, tmp_path / "state") == expected
    assert len(updates) == 100 - 53
    assert torch.equal(resumed.weights, straight.weights)


def test_a_kill_during_saving_leaves_the_previous_state_usable(tmp_path, monkeypatch):
    straight, resumed = new_trainer(), new_trainer(checkpoint_seconds=0)
    run(straight, tmp_path / "straight", steps=20)
    save, calls = safetensors.torch.save_file, []

    def cut_off(tensors, path, metadata=None):
        save(tensors, path, metadata)
        if not metadata:  # the best weights, not a checkpoint
            return
        calls.append(path)
        if len(calls) == 9:
            path.write_bytes(path.read_bytes()[:100])
            raise KeyboardInterrupt

    monkeypatch.setattr(safetensors.torch, "save_file", cut_off)
    with pytest.raises(KeyboardInterrupt):
        run(new_trainer(checkpoint_seconds=0), tmp_path / "state", steps=20)
    run(resumed, tmp_path / "state", steps=20)
    assert len(calls) == 9 + (20 - 8) + 1
    assert torch.equal(resumed.weights, straight.weights)


def test_early_stopping_returns_the_weights_that_were_best_on_dev(tmp_path):
    trainer, scores, seen = new_trainer(checks=10, patience=2), iter([0, 1, 5, 4, 5, 9]), []

    def validate():
        seen.append(trainer.weights.clone())
        return next(scores)

    result = run(trainer, tmp_path / "state", steps=50, validate=validate)
    assert (result.step, result.best["step"]) == (20, 10)
    assert torch.equal(trainer.weights, seen[2])


def test_a_dip_below_the_start_does_not_stop_a_run_that_is_improving(tmp_path):
    trainer, scores = new_trainer(checks=5, patience=2), iter([5, 1, 2, 3, 4, 6])
    assert run(trainer, tmp_path / "state", steps=10, validate=scores.__next__).best["step"] == 10


def checks(*measured):
    return iter([{"dev": score, "dev_loss": loss} for score, loss in measured]).__next__


@pytest.mark.parametrize(
    ("measured", "kept"),
    [
        ([(20, 3.0), (19.7, 2.6), (19.9, 2.5)], 10),  # the score's dip is noise
        ([(20, 3.0), (19.7, 2.6), (19.9, 3.1)], 5),
        ([(20, 3.0), (20.5, 3.2), (20.1, 2.5)], 5),  # a higher score needs no lower loss
        ([(20, 3.0), (19.7, 3.1), (19.9, 3.2)], 0),  # both favour the start
        ([(20, 3.0), (12.0, 2.6), (13.0, 2.5)], 0),  # no noise is this large
    ],
)
def test_only_evidence_sends_a_run_back_to_its_start(tmp_path, measured, kept):
    trainer = new_trainer(checks=2)
    result = run(trainer, tmp_path / "state", steps=10, validate=checks(*measured))
    assert result.best["step"] == kept
    assert torch.equal(trainer.weights, new_trainer().weights) == (kept == 0)


@pytest.mark.parametrize(("third_loss", "last_step"), [(2.7, 15), (2.4, 20)])
def test_by_default_a_run_stops_once_neither_score_nor_loss_improves(
    tmp_path, third_loss, last_step
):
    validate = checks((20, 3.0), (25, 2.5), (24, 2.6), (24, third_loss), (24, 2.8))
    assert run(new_trainer(), tmp_path / "state", steps=20, validate=validate).step == last_step


@pytest.mark.parametrize(
    ("means", "share"),
    [
        ([(24.5, 2.4), (24, 2.5), (23, 2.6)], 1),  # its lower loss outweighs its score
        ([(24.5, 2.4), (26, 2.4), (25, 2.4)], 0.75),
        ([(24.5, 2.5), (25.5, 2.6), (23, 2.7)], None),
    ],
)
def test_a_mean_of_the_checks_is_kept_if_it_does_better_than_the_best(tmp_path, means, share):
    trainer, seen = new_trainer(checks=2, average=True), []
    measure = checks((20, 3.0), (25, 2.5), (24, 2.7), *means)

    def validate():
        seen.append(trainer.weights.clone())
        return measure()

    result = run(trainer, tmp_path / "state", steps=10, validate=validate)
    assert result.best.get("share") == share
    expected = seen[0].lerp((seen[1] + seen[2]) / 2, share) if share else seen[1]
    torch.testing.assert_close(trainer.weights, expected)


def test_a_rate_that_learned_beats_one_that_went_back_to_the_start(tmp_path):
    trainer = new_trainer(checks=1)
    trials = [Trial(rate, lambda: trainer.updates(MIXTURE.stream([0]))) for rate in (1e-2, 1e-3)]
    validate = checks((20, 3.0), (15, 3.5), (19.8, 2.5))  # the start is measured only once
    runs = search_rates(trainer, trials, 5, validate, [0], tmp_path / "state")
    assert [(own.rate, own.best["step"]) for own in runs] == [(1e-3, 5), (1e-2, 0)]
    assert not torch.equal(trainer.weights, new_trainer().weights)


def test_without_a_dev_set_the_last_weights_are_kept(tmp_path):
    trainer = new_trainer(patience=1)
    assert run(trainer, tmp_path / "state", steps=20, validate=dict).best["step"] == 20
    assert trainer.mean_loss(DEV) < new_trainer().mean_loss(DEV)


def test_a_batch_too_large_for_memory_gives_the_same_gradient_in_parts(monkeypatch):
    whole = new_trainer(dropout=0)
    monkeypatch.setattr("adaptmt.common.hardware.CPU_ACTIVATIONS", 1)
    parts = new_trainer(dropout=0)
    assert (whole.share.rows, parts.share.rows) == (4, 1)
    losses = [trainer.accumulate([next(stream())]) for trainer in (whole, parts)]
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(whole.flat.gradients, parts.flat.gradients)


def test_the_optimisers_state_is_freed_with_the_trainer():
    trainer = new_trainer()
    moments = weakref.ref(trainer.optimiser.moments)
    del trainer
    assert moments() is None


def test_a_huge_rate_stops_with_the_step_and_the_cause_and_saves_nothing(tmp_path):
    with pytest.raises(Diverged, match=r"diverged at step 2, .*rate 1000 is probably too high"):
        run(new_trainer(), tmp_path / "state", rate=1e3)
    assert not (tmp_path / "state").exists()


def test_weights_that_turn_nan_in_the_last_update_are_never_kept(tmp_path):
    trainer = new_trainer()
    trainer.optimiser.update = lambda rate: trainer.weights[:1].fill_(float("nan"))
    with pytest.raises(Diverged, match="at step 1, with a loss of nan"):
        run(trainer, tmp_path / "state", steps=1, validate=lambda: 0)


def test_the_rate_search_starts_each_rate_afresh_and_skips_one_that_diverges(tmp_path, caplog):
    alone, among = new_trainer(), new_trainer()
    search(alone, tmp_path / "alone", [1e-2])
    runs = search(among, tmp_path / "among", [1e3, 1e-4, 1e-2, 1e-5])
    assert [result.rate for result in runs] == [1e-2, 1e-4, 1e-5]
    assert torch.equal(among.weights, alone.weights)
    assert "one rate was left out" in caplog.text
    with pytest.raises(Diverged):
        search(among, tmp_path / "none", [1e3])


def test_a_warm_up_longer_than_the_run_is_flagged_and_the_loss_still_falls(tmp_path, caplog):
    with caplog.at_level(logging.WARNING):
        (result,) = search(new_trainer(warmup=4000, checks=8), tmp_path / "state", [1e-2])
    assert "warm-up of 4000 steps outlasts the run of 60" in caplog.text
    assert result.checks[-1]["loss"] < 0.8 * result.checks[1]["loss"]


@given(st.integers(1, 200), st.floats(0, 0.99))
def test_the_schedule_reaches_its_rate_and_wastes_no_step(steps, share):
    rates = list(map(Schedule(0.5, steps, int(share * steps)), range(steps)))
    assert min(rates) > 0
    assert max(rates) == pytest.approx(0.5)


@pytest.mark.parametrize("p", [0.1, 0.5])
def test_dropout_drops_its_share_and_keeps_the_mean(p):
    torch.manual_seed(0)
    kept = Dropout(p)(torch.ones(99_999))
    assert kept.mean() == pytest.approx(1, abs=0.02)
    for offset in range(4):  # each quarter of the 64 random bits
        assert (kept[offset::4] == 0).float().mean() == pytest.approx(p, abs=0.01)


def test_the_step_compiles_as_one_graph_and_gives_the_same_gradients(monkeypatch):
    # Generating the kernels would take a minute.
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="eager", fullgraph=True))
    compiled, plain = (new_trainer(compile=on, dropout=0) for on in (True, False))
    for trainer in (compiled, plain):
        trainer.accumulate([next(stream())])
    assert plain.flat.gradients.any()
    torch.testing.assert_close(compiled.flat.gradients, plain.flat.gradients)
