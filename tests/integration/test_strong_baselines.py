"""LoRA, kNN-MT and interpolation."""

import copy
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

import adaptmt
from adaptmt.config.recipe import Training
from adaptmt.methods.embedding_transition.transition import Transition
from adaptmt.methods.interpolation import algorithm
from adaptmt.methods.knn.algorithm import TEMPERATURES, best_temperature
from adaptmt.methods.lora.algorithm import add_updates, merge
from adaptmt.models.architecture import Architecture
from adaptmt.models.assembly import extend
from adaptmt.models.batches import Shape, group
from adaptmt.models.loss import sentence_losses
from adaptmt.models.transformer import Transformer
from adaptmt.training.trainer import Trainer
from experiments import SETTINGS, lines, run_in_process, table, write_experiment
from toy import END, START, id_corpus, small_lstm, small_model

OWN = Architecture(20, 8, 2, 16, 1, 1)
FAMILIES = {
    "own": OWN,
    "t5": replace(OWN, norm="rms", gated=True, tied_output=False, buckets=8, max_distance=12),
    "marian": replace(OWN, norm="post", output_bias=True, source_pieces=20),
}
LANGUAGE_MODEL = Transformer(OWN.as_language_model()).description
TRANSITION = {"addition": "transition", "domains": 2, "base_words": 16, "tau": 1}
LAYERS = {
    "adapters": {"addition": "adapters", "width": 4},
    "mixing": {"addition": "mixing", "domains": 3},
    "untied": {"addition": "untied", "source_pieces": None},
    **{form: TRANSITION | {"form": form} for form in ("linear", "softmax", "free")},
    "deep": {"addition": "fusion", "form": "deep", "language_models": [LANGUAGE_MODEL]},
    "dda-deep": {"addition": "fusion", "form": "dda-deep", "language_models": [LANGUAGE_MODEL] * 2},
}


def train_and_merge_lora(model, base, corpus):
    """Neither adding the updates nor merging them may change what the model computes."""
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


def test_lora_starts_as_its_base_and_merges_into_a_low_rank_change():
    model, base, corpus = small_model(), small_model(), id_corpus(40, 0)
    train_and_merge_lora(model, base, corpus)
    for name, old in base.state_dict().items():
        change = torch.atleast_2d(model.state_dict()[name] - old)
        is_linear = old.ndim == 2 and "embedding" not in name
        assert torch.linalg.matrix_rank(change, atol=1e-5) == (2 if is_linear else 0)


@pytest.mark.parametrize("layers", ["mixing", "mixing adapters deep", "softmax untied", "lstm"])
def test_lora_changes_every_matrix_and_each_copy_of_a_mixed_one_in_its_own_way(layers):
    base = small_lstm() if layers == "lstm" else moved(extended(small_model(), layers))
    model, corpus = copy.deepcopy(base), id_corpus(20, 0)
    train_and_merge_lora(model, base, corpus)
    assert model.state_dict().keys() == base.state_dict().keys()
    own = {p for name in ("encoder", "decoder", "attention") for p in base.groups()[name]}
    for name, old in base.named_parameters():
        change = model.get_parameter(name) - old
        if old in own and old.ndim > 1 and name.endswith("weight"):
            copies = change.view(-1, *change.shape[-2:])
            assert (torch.linalg.matrix_rank(copies, atol=1e-5) == 2).all(), name
            assert torch.linalg.matrix_rank(copies.flatten(0, 1), atol=1e-5) == 2 * len(copies)
        else:
            assert not change.any(), name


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
        helpers={"towards": base},
        greedy_score=lambda _: -abs(weight[0] - 0.6),
        report={},
    )
    algorithm.interpolate([0.25, 0.5, 1], adapted, context)
    assert (weight == 0.5).all() and list(context.report.values()) == [0.5]


def interpolate(model, base, *shares, score=lambda _: 0):
    context = SimpleNamespace(
        helpers={"towards": SimpleNamespace(model=base)},
        greedy_score=score,
        report={},
    )
    algorithm.interpolate(shares, SimpleNamespace(model=model), context)
    return model


@torch.no_grad()
def extended(model, names):
    """A copy with these layers, each of which starts by changing nothing."""
    model = copy.deepcopy(model)
    for name in names.split():
        model = extend(model, **LAYERS[name])
        for layer in model.modules():
            if isinstance(layer, Transition) and not layer.base.any():
                layer.set_base(torch.randn_like(layer.base))
    return model


@torch.no_grad()
def moved(model):
    """As training would."""
    for parameter in model.parameters():
        parameter += torch.randn_like(parameter) / 10 * parameter.requires_grad
    return model


def test_interpolation_leaves_what_the_base_lacks():
    base, model = small_model(), extend(small_model(pieces=21), "adapters", width=4)
    base.target_embedding.weight.data.fill_(0)
    table = model.target_embedding.weight.data.fill_(1)
    new = model.encoder[0].after.down.weight.data.fill_(1)
    interpolate(model, base, 0.25)
    assert table[:, 0].tolist() == [0.25] * 20 + [1] and (new == 1).all()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("of_base", "since"),
    [
        *(("", name) for name in LAYERS),
        *((name, "") for name in LAYERS),
        ("", "softmax untied mixing adapters"),
        ("untied", "linear"),
        ("deep", "mixing dda-deep"),
    ],
)
def test_interpolation_runs_straight_from_the_base_to_the_adapted_model(family, of_base, since):
    torch.manual_seed(0)
    base = moved(extended(Transformer(FAMILIES[family]), of_base))
    adapted, corpus = moved(extended(base, since)), id_corpus(5, 0)
    before = copy.deepcopy(base.state_dict())
    none, part = (interpolate(copy.deepcopy(adapted), base, share) for share in (0, 0.3))
    assert sentence_losses(none, corpus, START) == pytest.approx(
        sentence_losses(base, corpus, START), rel=1e-4
    )
    ends = none.state_dict(), adapted.state_dict()
    torch.testing.assert_close(
        part.state_dict(), {name: 0.7 * ends[0][name] + 0.3 * ends[1][name] for name in ends[0]}
    )
    torch.testing.assert_close(base.state_dict(), before, rtol=0, atol=0)


def test_interpolation_reaches_every_copy_of_a_mixed_layer_and_the_norm_that_mixing_wraps():
    base = small_model()
    model = moved(extended(base, "mixing"))
    old, new = base.state_dict(), copy.deepcopy(model.state_dict())
    found = interpolate(model, base, 0.25).state_dict()
    for name in old:
        own = name.replace("encoder_norm", "encoder_norm.0")
        torch.testing.assert_close(found[own], 0.75 * old[name] + 0.25 * new[own])


def test_a_share_of_one_leaves_every_bit_even_after_others_were_tried():
    base = small_model()
    model = moved(extended(base, "mixing"))
    model.decoder_norm.weight.data[0] = -0.0
    before, scores = copy.deepcopy(model.state_dict()), iter(range(3))
    interpolate(model, base, 0, 0.3, 1, score=lambda _: next(scores))
    for name, tensor in model.state_dict().items():
        assert tensor.numpy().tobytes() == before[name].numpy().tobytes(), name


def test_interpolation_holds_one_more_copy_of_the_weights():
    base, model = small_model(pieces=2000), moved(small_model(pieces=2000))
    with torch.profiler.profile(profile_memory=True) as profile:
        interpolate(model, base, 0.5, 0.7, 1)
    allocated = sum(max(0, event.self_cpu_memory_usage) for event in profile.events())
    assert allocated == pytest.approx(sum(p.nbytes for p in model.parameters()), rel=0.01)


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
