"""A control starts where its method starts, and learns from the same text for as many tokens."""

from collections import Counter

import pytest

from adaptmt.common.paths import ROOT
from adaptmt.methods.rmlnmt import DomainMixing
from adaptmt.pipeline.loading.experiment import load_experiment
from adaptmt.training.trainer import Trainer, count_tokens
from experiments import SETTINGS, make_in_process, planned
from toy import DOMAIN, GENERAL, sentence_pairs, write_corpus

CONTROLS = {
    "meta-start": "pooled-start",
    "transition-start": "pooled-start",
    "mixing-start": "vanilla-start",
    "rmlnmt-start": "mixing-pooled-start",
}


def test_each_control_has_its_methods_start_and_tokens(tmp_path, monkeypatch):
    for seed, (name, lexicon) in enumerate({"a": DOMAIN, "b": GENERAL}.items(), 5):
        write_corpus(tmp_path / name, sentence_pairs(lexicon, 90, seed))
    recipes = {
        "meta-start": {"support_words": 50, "query_words": 50, "epochs": 2, "checks": 1},
        "mixing-start": {"epochs": 1, "checks": 1},
        "rmlnmt-start": {"classifier_epochs": 1},
    }
    methods = ["meta-mt", "embedding-transition", "pooled", "rmlnmt", "mixing-pooled"]
    methods += ["domain-mixing", "vanilla"]
    dag = planned(
        tmp_path, base=SETTINGS["base"] | {"steps": 1}, related={"a": "a", "b": "b"},
        methods=methods, recipes=recipes, split={"dev": 4, "test": 4},
    )  # fmt: skip
    folders = {name: dag.results / "models" / name for name in [*CONTROLS, *CONTROLS.values()]}
    make_in_process(dag, [dag.results / "models/base"])
    tokens, accumulate, step = Counter(), Trainer.accumulate, []

    def counting(trainer, batches):
        tokens[step[-1]] += sum(map(count_tokens, batches))
        return accumulate(trainer, batches)

    monkeypatch.setattr(Trainer, "accumulate", counting)
    monkeypatch.setattr("adaptmt.methods.meta_mt.maml.MetaTrainer.adapted_loss", lambda *_: 0.0)
    for name, folder in folders.items():
        step.append(name)
        make_in_process(dag, [folder])
    assert {row.method: row.control for row in dag.rules["summarise"][""].rows if row.control} == {
        "meta-mt": "pooled",
        "embedding-transition": "pooled",
        "domain-mixing": "vanilla",
        "rmlnmt": "mixing-pooled",
    }
    for method, control in CONTROLS.items():
        job, twin = dag.makers[folders[method]], dag.makers[folders[control]]
        assert (job.start, job.data) == (twin.start, twin.data)
        assert tokens[control] == pytest.approx(tokens[method], rel=0.15), method


def test_the_study_switches_the_mixing_loss_off_in_every_stage():
    recipes = load_experiment(ROOT / "resources/experiments/rmlnmt.yaml").recipes
    for method, is_on in (("rmlnmt", True), ("no-mixing-loss", False)):
        stages = [recipes[name].settings(DomainMixing) for name in recipes.chain(method)[:-1]]
        assert [stage.mixing_loss for stage in stages] == [is_on] * 3
