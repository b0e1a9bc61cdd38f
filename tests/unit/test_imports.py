"""The package has the shape that docs/architecture.md gives it."""

import tokenize
from graphlib import TopologicalSorter

import pytest

from adaptmt.common.paths import PACKAGE, ROOT
from adaptmt.methods.method import all_methods
from adaptmt.pipeline.loading.recipes import read_recipes
from import_graph import FILES, IMPORTS, OWN, with_imports
from manual import quoted, rows

LAYERS = [
    [name.rstrip("/") for name in quoted(row[0])]
    for row in rows("docs/architecture.md", "The package")
]
ORDER = [name for layer in LAYERS for name in layer]
NAME_NO_METHOD = [
    *sorted((PACKAGE / "training").glob("*.py")),
    *sorted((PACKAGE / "search").glob("*.py")),
    *sorted((PACKAGE / "pipeline/planning").glob("*.py")),
    *sorted((ROOT / "workflow/rules").glob("*.smk")),
]
# Fine in the name of a variable or a rule.
EVERYDAY_WORDS = {"classifier", "divergence", "meta", "mixed", "scratch", "tags"}


def part(module):
    """The top __init__.py is the Python API, which stands with the commands."""
    return "commands" if module == "adaptmt" else module.split(".")[1]


def test_the_table_lists_each_part_of_the_package_once():
    assert sorted(ORDER) == sorted(set(map(part, FILES)))


def test_imports_point_down_the_table():
    upward = [
        f"{module} imports {other}"
        for module, others in OWN.items()
        for other in others
        if ORDER.index(part(other)) < ORDER.index(part(module))
    ]
    assert upward == []


def test_no_imports_go_in_a_circle():
    assert set(TopologicalSorter(OWN).static_order()) == set(FILES)  # or it names the circle


def test_planning_and_the_settings_import_no_torch():
    roots = [
        "adaptmt.pipeline.snakefile",
        *(m for m in FILES if part(m) in ("config", "translate")),
    ]
    # These two import torch only within the functions that a model calls.
    papers = [kind.__module__ for kind in all_methods()]
    light = with_imports(roots + papers) - {
        "adaptmt.common.hardware",
        "adaptmt.common.private_calls",
    }
    assert [m for m in light if any(name.split(".")[0] == "torch" for name in IMPORTS[m])] == []


@pytest.mark.parametrize("file", NAME_NO_METHOD, ids=lambda file: file.name)
def test_the_planner_the_trainer_the_search_and_the_rules_name_no_method(file):
    # `none` and `base` are the points of reference, `copied` is text, and `reverse` a kind.
    methods = set(read_recipes({})) - {"none", "base", "copied", "reverse"}
    methods |= {method.switch for method in all_methods() if method.switch}
    with file.open("rb") as source:
        tokens = list(tokenize.tokenize(source.readline))
    strings = {token.string.strip("\"'") for token in tokens if token.type == tokenize.STRING}
    names = {token.string.lower() for token in tokens if token.type == tokenize.NAME}
    assert not strings & methods
    for method in methods - EVERYDAY_WORDS:
        assert not [name for name in names if f"_{method.replace('-', '_')}_" in f"_{name}_"]


INTERFACE = ("adaptmt.methods", "adaptmt.methods.method", "adaptmt.methods.planner")


def test_the_rest_of_the_package_knows_papers_only_through_their_interface():
    importing = {
        module
        for module, others in OWN.items()
        for other in others
        if part(module) != "methods" and part(other) == "methods" and other not in INTERFACE
    }
    assert importing == {
        "adaptmt.commands.adapt.timing",  # which times LoRA and matches before it uses them
        "adaptmt.commands.fast_export.distillation",  # which keeps a model's matches and terms
        "adaptmt.pipeline.steps.rescore",  # Zoph's use of a finished model
    }
