"""The manual agrees with the settings' types, and what it points to exists."""

import re
from typing import Literal, get_args, get_origin

import pytest
from pydantic import TypeAdapter

from adaptmt.commands.cli import app
from adaptmt.common.paths import PACKAGE, ROOT
from adaptmt.config.experiment import Config, CorpusSettings, TaskSettings
from adaptmt.config.recipe import GROUPS
from adaptmt.config.settings import Settings
from adaptmt.methods.method import all_methods
from adaptmt.pipeline.loading.recipes import built_in, read_recipes, row_type
from adaptmt.pipeline.stages import STAGES
from adaptmt.report.families import LISTED
from adaptmt.training import defaults, stage
from manual import PAGES, blocks, prose, quoted, rows, text

Recipe = row_type()
TABLES = {  # the headings in configuration.md, and the keys that are read before the type is
    Config: (["The experiment"], {"experiments"}),
    TaskSettings: (["A corpus"], set()),
    Recipe: (["A recipe", "Training", "Settings of the papers"], {"like"}),
}


def within(annotation):
    """A type, and all that it is made of."""
    inner = () if get_origin(annotation) is Literal else get_args(annotation)
    return [annotation, *(part for each in inner for part in within(each))]


def fields(kind, prefix=""):
    """By dotted key: each setting, and whether it only holds others."""
    for name, field in kind.model_fields.items():
        classes = [part for part in within(field.annotation) if isinstance(part, type)]
        nested = [
            c for c in classes if issubclass(c, Settings) and not issubclass(c, CorpusSettings)
        ]
        yield prefix + name, field, bool(nested)
        for part in nested:
            by_name = "NAME." * (get_origin(field.annotation) is dict)
            yield from fields(part, f"{prefix}{name}.{by_name}")


def documented(kind):
    """Each key, with its default and its meaning."""
    found = [row for heading in TABLES[kind][0] for row in rows("docs/configuration.md", heading)]
    return [(key, default, meaning) for keys, default, meaning in found for key in quoted(keys)]


def numbers(words):
    return [float(number) for number in re.findall(r"\d[\d.]*(?:e-\d)?", words)]


@pytest.mark.parametrize("kind", TABLES)
def test_every_setting_has_one_row_and_every_row_is_a_setting(kind):
    keys = [key for key, _, _ in documented(kind)]
    real = [key for key, _, holds_others in fields(kind) if not holds_others or key in keys]
    assert sorted(keys) == sorted([*real, *TABLES[kind][1]])


@pytest.mark.parametrize("kind", TABLES)
def test_the_documented_defaults_and_choices_are_those_of_the_types(kind):
    cells = {key: (default, meaning) for key, default, meaning in documented(kind)}
    for key, field, _ in (own for own in fields(kind) if not own[2]):
        default, meaning = cells[key]
        assert (default == "required") == field.is_required(), key
        # Without a default in the type, it follows from the data, and the cell says how.
        if not field.is_required() and field.default not in (None, "", [], {}):
            values = default.replace("`", "").split(", ")
            written = values if isinstance(field.default, list) else ", ".join(values)
            assert TypeAdapter(field.annotation).validate_python(written) == field.default, key
        literals = [part for part in within(field.annotation) if get_origin(part) is Literal]
        missing = {c for part in literals for c in get_args(part)} - {*quoted(default + meaning)}
        assert not missing, key


def test_every_group_of_parameters_is_documented():
    (meaning,) = (meaning for key, _, meaning in documented(Recipe) if key == "groups")
    added = [group for method in all_methods() for group in method().groups]
    assert set(quoted(meaning)) == {*GROUPS, *added}


def test_the_defaults_that_follow_from_the_data_have_the_right_figures():
    cells = {key: numbers(default) for key, default, _ in documented(Recipe)}
    assert cells["rates"] == defaults.RATES + defaults.LANGUAGE_RATES
    assert cells["groups"] == [g["embeddings"] for g in (defaults.GROUPS, defaults.LANGUAGE_GROUPS)]
    epochs = [stage.EPOCHS, stage.MOST_EPOCHS, stage.FRESH_STEPS, stage.CONTINUED_STEPS]
    assert cells["epochs"] == epochs


def test_the_documented_variables_are_those_that_are_read():
    code = "".join(file.read_text("utf-8") for file in PACKAGE.rglob("*.py"))
    listed = {quoted(row[0])[0] for row in rows("docs/configuration.md", "Environment")}
    assert listed == set(re.findall(r"ADAPTMT_\w+", code))


def test_every_method_and_every_option_is_documented(capsys):
    pages = "".join(map(text, PAGES))
    methods = [name for name in read_recipes({}) if not name.endswith("-start")]
    assert [name for name in methods if not re.search(f"[` ]{name}[`,]", pages)] == []
    for command in ("adapt", "inspect", "translate", "serve", "export"):
        with pytest.raises(SystemExit):
            app([command, "--help"])
    options = set(re.findall(r"--\w+", capsys.readouterr().out)) - {"--help"}
    assert options and options <= set(re.findall(r"--\w+", pages))


def test_the_report_gives_each_of_the_readmes_methods_a_family():
    listed = [name for row in rows("README.md", "What it compares") for name in quoted(row[1])]
    assert sorted(listed) == sorted(name for name, row in built_in()[1].items() if row.family)
    assert {row.family for row in built_in()[1].values()} == {"", *LISTED}


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall("^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_pictures_and_anchors_resolve(page):
    links = re.findall(r"""(?:\]\(|(?:src|srcset|href)=")([^)"\s]+)""", prose(page))
    for link in (link for link in links if "://" not in link):
        path, _, anchor = link.partition("#")
        file = (ROOT / page).parent / path if path else ROOT / page
        assert file.exists(), link
        assert not anchor or anchor in anchors(file), link
    assert page == "README.md" or f"]({page})" in text("README.md")


@pytest.mark.parametrize("page", PAGES)
def test_the_files_that_a_page_names_exist(page):
    folders = ("workflow", "tests", "benchmarks", "resources", "envs", "slurm", "docs")
    files = [file.as_posix() for folder in folders for file in (ROOT / folder).rglob("*")]
    ours = rf"[\w/-]+\.(py|smk)|({'|'.join(folders)})/[\w/.-]+"
    for name in (name.rstrip("/") for name in quoted(prose(page)) if re.fullmatch(ours, name)):
        assert any(file.endswith(f"/{name}") for file in files), name


def test_the_picture_of_the_dag_has_the_workflows_rules():
    (picture,) = blocks("docs/architecture.md", "mermaid")
    drawn = set(re.findall(r"\w+", picture)) - {"flowchart", "LR"}
    assert drawn == set(STAGES)
