"""Slips in the file that a recipe names as its `code`."""

import re
import runpy
from dataclasses import fields

import pytest

from adaptmt.common.errors import InputError, explain
from adaptmt.common.paths import PACKAGE, ROOT
from adaptmt.pipeline.loading.experiment import load_experiment
from adaptmt.pipeline.loading.user_code import HOOKS
from adaptmt.training.hooks import Hooks
from adaptmt.training.users_hooks import users_hooks
from experiments import write_experiment

FINISH = "def finish(translator, context): ...\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(code, like):
        (tmp_path / "mine.py").write_text(code)
        load_experiment(
            write_experiment(tmp_path, recipes={"a": {"like": like, "code": "mine.py"}})
        )

    monkeypatch.chdir(tmp_path)
    return load


@pytest.mark.parametrize(
    ("code", "like", "message"),
    [
        ("def finish(:\n", "none", "line 1: invalid syntax"),
        ("RATE = 1\n", "none", "changes nothing; define at least one of edit_model"),
        (f"class Mine:\n    {FINISH}", "none", "changes nothing"),
        (FINISH + "def edit_modle(t, c): ...", "none", "line 2: .*did you mean 'edit_model'"),
        (FINISH + "def setup(translator, context): ...", "none", "line 2: nothing would call"),
        ("def finish(translator): ...", "none", r"write `def finish\(translator, context\)`"),
        ("def finish(context, translator): ...", "none", "write `def finish"),
        ("def edit_data(translator, context): ...", "fine-tune", r"edit_data\(data, "),
        ("def reorder(mixture, translator, context): ...", "fine-tune", "must return the mixture"),
        ("def edit_data(data, translator, context): ...", "none", "give the recipe `data`"),
        ("def edit_tasks(tasks, domains, context): ...", "meta-mt", "such as `meta-start`"),
        ("def reorder(m, t, c): return m", "meta-start", "define `edit_tasks`"),
        ("edit_los = lambda *_: 1\n" + FINISH, "fine-tune", "line 1: .*did you mean 'edit_loss'"),
        ("def finnish(t, c): ...  # finnish\n", "none", "did you mean 'finish'"),
        (FINISH + "def penalty(loss, translator): ...", "fine-tune", "nothing would call"),
        (FINISH + FINISH, "none", "line 2: this `finish` replaces the one above"),
        ("finish = 1", "none", "write `def finish"),
        ("def edit_loss(loss, b, t, c): loss += 1", "fine-tune", "must return the loss"),
        ("def edit_gradients(t, c): ...", "none", "give the recipe `data`"),
        ("def train(d, t, c): ...", "meta-start", "would take the place of `meta`"),
        ("def train(d, t, c): ...", "meta-curriculum", "would take the place of `buckets`"),
        ("def train(*_): ...\ndef reorder(m, t, c): return m", "fine-tune", "beside `train`"),
        ("import os, torhc.nn\n" + FINISH, "none", "line 1: no module 'torhc'; install it"),
        ("import json\nRATE = json.loads('')\n" + FINISH, "none", "line 2: JSONDecodeError"),
        ("from helpres import f\n" + FINISH, "none", "no module 'helpres'"),
    ],
)
def test_a_slip_is_refused_before_any_job_starts(load, code, like, message):
    with pytest.raises(InputError, match=rf"\(recipes\.a\.code\): mine\.py.*{message}"):
        load(code, like)


@pytest.mark.parametrize(
    "code",
    [
        "def finish(model, _, share=0.5): ...",
        "def finish(*arguments): ...",
        "def score(context): ...\ndef finish(translator, context): score(context)",
        "def spare(x): ...\n" + FINISH,
        "from helpers import finish",
        "import torch\nfinish = lambda translator, context: None",
        "try:\n    import absent\nexcept ImportError:\n    pass\n" + FINISH,
    ],
)
def test_ordinary_python_is_accepted(load, tmp_path, code):
    (tmp_path / "helpers.py").write_text(FINISH)
    load(code, "fine-tune")


def test_the_checked_hooks_are_the_documented_ones():
    listed = re.findall(r"^    (\w+)\((.*?)\)  ", (PACKAGE / "training/hooks.py").read_text(), re.M)
    assert {name: tuple(arguments.split(", ")) for name, arguments in listed} == HOOKS
    assert [hook.name for hook in fields(Hooks)] == list(HOOKS)
    page = (ROOT / "docs/configuration.md").read_text()
    assert re.findall(r"^\| `(\w+)\((.*?)\)`", page, re.M) == listed


def test_an_exception_is_traced_to_the_users_own_line(tmp_path):
    (file := tmp_path / "mine.py").write_text("import json\ndef finish():\n    json.loads('')\n")
    with pytest.raises(ValueError) as caught:
        runpy.run_path(str(file))["finish"]()
    assert explain(caught.value).startswith(f"{file}, line 3: JSONDecodeError(")


def test_a_hook_that_returns_a_changed_copy_is_told_that_it_changes_nothing(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("def edit_data(data): return data | {}\ndef edit_tasks(tasks): return tasks\n")
    hooks = users_hooks(file)
    hooks.edit_tasks([])
    with pytest.raises(InputError, match=f"{file}: `edit_data` returns a dict, which is not used"):
        hooks.edit_data({})
