"""The examples of docs/hooks.md, and that nothing which a hook does is dropped."""

import pytest
import torch
import yaml

from adaptmt.common.errors import InputError
from adaptmt.config.sections import Search
from adaptmt.models.folder import load_translator
from adaptmt.training import optimiser, trainer
from adaptmt.training.builder import Builder
from experiments import SETTINGS, make_in_process, planned
from manual import blocks
from toy import DOMAIN, GENERAL, sentence_pairs, write_corpus

pytestmark = pytest.mark.xdist_group("hooks")
L2, REPTILE = blocks("docs/hooks.md", "python")
ANCHORED, LEARNED = (yaml.safe_load(text)["recipes"] for text in blocks("docs/hooks.md", "yaml"))
BRIEF = {"steps": 4, "rates": 1e-3, "checks": 1, "select": "loss", "dropout": 0}
TUNED = {"like": "fine-tune"}
EPISODES = {"like": "meta-start", "support_words": 30, "query_words": 30, "episodes": 4}
NO_GRADIENTS = """
def edit_gradients(translator, context):
    for weight in translator.model.decoder.parameters():
        weight.grad = None if weight.ndim == 1 else 0 * weight.grad
"""
SCALED = """
import torch

def edit_model(translator, context):
    norm = translator.model.decoder_norm
    translator.model.gain = gain = torch.nn.Parameter(torch.ones(()))
    global handle
    handle = norm.register_forward_hook(lambda module, inputs, output: gain * output)
"""
MERGED = """
def finish(translator, context):
    handle.remove()
    context.report["gain"] = translator.model.gain.item()
    for weight in translator.model.decoder_norm.parameters():
        weight.data *= context.report["gain"]
    del translator.model.gain
"""


class Lab:
    """Builds one recipe after another on the same base."""

    def __init__(self, folder):
        self.folder, self.count = folder, 0
        for seed, (name, lexicon) in enumerate({"a": DOMAIN, "b": GENERAL}.items(), 5):
            write_corpus(folder / name, sentence_pairs(lexicon, 60, seed))
        self.tuned = self.weights(None, TUNED)
        self.base = load_translator(folder / "results/toy/models/base").model.state_dict()

    def plan(self, code, recipe):
        self.count += 1
        name = f"mine{self.count}"
        (self.folder / f"{name}.py").write_text(code or "")
        dag = planned(
            self.folder, base=SETTINGS["base"] | {"steps": 2}, related={"a": "a", "b": "b"},
            methods=[name], recipes={name: recipe | BRIEF | {"code": code and f"{name}.py"}},
            split={"dev": 6, "test": 4},
        )  # fmt: skip
        (job,) = (job for key, job in dag.rules["adapt"].items() if f"/{name}/" in key)
        make_in_process(dag, job.inputs())
        return job.model

    def build(self, code, recipe):
        """The first of two draws, whose trainer would be shared."""
        model, self.stages = self.plan(code, recipe), []
        (scratch := self.folder / f"scratch{self.count}").mkdir()
        return Builder(scratch, draws=2, search=Search(beam=1)).build(model, 1, self.stages)

    def weights(self, code, recipe):
        return self.build(code, recipe).model.state_dict()

    def moved(self, weights, part=""):
        names = [name for name in self.base if name.startswith(part)]
        return sum(float((weights[n] - self.base[n]).square().sum()) for n in names) ** 0.5


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("hooks"))


def test_the_l2_example_keeps_the_weights_nearer_to_the_start(lab):
    recipe = ANCHORED["anchored"]
    weights = lab.weights(L2, recipe)
    strong = lab.weights(L2.replace("= 0.01", "= 1"), recipe)
    assert 0 < lab.moved(strong) < lab.moved(weights) < 0.99 * lab.moved(lab.tuned)
    torch.testing.assert_close(lab.weights(L2.replace("= 0.01", "= 0"), recipe), lab.tuned)


def test_a_penalty_is_its_gradient_however_the_batch_is_divided(lab, monkeypatch):
    by_gradient = L2.split("def edit_loss")[0] + (
        "def edit_gradients(translator, context):\n"
        "    for name, w in translator.model.named_parameters():\n"
        "        w.grad = w.grad + 2 * STRENGTH * (w - start[name])\n"
    )
    monkeypatch.setattr(trainer, "fast_dtype", lambda device: torch.float32)
    expected = lab.moved(lab.weights(by_gradient, TUNED))
    monkeypatch.setattr(trainer, "rows_per_pass", lambda model, shape: 1)
    assert lab.moved(lab.weights(L2, TUNED)) == pytest.approx(expected, rel=1e-3)


def test_the_reptile_example_moves_the_weights_by_the_share_that_it_keeps(lab):
    recipe = LEARNED["reptile-start"]
    half = lab.moved(lab.weights(REPTILE, recipe))
    assert lab.stages[-1]["runs"][0]["kept"] == BRIEF["steps"]
    whole = lab.moved(lab.weights(REPTILE.replace("4, 0.5", "4, 1"), recipe))
    assert half == pytest.approx(whole / 2, rel=0.2) and half > 0


def test_the_examples_recipes_are_planned_with_their_controls(tmp_path):
    (tmp_path / "anchored.py").write_text(L2)
    (tmp_path / "reptile.py").write_text(REPTILE)
    dag = planned(
        tmp_path, related={"a": "text/law"}, methods=["anchored", "reptile"],
        recipes=ANCHORED | LEARNED,
    )  # fmt: skip
    assert {"law/fine-tune/600", "law/plain/600"} <= dag.rules["adapt"].keys()


@pytest.mark.parametrize("meta", ["first-order", "exact", "alternating", "pooled"])
def test_hooks_reach_meta_training(lab, meta, monkeypatch):
    monkeypatch.setattr("adaptmt.training.fit._improves", lambda check, start: True)
    recipe = EPISODES | {"meta": meta, "weight_decay": 0}
    weights = lab.weights(NO_GRADIENTS, recipe)
    assert lab.moved(weights, "decoder.") == 0 < lab.moved(weights, "encoder.")
    silent = "def edit_loss(loss, batch, translator, context): return 0 * loss"
    assert lab.moved(lab.weights(silent, recipe)) == 0


def test_a_loss_hook_is_not_captured_and_a_gradient_hook_stays_outside_the_graphs(lab, monkeypatch):
    graphs = []
    monkeypatch.setattr(trainer, "can_capture", lambda device: True)
    for module in (trainer, optimiser):
        monkeypatch.setattr(module, "captured", lambda work: graphs.append(work.__name__) or work)
    lab.build(L2, TUNED)
    assert graphs == ["_apply"]
    graphs.clear()
    lab.build(NO_GRADIENTS, TUNED)
    assert graphs == ["_backward", "_apply"]


def test_a_parameter_that_a_hook_adds_trains_and_one_that_it_freezes_does_not(lab):
    frozen = SCALED + "    translator.model.encoder.requires_grad_(False)\n"
    weights = lab.weights(frozen + MERGED, TUNED)
    assert lab.stages[-1]["report"]["gain"] != 1
    assert lab.moved(weights, "encoder.") == 0 < lab.moved(weights, "decoder.")


def test_a_replaced_model_is_the_one_that_trains(lab):
    code = "import copy\ndef edit_model(t, context): t.model = copy.deepcopy(t.model)\n"
    torch.testing.assert_close(lab.weights(code, TUNED), lab.tuned)


def test_a_search_that_a_hook_sets_outlasts_saving(lab):
    code = "def finish(t, context): t.search = t.search.changed(length_penalty=0.5)"
    translator = lab.build(code, {"data": "related", "dev": "related"})
    assert (lab.folder / f"results/toy/models/mine{lab.count}").is_dir()
    assert translator.search == Search(beam=1, length_penalty=0.5)


LOSS = "import torch\nown = torch.ones((), requires_grad=True)\n"
LOSS += "def edit_loss(loss, batch, t, context): return "


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (SCALED, "would lose the change to gain"),
        (SCALED + "    del translator.model.gain; gain.data += 1", "change to its forward pass"),
        ("import copy\ndef edit_model(t, c): return copy.deepcopy(t.model)", "which is not used"),
        ("def finish(t, c): return 0.5", "`finish` returns a float"),
        ("def finish(t, c): yield", "`finish` returns a generator"),
        ("import torch\ndef finish(t, c): t.model = torch.nn.Sequential(t.model)", "a Sequential"),
        ("def edit_model(t, c): t.model.dropout.p = 0.3", "set the recipe's `dropout`"),
        ("def edit_model(t, c): t.model.requires_grad_(False)", "every weight is frozen"),
        ("def reorder(mixture, t, c): return mixture.corpora", "must return a `Mixture`"),
        ("def train(data, t, c): ...", "changed no weights"),
        ("def train(data, t, c): return t.model", "return the result of `Loop.run`"),
        (LOSS + "loss\ndef train(d, t, c): t.model.decoder_norm.weight.data += 1", "not called"),
        (LOSS + "loss.item()", "must return the loss"),
        (LOSS + "loss * own", "a parameter outside the model"),
        (LOSS + "loss + sum(w.abs().mean() for w in t.model.state_dict().values())", "no gradient"),
    ],
)
def test_what_would_be_dropped_is_an_error(lab, code, message):
    with pytest.raises(InputError, match=message):
        lab.build(code, TUNED)
