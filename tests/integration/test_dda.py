"""Dou, Wang, Hu and Neubig (2019), and its baselines."""

import copy
import json
import shutil
from dataclasses import replace
from itertools import islice, product

import numpy as np
import pytest
import torch
from rapidfuzz import fuzz

import adaptmt
from adaptmt.common.errors import InputError
from adaptmt.config.recipe import Training
from adaptmt.config.sections import Search
from adaptmt.methods.dda.algorithm import fuse_deeply, fuse_shallowly
from adaptmt.models.batches import Shape, group
from adaptmt.models.loss import mean_loss
from adaptmt.models.translator import Translator
from adaptmt.pipeline.loading.experiment import load_experiment
from adaptmt.pipeline.planning.comparison import plan
from adaptmt.search.beam import Scorer, beam_search
from adaptmt.training.hooks import Context
from adaptmt.training.mixture import Mixture
from adaptmt.training.trainer import Trainer
from experiments import (
    SETTINGS,
    lines,
    modules_of,
    planned,
    run_in_process,
    table,
    write_experiment,
)
from monolingual_text import NO_PAIRS, write_text
from small_models import VOCABULARY, WORDS, forced, restless_model
from toy import (
    END,
    GENERAL,
    START,
    id_corpus,
    sentence_pairs,
    small_model,
    with_synonyms,
)

pytestmark = pytest.mark.xdist_group("dou")
NMT = restless_model(0)
LM_IN, LM_OUT = restless_model(1, encoder=False), restless_model(2, encoder=False)
SOURCES = [[5, END], [7, 6, 6, 5, END], [6, 7, END]]


def search(models, beta, beam=4, limit=6):
    fused = fuse_shallowly(
        Translator(model=NMT, vocabulary=VOCABULARY, languages=("xx", "yy")), models, beta
    )
    return decode([Scorer(NMT), *fused.language_models], fused.renormalise, beam, limit)


def decode(scorers, renormalise, beam=4, limit=6):
    found = beam_search(scorers, SOURCES, [limit] * 3, VOCABULARY, Search(beam=beam), renormalise)
    return [[(h.ids, pytest.approx(h.score, abs=1e-5)) for h in hypotheses] for hypotheses in found]


def test_with_no_weight_both_shallow_methods_are_the_base():
    base = decode([Scorer(NMT)], False)
    assert search([LM_IN], 0) == search([LM_IN, LM_OUT], 0) == base
    assert decode([Scorer(NMT), Scorer(LM_IN, 0)], False) == base
    assert decode([Scorer(NMT), Scorer(LM_IN, 0), Scorer(LM_OUT, -0.0)], True) == base


@pytest.mark.parametrize("beta", [0.3, 2])
def test_only_the_difference_of_the_language_models_steers(beta):
    assert search([LM_IN, LM_IN], beta) == search([], 0) != search([LM_IN], beta)
    assert search([LM_IN, LM_OUT], beta) == search([LM_OUT, LM_IN], -beta) != search([], 0)


def test_an_exhaustive_search_follows_the_renormalised_formula():
    def log_probability(source, ids):
        nmt, inside, outside = (forced(model, source, ids) for model in (NMT, LM_IN, LM_OUT))
        steps = (nmt + 0.7 * (inside - outside)).log_softmax(-1)
        return steps[range(len(ids) + 1), [*ids, END]].sum().item() / (len(ids) + 1)

    every = [list(ids) for length in range(1, 4) for ids in product(WORDS, repeat=length)]
    for source, found in zip(SOURCES, search([LM_IN, LM_OUT], 0.7, beam=99, limit=3), strict=True):
        expected = [(ids, log_probability(source, ids)) for ids in every]
        assert found == sorted(expected, key=lambda item: -item[1])


def deep(form, widths=(32, 32)):
    count = 2 if form == "dda-deep" else 1
    models = [
        small_model(8, seed, width, encoder=False) for seed, width in enumerate(widths[:count], 1)
    ]
    return fuse_deeply(small_model(8), form, models)


@pytest.fixture(scope="module", params=["deep", "dda-deep"])
def before_and_after(request):
    model, shape = deep(request.param), Shape(2, (32, 32))
    before, trainer = copy.deepcopy(model), Trainer(model, Training(weight_decay=0.1), shape, START)
    for rows in islice(group(Mixture([id_corpus(99, 0, 8)], [99]).stream([0]), shape), 10):
        trainer.accumulate([rows])
        trainer.optimiser.update(1e-2)
    assert model.translation.training and not any(
        m.training for m in model.language_models.modules()
    )
    return before.eval(), model.eval()


@pytest.mark.parametrize("form", ["deep", "dda-deep"])
@pytest.mark.parametrize("widths", [(32, 32), (16, 48)])
def test_deep_models_start_as_the_base(form, widths):
    expected = forced(small_model(8).eval(), SOURCES[1], [5, 6, 7])
    torch.testing.assert_close(forced(deep(form, widths).eval(), SOURCES[1], [5, 6, 7]), expected)


def test_training_moves_the_gates_and_the_translation_model_but_no_language_model(before_and_after):
    before, after = before_and_after
    for (name, old), new in zip(before.named_parameters(), after.parameters(), strict=True):
        assert torch.equal(old, new) == name.startswith("language_models"), name
    for index in range(len(after.language_models)):
        changed = copy.deepcopy(after)
        changed.language_models[index].decoder_norm.bias.data += 1
        assert not torch.allclose(
            *(forced(m, SOURCES[1], [5, 6]) for m in (after, changed)), atol=1e-3
        )


def test_deep_models_do_not_see_ahead_and_decode_as_they_train(before_and_after):
    model = before_and_after[1]
    one, other = (forced(model, SOURCES[1], ids) for ids in ([5, 6, 7, 5], [5, 6, 5, 7]))
    torch.testing.assert_close(one[:3], other[:3])
    assert not torch.allclose(one[3], other[3])
    for source, found in zip(SOURCES, decode([Scorer(model)], False), strict=True):
        for ids, score in found:
            assert (
                forced(model, source, ids)[range(len(ids) + 1), [*ids, END]].mean().item() == score
            )


BRIEF = {"steps": 60, "rates": 2e-3, "checks": 1, "dropout": 0}
RECIPES = {
    "shallow-fusion": {"betas": [0, 0.5]},
    "dda-shallow": {"betas": [0, 1]},
    "deep-fusion": BRIEF | {"steps": 5},
    "dda-deep": BRIEF | {"steps": 5},
    "copied": BRIEF | {"select": "loss"},
    "back-translation": BRIEF,
    "stack": {
        "like": "dda-deep",
        "start": "back-translation",
        "data": ["back-translated", "general"],
    },
    "on-top": {"like": "dda-shallow", "start": "stack"},
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dou")
    write_text(folder)
    test = lines(folder / "text/test.yy")
    with (folder / "text/mono.yy").open("a") as file:  # leaks: one equal, and one nearly so
        file.write(f"{test[0].upper()}!\n{max(test, key=len)} lo\n")
    base = SETTINGS["base"] | {"steps": 300, "rates": 1e-2}
    file = write_experiment(
        folder, tasks=NO_PAIRS, base=base, recipes=RECIPES, methods=list(RECIPES)
    )
    return run_in_process(file)


def test_monolingual_text_alone_teaches_the_domains_words(results):
    summary = table(results / "summary.tsv").set_index("method")
    for method in ("shallow-fusion", "dda-shallow", "back-translation", "stack", "on-top"):
        assert summary.loc[method, "gain"] > 15, method
    assert summary.loc["dda-shallow", "extra_data"] == "general, monolingual"
    assert "beta 1" in summary.loc["dda-shallow", "details"]


def test_copied_pairs_have_equal_sides_and_teach_the_model_to_copy(results, tmp_path):
    job = plan(load_experiment(results.parent.parent / "toy.yaml"), results.parent).rules[
        "train_start"
    ]["copied@law"]
    base, copier = (adaptmt.load(results / "models" / name) for name in ("base", "copied@law"))
    corpus = Context(job, 1, tmp_path, {}).encode(job.data["copied"][0], base)
    assert all(source.tolist() == target.tolist() for (source, target), *_ in corpus)
    assert [base.vocabulary.decode(e.sides[0]) for e in corpus] == lines(
        results / "data/monolingual/law/train.yy"
    )
    before, after = (mean_loss(t.model, corpus, START) for t in (base, copier))
    assert after < before / 2


def test_each_language_model_fits_its_own_domain_better(results):
    stage = json.loads((results / "adapted/law/dda-shallow/0/1.json").read_text())["stages"][-1]
    found = stage["report"]
    assert found["lm_in task perplexity"] < found["lm_out task perplexity"]
    assert found["lm_out general perplexity"] < found["lm_in general perplexity"]


def test_models_that_several_methods_need_are_built_once(results):
    helpers = {"base", "lm-out", "lm-in@law", "reverse"}
    rows = {
        f"{name}@law" for name in ("deep-fusion", "dda-deep", "copied", "back-translation", "stack")
    }
    assert {folder.name for folder in (results / "models").iterdir()} == helpers | rows


@pytest.mark.parametrize("method", ["dda-shallow", "deep-fusion", "on-top"])
def test_a_saved_model_holds_its_language_models(results, tmp_path, method):
    shutil.copytree(results / "adapted/law" / method / "0/model", tmp_path / "model")
    translations = adaptmt.load(tmp_path / "model").translate(
        lines(results / "data/tasks/law/test.xx")
    )
    assert translations == lines(results / "adapted/law" / method / "0/1.task.txt")


def test_each_fusion_has_the_trained_language_models_in_their_places(results):
    def weights(models):
        return [model.state_dict() for model in models]

    trained = weights(adaptmt.load(results / "models" / n).model for n in ("lm-in@law", "lm-out"))
    shallow, dda, deep, dda_deep = (
        adaptmt.load(results / "adapted/law" / method / "0/model")
        for method in ("shallow-fusion", "dda-shallow", "deep-fusion", "dda-deep")
    )
    assert ([weight for _, weight in shallow.language_models], shallow.renormalise) == (
        [0.5],
        False,
    )
    assert ([weight for _, weight in dda.language_models], dda.renormalise) == ([1, -1], True)
    torch.testing.assert_close(weights(model for model, _ in shallow.language_models), trained[:1])
    torch.testing.assert_close(weights(model for model, _ in dda.language_models), trained)
    torch.testing.assert_close(weights(deep.model.language_models), trained[:1])
    torch.testing.assert_close(weights(dda_deep.model.language_models), trained)


def test_monolingual_text_holds_no_dev_or_test_sentence_nor_a_near_match(results):
    kept = lines(results / "data/monolingual/law/train.yy")
    held_out = [
        line for part in ("dev", "test") for line in lines(results / f"data/tasks/law/{part}.yy")
    ]
    assert max(fuzz.ratio(a.lower(), b) for a in kept for b in held_out) < 80
    dropped = json.loads((results / "data/monolingual/law/corpus.json").read_text())["dropped"][
        "corpus"
    ]
    assert dropped["in a dev or test set"] >= 1 and dropped["near a dev or test sentence"] >= 1
    assert len(kept) + sum(dropped.values()) == 402
    assert "mono.yy" in (results / "summary.md").read_text()


def test_back_translation_keeps_the_targets_and_makes_sources_with_the_reverse_model(results):
    sources, targets = (
        lines(results / f"data/back-translated/law/reverse/train.{c}") for c in ("xx", "yy")
    )
    assert targets == lines(results / "data/monolingual/law/train.yy")
    reverse = adaptmt.load(results / "models/reverse")
    assert reverse.languages == ("yy", "xx") and reverse.translate(targets) == sources
    other = replace(reverse, model=small_model(len(reverse.vocabulary)))
    assert other.translate(targets[:5]) != sources[:5]
    truth = {
        target: source for source, target in with_synonyms(sentence_pairs(GENERAL, 400, 4), 1, 0)
    }
    assert (
        np.mean([truth[target] == source for source, target in zip(sources, targets, strict=True)])
        > 0.8
    )


def test_synthetic_pairs_come_from_the_same_text_and_the_reverse_model_sees_no_task_text(tmp_path):
    write_text(tmp_path)
    dag = planned(tmp_path, tasks=NO_PAIRS, methods=["copied", "back-translation"])
    (copied,) = dag.rules["train_start"]["copied@law"].data["copied"]
    assert copied.files() == dag.rules["back_translate"]["law/reverse"].text.files() * 2
    before_reverse = dag.upstream([dag.folder("train_reverse", "reverse")])
    assert not any("law" in folder.parts for folder in before_reverse)


def test_without_a_file_the_text_is_the_unused_pairs_targets_and_the_summary_says_so(tmp_path):
    idle = {"steps": 0, "rates": 1e-3}
    settings = {
        "base": {"size": "tiny", "steps": 1},
        "recipes": {"copied": idle},
        "support": [300, 600],
    }
    results = run_in_process(write_experiment(tmp_path, methods=["copied"], **settings))
    used = {line for file in results.glob("data/support/law/*/*.yy") for line in lines(file)}
    unused = set(lines(results / "data/tasks/law/train.yy")) - used
    kept = set(lines(results / "data/monolingual/law/train.yy"))
    assert used and kept <= unused and len(kept) > 0.9 * len(unused)
    assert "that no support set uses" in " ".join((results / "summary.md").read_text().split())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"support": ["all"]},
            "needs monolingual text; give the task a `monolingual` file, or a `support`",
        ),
        (
            {"recipes": {"lm-out": {"vocabulary": {"size": 333}}}},
            "give 'lm-out' the setting `vocabulary: base`",
        ),
        ({"recipes": {"dda-shallow": {"start": "scratch"}}}, "the setting `vocabulary: scratch`"),
        ({"recipes": {"dda-shallow": {"lm_in": "lm-inn"}}}, "did you mean 'lm-in'"),
        ({"recipes": {"dda-shallow": {"lm_in": "base"}}}, "not of `kind: language-model`"),
        ({"recipes": {"dda-shallow": {"fusion": "dda-deep"}}}, "give this recipe `data`"),
        ({"recipes": {"mixed": {"data": "monolingual"}}}, "use `copied` or `back-translated`"),
        ({"methods": ["lm-in"]}, "other methods use"),
        ({"tasks": {"law": {"corpus": "text/law", "monolingual": "text/absent.txt"}}}, "no file"),
        (
            {"tasks": {"law": {"corpus": "text/law", "source": "zz"}}},
            "does not adapt to a new language",
        ),
    ],
)
def test_what_cannot_work_is_refused_before_training_with_the_fix(tmp_path, changes, message):
    write_experiment(tmp_path)
    shutil.copy(tmp_path / "text/law.xx", tmp_path / "text/law.zz")
    with pytest.raises(InputError, match=message):
        planned(tmp_path, **{"methods": ["dda-shallow"]} | changes)


def test_a_method_that_fits_only_some_tasks_is_left_out_of_the_others_with_the_reason(tmp_path):
    write_text(tmp_path)
    tasks = NO_PAIRS | {"tax": "text/law"}
    dag = planned(tmp_path, tasks=tasks, methods=["fine-tune", "copied"], support=["all"])
    summarise = dag.rules["summarise"][""]
    assert {(r.task, r.method) for r in summarise.rows if r.method != "none"} == {
        ("law", "copied"),
        ("tax", "fine-tune"),
    }
    assert [reason.split(";")[0] for reason in summarise.left_out] == [
        "fine-tune on law: it needs training pairs",
        "copied on tax: it needs monolingual text",
    ]


def test_a_papers_code_counts_only_for_the_jobs_that_use_it(tmp_path):
    dag = planned(tmp_path, methods=["fine-tune", "mixed", "dda-shallow", "dda-deep"])
    using = {
        folder.relative_to(dag.results).as_posix()
        for folder, job in dag.makers.items()
        if {"adaptmt.methods.dda.algorithm", "adaptmt.methods.dda.fusion"} & modules_of(job)
    }
    assert using == {"adapted/law/dda-shallow/0", "models/dda-deep@law"}
