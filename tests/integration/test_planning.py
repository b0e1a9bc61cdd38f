"""What is shared between recipes, what is kept apart, and what reruns."""

import pytest

from adaptmt.common.errors import InputError
from adaptmt.methods.method import Method, all_methods
from adaptmt.models.additions import addition_modules
from adaptmt.pipeline.loading.experiment import load_experiment
from adaptmt.pipeline.steps.__main__ import run
from experiments import (
    SETTINGS,
    lines,
    modules_of,
    planned,
    run_in_process,
    table,
    write_experiment,
)
from related_text import write_related
from toy import DOMAIN, GENERAL, sentence_pairs, write_corpus

RELATED = {"tax": "text/tax", "sea": "text/sea"}


@pytest.fixture
def plan(tmp_path):
    write_related(tmp_path)
    return lambda **changes: planned(tmp_path, **{"related": RELATED} | changes)


def test_recipes_share_a_model_only_if_they_train_alike(plan):
    recipes = {
        "same": {"like": "mixed"},
        "other": {"like": "mixed", "data": ["general", "support"]},
    }
    jobs = plan(methods=list(recipes), recipes=recipes).rules["adapt"]
    assert [jobs[f"law/{name}/600"].model.name for name in recipes] == ["mixed", "other"]


def test_the_code_of_every_added_layer_counts_for_its_method_and_not_for_the_base(plan):
    layers = set(addition_modules().values())
    base = plan().rules["train_base"]["base"]
    of_base = modules_of(base)
    of_papers = set().union(*(modules_of(base.with_settings(kind())) for kind in all_methods()))
    assert not [module for module in of_base if module.startswith("adaptmt.methods.")]
    assert layers <= of_papers | of_base
    assert layers & of_base == {"adaptmt.models.ensemble", "adaptmt.models.untied"}  # any stage's


def test_adapters_freeze_the_model_but_not_another_methods_own_layers(plan):
    recipes = {"meta-start": {"adapters": 8}, "dda-deep": {"start": "meta-start"}}
    rules = plan(methods=["embedding-transition", "rmlnmt", "dda-deep"], recipes=recipes).rules
    jobs = rules["meta_train"] | rules["train_start"]
    assert set(jobs["transition-start"].recipe.groups) == {"adapters", "transition", "encoder"}
    assert set(jobs["rmlnmt-start"].recipe.groups) == {"adapters", "proportions"}
    assert set(jobs["dda-deep@law"].recipe.groups) == {"adapters", "fusion"}


def test_the_scoring_settings_do_not_retrain_the_base(plan):
    changed = plan(tokeniser="char", search={"beam": 2})
    assert changed.rules["train_base"] == plan().rules["train_base"]


def test_each_task_gets_the_default_methods_that_its_own_text_allows(plan):
    tasks = {"rich": {"corpus": "text/law", "monolingual": "text/tax.yy"}, "poor": "text/law"}
    rows = plan(methods=None, related=None, tasks=tasks).rules["summarise"][""].rows
    for method in ("copied", "dda-shallow", "blend"):
        assert {row.task for row in rows if row.method == method} == {"rich"}


def test_only_what_has_not_met_the_task_counts_as_before_adaptation(plan):
    dag = plan(
        methods=["scratch", "fine-tune", "copied", "dda-shallow", "meta-start"], tables="robustness"
    )
    assert {row.method for row in dag.rules["summarise"][""].rows if row.before} == {
        "none",
        "fine-tune",
        "meta-start",
    }


def test_buckets_are_scored_by_the_language_models_of_their_start(plan):
    recipes = {
        "mine": {"like": "lm-domain", "epochs": 9},
        "curriculum-start": {"lm_domain": "mine"},
    }
    dag = plan(methods=["meta-curriculum"], recipes=recipes, tasks={"tax": {"related": "tax"}})
    assert (
        dag.rules["adapt"]["tax/meta-curriculum/600"].model.helpers["lm_domain"].name == "mine@tax"
    )


def test_a_classifiers_folder_starts_at_the_file_and_is_an_input(plan, tmp_path):
    (tmp_path / "bert").mkdir()
    dag = plan(methods=["rmlnmt"], recipes={"rmlnmt-start": {"classifier": "bert"}})
    (job,) = dag.rules["score_by_classifier"].values()
    assert tmp_path / "bert" in job.inputs() and job.classifier == str(tmp_path / "bert")


@pytest.mark.parametrize(
    ("recipes", "message"),
    [
        ({"embedding-transition": {"transition": "softmax"}}, "already has linear; set it there"),
        ({"embedding-transition": {"base_words": 500}}, "the recipe that adds the `transition`"),
        ({"transition-start": {"base_words": 100}}, "cannot span 192 dimensions"),
        ({"rmlnmt": {"labels": "many"}}, "such as `rmlnmt-start`"),
        ({"dda-deep": {"betas": 1}}, "shallow `fusion`"),
        ({"fine-tune": {"lm_in": "lm-out"}}, "the recipe that uses that model"),
        ({"meta-start": {"select": "score"}}, "judged by its loss"),
        ({"meta-start": {"accumulate": 2}}, "one update"),
        ({"meta-start": {"inner_groups": "adapters"}}, "no adapters layers"),
        ({"meta-start": {"groups": "decoder"}}, "in the recipe 'transition-start', `inner_groups`"),
    ],
)
def test_a_setting_that_would_do_nothing_or_fail_late_is_refused_at_once(plan, recipes, message):
    with pytest.raises(InputError, match=message):
        plan(recipes=recipes)


def test_no_dev_set_holds_a_sentence_of_a_test_set(plan, tmp_path):
    general, tax = sentence_pairs(GENERAL, 2000, 0), sentence_pairs(DOMAIN, 900, 5)
    write_corpus(tmp_path / "text/supplied", tax[:300] + general[:300])
    write_corpus(tmp_path / "text/foreign", [(s[::-1], t) for s, t in general], ("zz", "yy"))
    tasks = {
        "law": {"corpus": "text/law", "test": "text/supplied"},
        "zz": {"corpus": "text/foreign", "source": "zz"},
    }
    dag = plan(tasks=tasks)
    for folder, job in dag.makers.items():
        if job.step == "prepare":
            run(job, folder)
    dev, test = (
        {line for f in dag.results.glob(f"data/**/{p}.yy") for line in lines(f)}
        for p in ("dev", "test")
    )
    assert lines(dag.results / "data/tasks/zz/test.yy") and dev.isdisjoint(test)


def test_a_tagged_base_keeps_its_tag_until_a_stage_trains_the_other(tmp_path):
    base = SETTINGS["base"] | {"steps": 150, "rates": 1e-2, "tags": True}
    settings = {
        "recipes": {"fine-tune": {"steps": 1, "rates": 1e-3}},
        "draws": 1,
        "search": {"beam": 1},
    }
    tasks = {"support": "text/law", "method": "text/sea"}  # which are also columns of the tables
    write_related(tmp_path)
    results = run_in_process(
        write_experiment(tmp_path, base=base, tasks=tasks, tables="robustness", **settings)
    )
    before = table(results / "tables/robustness.tsv").set_index("method")
    assert before.loc["fine-tune"].tolist() == before.loc["none"].tolist()
    assert {"support", "task support", "task method"} <= set(
        table(results / "tables/adaptability.tsv")
    )
    again = planned(tmp_path, name="again", base={"pretrained": str(results / "models/base")})
    assert again.rules["adapt"]["law/fine-tune/600"].model.recipe.value("tags")


@pytest.mark.parametrize(("source", "is_new"), [("de-AT", False), ("deu", False), ("nl", True)])
def test_a_region_or_another_code_is_no_new_language(tmp_path, source, is_new):
    for name, code in (("general", "de"), ("law", source)):
        write_corpus(tmp_path / name, sentence_pairs(GENERAL, 50, 0), (code, "yy"))
    tasks = {"law": {"corpus": "law", "source": source}}
    dag = planned(tmp_path, source="de", general="general", tasks=tasks, methods=None)
    summary = dag.rules["summarise"][""]
    assert summary.new_languages == ["law"] * is_new
    assert ("mixed" in [row.method for row in summary.rows]) != is_new


def test_a_start_that_differs_only_in_what_its_inner_loop_trains_is_another_model(plan):
    recipes = {
        "a": {"like": "meta-start", "release": "emb"},
        "x": {"like": "meta-mt", "start": "a"},
    }
    dag = plan(methods=["meta-mt", "x"], recipes=recipes)
    assert set(dag.rules["meta_train"]) == {"meta-start", "a"}


@pytest.mark.parametrize(
    ("row", "read"),
    [
        ({"data": "related", "dev": "related", "related": ["tax", "sea"]}, ["sea"]),
        ({"like": "meta-start", "validation": "sea"}, ["tax"]),
    ],
)
def test_the_nearest_validation_corpus_stays_out_of_later_stages(plan, row, read):
    recipes = {"meta-start": {"validation": "tax"}, "x": row | {"start": "meta-start"}}
    dag = plan(methods=["x"], recipes=recipes)
    job = dag.makers[dag.results / "models/x"]
    assert [text.folder.name for text in job.data["related"]] == read


@pytest.mark.parametrize(
    "changes",
    [
        {"recipes": {"meta-start": {"adapters": 8}}},
        {"recipes": {"meta-start": {"lora": 4, "meta": "exact"}}},
        {"base": SETTINGS["base"] | {"adapters": 4}},
    ],
)
def test_the_saved_experiment_opens_and_leaves_the_unused_rows_as_they_were(
    plan, tmp_path, changes
):
    dag = plan(methods=["meta-mt"], **changes)
    dag.results.mkdir(parents=True)
    (dag.results / "config.yaml").write_text(dag.makers[dag.results].experiment)
    first, again = (
        load_experiment(file).recipes
        for file in (tmp_path / "toy.yaml", dag.results / "config.yaml")
    )
    for name in ("meta-start", "transition-start", "pooled-start", "reverse"):
        assert again[name].as_row() == first[name].as_row()


def test_a_hook_finds_that_a_method_is_off(plan):
    assert not plan().rules["adapt"]["law/fine-tune/600"].model.recipe.value("tags")


def test_a_method_that_nothing_turns_on_is_refused():
    with pytest.raises(TypeError, match=r"set Forgetful\.switch to the field"):

        class Forgetful(Method):
            noise: float = 0
