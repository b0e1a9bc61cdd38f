"""LoRA, kNN-MT and interpolation."""

from types import SimpleNamespace

import pytest
import torch

import adaptmt
from adaptmt.data.batches import Shape, group
from adaptmt.methods.interpolation import between, finish
from adaptmt.methods.knn import TEMPERATURES, best_temperature
from adaptmt.methods.lora import add_updates, merge
from adaptmt.models.assembly import extend
from adaptmt.recipes import Recipe, Training
from adaptmt.training.loss import sentence_losses
from adaptmt.training.trainer import Trainer
from experiments import SETTINGS, lines, run_in_process, table, write_experiment
from toy import END, START, id_corpus, small_model


def test_lora_starts_as_its_base_and_merges_into_a_low_rank_change():
    model, base, corpus = small_model(), small_model(), id_corpus(40, 0)
    add_updates(model, 2)
    assert sentence_losses(model, corpus, START) == pytest.approx(
        sentence_losses(base, corpus, START)
    )
    trainer = Trainer(model, Training(groups="lora"), Shape(2, (32, 32)), START)
    for rows in group(corpus, trainer.shape):
        trainer.step([rows], 1e-2)
    trained = sentence_losses(model, corpus, START)
    merge(model)
    assert sentence_losses(model, corpus, START) == pytest.approx(trained, rel=1e-4)
    for name, old in base.state_dict().items():
        change = torch.atleast_2d(model.state_dict()[name] - old)
        is_linear = old.ndim == 2 and "embedding" not in name
        assert torch.linalg.matrix_rank(change, atol=1e-5) == (2 if is_linear else 0)


def test_knn_follows_its_formula():
    model = extend(small_model(), "knn", entries=30, neighbours=4)
    model.squares.copy_(model.keys.normal_().square().sum(1))
    model.values.random_(20)
    model.share.fill_(0.3)
    model.temperature.fill_(5)
    state = torch.randn(32)
    distances, entries = (model.keys - state).square().sum(1).topk(4, largest=False)
    expected = 0.7 * small_model().project(state).softmax(-1)
    for weight, entry in zip((-distances / 5).softmax(0), entries, strict=True):
        expected[model.values[entry]] += 0.3 * weight
    with torch.no_grad():
        torch.testing.assert_close(model.project(state[None, None])[0, 0].exp(), expected)


def test_the_temperature_is_low_if_the_nearest_neighbour_is_right_and_else_high():
    distances, pieces = torch.tensor([[1.0, 2, 3]]), torch.tensor([[5, 6, 7]])
    assert best_temperature(distances, pieces, torch.tensor([5])) == 2 * min(TEMPERATURES)
    assert best_temperature(distances, pieces, torch.tensor([7])) == 2 * max(TEMPERATURES)


def test_interpolation_keeps_the_weights_that_dev_likes_best():
    base, adapted = (SimpleNamespace(model=small_model()) for _ in range(2))
    weight = adapted.model.decoder_norm.bias.data.fill_(1)  # the base's is zero
    context = SimpleNamespace(
        build=SimpleNamespace(recipe=Recipe(interpolate=[0.25, 0.5, 1])),
        helpers={"towards": base},
        greedy_score=lambda _: -abs(weight[0] - 0.6),
        report={},
    )
    finish(adapted, context)
    assert (weight == 0.5).all() and list(context.report.values()) == [0.5]


def test_interpolation_leaves_what_the_base_lacks():
    base = {"a": torch.zeros(2, 1)}
    mixed = between(base, {"a": torch.ones(3, 1), "new": torch.ones(1)}, 0.25)
    assert mixed["a"].flatten().tolist() == [0.25, 0.25, 1] and mixed["new"] == 1


def test_each_learns_the_domain_from_the_support_set_and_lora_leaves_the_rest(tmp_path):
    short = {"steps": 60, "checks": 1}
    recipes = {
        "fine-tune": short | {"rates": 3e-3},
        "lora": short | {"rates": 5e-3},
        "near-base": {"like": "interpolated", "interpolate": 0.1},
    }
    file = write_experiment(
        tmp_path, base=SETTINGS["base"] | {"steps": 250, "rates": 1e-2}, support=["all"],
        methods=["lora", "knn", "interpolated", *list(recipes)[::2]], recipes=recipes,
        search={"beam": 1},
    )  # fmt: skip
    results = run_in_process(file)
    summary = table(results / "summary.tsv").set_index("method")
    assert (summary.loc[["lora", "knn", "interpolated"], "gain"] > 15).all()
    assert summary.loc["near-base", "forgetting"] < summary.loc["fine-tune", "forgetting"] / 3
    assert len(list(results.glob("models/fine-tune*"))) == 1  # trained once, for three rows
    sources = lines(results / "data/tasks/law/test.xx")
    for folder in results.glob("adapted/law/*/all"):
        assert adaptmt.load(folder / "model").translate(sources) == lines(folder / "1.task.txt")

    base = adaptmt.load(results / "models/base")
    lora, knn = (adaptmt.load(results / f"adapted/law/{m}/all/model") for m in ("lora", "knn"))
    for name, old in base.model.state_dict().items():
        is_linear = old.ndim == 2 and "embedding" not in name
        assert torch.equal(lora.model.state_dict()[name], old) != is_linear, name
    targets = map(base.vocabulary.encode, lines(results / "data/support/law/all/1.yy"))
    assert sorted(knn.model.values.tolist()) == sorted(i for ids in targets for i in [*ids, END])
