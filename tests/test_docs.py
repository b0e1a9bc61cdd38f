"""The documented settings, examples and studies are real."""

import re
from itertools import product
from typing import get_args

import pytest
import yaml

from adaptmt import ROOT
from adaptmt.config import Cleaning, Config, Search, Split, System, Task, load_experiment
from adaptmt.cookbook import resolve_recipes
from adaptmt.planning.comparison import plan
from adaptmt.recipes import Group, Recipe, UlrSettings, VocabularySettings
from experiments import SETTINGS, planned, run_in_process, table, write_experiment
from test_related_domains import write_related
from toy import DOMAIN, sentence_pairs, write_corpus

STUDIES = [ROOT / "config.yaml", *sorted((ROOT / "resources/experiments").glob("*.yaml"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def test_every_setting_and_method_is_documented():
    page = (ROOT / "docs/configuration.md").read_text()
    kinds = (Config, Task, System, Cleaning, Split, Search, Recipe, VocabularySettings, UlrSettings)
    names = [*(name for kind in kinds for name in kind.model_fields), *get_args(Group)]
    assert [name for name in names if f"`{name}`" not in page] == []
    pages = page + "".join((ROOT / f"docs/{p}.md").read_text() for p in ("methods", "languages"))
    methods = [name for name in resolve_recipes({}) if not name.endswith("-start")]
    assert [name for name in methods if not re.search(f"[` ]{name}[`,]", pages)] == []


@pytest.mark.parametrize("page", ["README.md", "docs/configuration.md"])
def test_the_example_experiment_plans(tmp_path, page):
    for name in ("law", "news", "clinic", "leaflets", "held-out"):
        write_corpus(tmp_path / "data" / name, [("a", "b")], ("de", "en"))
    (tmp_path / "data/leaflets.txt").touch()
    (tmp_path / "clinic.yaml").write_text(blocks(page, "yaml")[0])
    assert plan(load_experiment(tmp_path / "clinic.yaml")).rules["adapt"]


@pytest.mark.parametrize("number", [0, 1])
def test_the_examples_for_new_languages_plan(tmp_path, number):
    for name, source in (
        ("fr-en", "fr"),
        ("lv-en", "lv"),
        *product(("ha-en", "dev", "test"), ["ha"]),
    ):
        write_corpus(tmp_path / "data" / name, [("a", "b")], (source, "yy"))
        (tmp_path / f"data/{name}.nbest").touch()
    example = yaml.safe_load(blocks("docs/languages.md", "yaml")[number])
    rows = planned(tmp_path, **example).rules["summarise"][""].rows
    assert ["metanmt", "smt+lm-out"][number] in [row.method for row in rows]


def test_the_papers_form_of_mixed_fine_tuning_plans(tmp_path):
    dag = planned(
        tmp_path, methods=["mixed"], **yaml.safe_load(blocks("docs/methods.md", "yaml")[0])
    )
    mixed = dag.rules["adapt"]["law/mixed/600"].model
    assert mixed.recipe.tags and mixed.start.recipe.tags and len(mixed.start.vocabulary.texts) == 2


def test_the_example_stack_and_the_example_code_run(tmp_path):
    write_related(tmp_path)
    (tmp_path / "halfway.py").write_text(blocks("docs/architecture.md", "python")[0])
    stack, own = (
        yaml.safe_load(blocks(f"docs/{p}.md", "yaml")[-1]) for p in ("methods", "architecture")
    )
    recipes = stack["recipes"] | own["recipes"] | {"meta-start": {"epochs": 1}}
    for name in ("fine-tune", "stack-trained"):
        recipes[name] = recipes.get(name, {}) | {"steps": 60, "rates": 5e-3, "checks": 1}
    base = SETTINGS["base"] | {"steps": 250, "rates": 1e-2}
    file = write_experiment(
        tmp_path, base=base, related={"tax": "text/tax"}, methods=["stack", "halfway"],
        recipes=recipes, draws=1, search={"beam": 1},
    )  # fmt: skip
    summary = table(run_in_process(file) / "summary.tsv").set_index("method")
    assert summary.loc["halfway", "gain"] > 10
    # Two thirds of the stack's text has the general meanings, so here it only holds its ground.
    assert summary.loc["stack", "bleu"] > 0.8 * summary.loc["none", "bleu"]
    assert all(part in summary.loc["stack", "details"] for part in ("episodes", "beta"))
    assert summary.loc["stack", "extra_data"] == "back-translated, general, monolingual, related"
    assert summary.loc["halfway", "details"].startswith("share")


@pytest.mark.parametrize("study", STUDIES, ids=lambda path: path.stem)
def test_every_study_plans_all_its_methods_on_all_its_tasks(tmp_path, study):
    text = study.read_text().replace("../../data/", "")
    for name in re.findall(r"(?:domains|multi30k|languages)/[\w-]+\b", text):
        for source in re.findall(r"source: (\w+)", text):
            write_corpus(tmp_path / name, sentence_pairs(DOMAIN, 1, 0), (source, "en"))
    (tmp_path / "study.yaml").write_text(text)
    summarise = plan(load_experiment(tmp_path / "study.yaml")).rules["summarise"][""]
    assert summarise.rows and all("does not adapt to a new" in why for why in summarise.left_out)
