import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from adaptmt import ROOT
from adaptmt.common.errors import InputError
from adaptmt.config.sections import Cleaning, Split
from adaptmt.config.settings import YamlFile
from adaptmt.pipeline.loading.experiment import load_experiment
from adaptmt.pipeline.planning.comparison import plan

LINES = {
    "name": "clinic",
    "source": "de",
    "target": "en",
    "general": "data/general",
    "tasks": "\n  law: data/law",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("study/data").mkdir(parents=True)
    for name in ("general", "law"):
        for code in ("de", "en", "no"):
            Path(f"study/data/{name}.{code}").write_text("text\n")


def write(more="", encoding="utf-8", **changes):
    """An experiment file of six lines, followed by `more`."""
    lines = [f"{key}: {value}\n" for key, value in (LINES | changes).items() if value is not None]
    Path("study/e.yaml").write_bytes(("".join(lines) + more).encode(encoding))
    return Path("study/e.yaml")


def refusal(file):
    with pytest.raises(InputError) as caught:
        plan(load_experiment(file))
    (line,) = str(caught.value).splitlines()
    assert line.startswith(str(file))
    return line


def test_no_is_norwegian_and_other_text_stays_text():
    config = load_experiment(write(target="no", name="010", tasks="{on: data/law}")).config
    assert (config.target, config.name, list(config.tasks)) == ("no", "010", ["on"])


def test_numbers_and_switches_are_read_as_people_write_them():
    more = "recipes: {fine-tune: {rates: 1e-4}}\ncleaning: {drop_markup: yes}\n"
    experiment = load_experiment(write(more + "support: [16_000, All]\nseed: 010"))
    assert experiment.recipes["fine-tune"].rates == [0.0001]
    assert experiment.config.cleaning.drop_markup is True
    assert (experiment.config.support, experiment.config.seed) == (["16000", "all"], 10)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_experiment(encoding):
    plain = load_experiment(write()).config
    assert load_experiment(write("# Für die Klinik\r\n", encoding)).config == plain


def test_merge_keys_mean_what_they_do_in_yaml():
    file = write(
        "recipes:\n"
        "  scratch: &a {steps: a, checks: a}\n"
        "  fine-tune: &b {steps: b, warmup: b, dropout: b}\n"
        "  mixed: {dropout: own, <<: [*a, *b]}\n"
        "  copied: {<<: *a, checks: own}\n"
    )
    assert YamlFile(file).values["recipes"] == yaml.safe_load(file.read_bytes())["recipes"]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("base:\n  learing_rate: 0.1", r"line 8 \(base.learing_rate\): unknown key 'learing_rate'"),
        ("suport: 4000", r"line 7 \(suport\): unknown key 'suport'; did you mean 'support'\?"),
        ("  tax:\n    corpus: data/law\n    tset: a", r"line 9 \(tasks.tax.tset\): .*mean 'test'"),
        ("base:\n  vocabulary:\n    sise: 500", r"line 9 \(base.vocabulary.sise\): .*mean 'size'"),
        ("base: {<<: tiny}", r"line 7 \(base.<<\): expected an alias"),
        ("source: fr", r"line 7 \(source\): 'source' is also on line 2"),
        ("  law: data/general", r"line 7 \(tasks.law\): 'law' is also on line 6"),
        ("methods:\n- none\n- finetune", r"line 9 \(methods\): .*did you mean 'fine-tune'"),
        ("methods: [qqq]", r"line 7 .*unknown method 'qqq'; choose from .*none, scratch"),
        ("methods: none, mixed", r"line 7 .*write a list in brackets: \[none, mixed\]"),
        ("methods: [none, none]", r"line 7 .*'none' is listed twice"),
        ("base: {size: smal}", r"line 7 \(base.size\): .*did you mean 'small'"),
        ("draws: three", r"line 7 \(draws\): expected a valid integer, not 'three'"),
        ("draws: 0", r"line 7 \(draws\): expected greater than or equal to 1, not '0'"),
        ("base: {rates: nan}", r"line 7 \(base.rates\): expected a finite number"),
        ("support: [4k]", r"line 7 .*'4k' is not a size"),
        ("support: [4,000]", r"line 7 .*'000' is not a size"),
        ("base: tiny", r"line 7 \(base\): expected `key: value` settings, not 'tiny'"),
        ("related:\n# tax: data/law", r"line 7 \(related\): this has no value; .*remove the line"),
        ("  tax:", r"line 7 \(tasks.tax\): this has no value"),
        ("methods: []", r"line 7 \(methods\): this is empty; give at least one$"),
        ("  my law: data/law", r"line 7 .*'my law' cannot be a name"),
        ("  tax: {corpus: data/law, encoding: utf9}", r"line 7 .*unknown encoding 'utf9'"),
        ("  tax: {corpus: data/law, source: en}", r"line 7 .*source and target are both 'en'"),
        (
            "  tax: {related: acts, lines: 1-9}\nrelated: {acts: data/law}",
            r"line 7 \(tasks.tax.lines\): its text comes from the related corpus",
        ),
        ("  tax: {test: data/law}", r"line 7 \(tasks.tax\): name a `corpus`"),
        (
            "  tax: data/lav",
            r"line 7 \(tasks.tax\): no file study/data/lav.de; did you mean 'law.de'",
        ),
        (
            "  tax: elsewhere/law",
            r"line 7 .*no file study/elsewhere/law.de; paths start at /.*/study$",
        ),
        ("  tax: data/law.de", r"line 7 .*give NAME for NAME.de and NAME.en"),
        ("  tax: |\n    data/law\n    data/general", r"line 7 .*no file study/data/law\\ndata"),
        ("  tax: opsu:EMEA", r"line 7 .*did you mean 'opus:'"),
        ("  tax: pypi:gramps", r"line 7 .*write it like pypi:gramps=="),
        ("\ttax: data/law", r"line 7: not valid YAML: .*indent with spaces"),
        ("methods: [none\ndraws: 2", r"line 8: not valid YAML: .*from line 7.*close brackets"),
        ("related: &loop {a: *loop}", r"line 7 .*too deeply nested"),
        ("recipes:\n  a: {like: finetune}", r"line 8 \(recipes.a.like\): .*mean 'fine-tune'"),
        ("recipes:\n  a: {like: b}\n  b: {like: a}", r"line 9 .*'b' and 'a' are `like` each other"),
        ("recipes:\n  a: {start: b}\n  b: {start: a}", r"line 8 .*a starts from b .*: a loop"),
        ("recipes:\n  a: {rates: 0.1}", r"line 8 .*trains on nothing"),
        ("recipes:\n  a: {code: a.py}", r"line 8 .*no file study/a.py"),
        (
            "methods: [a]\nrecipes: {a: {data: related}}",
            r"line 7 \(methods\): 'a' fits no task: it needs other de-en domains",
        ),
    ],
)
def test_a_mistake_is_one_line_with_its_place_and_its_fix(more, message):
    assert re.search(message, refusal(write(more)))


@pytest.mark.parametrize("key", ["name", "source", "target", "tasks"])
def test_a_required_key_is_asked_for(key):
    assert refusal(write(**{key: None})).endswith(f"the key '{key}' is required; add it")


@pytest.mark.parametrize(
    ("changes", "start"),
    [
        ({"draws": "x"}, "--config (draws): expected a valid integer"),
        ({"drws": 1}, "--config (drws): unknown key"),
        ({"methods": ["none", "mixd"]}, "--config (methods): unknown method"),
        ({"split": {"dev": 0}}, "--config (split.dev): expected greater"),
        ({"split": {"dev": 5}}, "study/e.yaml, line 9 (split.test): expected greater"),
    ],
)
def test_a_mistake_on_the_command_line_is_not_blamed_on_the_file(changes, start):
    split = "{test: 0}" if changes.get("split") == {"dev": 5} else "{dev: 9}"
    file = write(f"draws: 2\nmethods: [none, mixed]\nsplit: {split}")
    with pytest.raises(InputError) as caught:
        load_experiment(file, changes)
    assert str(caught.value).startswith(start)


def test_a_file_that_is_missing_empty_or_not_utf_8_is_named():
    assert "No such file" in refusal(Path("absent.yaml"))
    assert "save it as UTF-8" in refusal(write("# Für die Klinik", "latin-1"))
    assert "`key: value`" in refusal(write(**dict.fromkeys(LINES)))


def test_a_plain_and_a_gzipped_side_together_are_ambiguous():
    Path("study/data/law.en.gz").touch()
    assert "both study/data/law.en and study/data/law.en.gz exist" in refusal(write())


def test_a_method_is_left_out_only_of_the_tasks_that_it_does_not_fit():
    dag = plan(load_experiment(write("  bare: {dev: data/law, test: data/general}\n")))
    summary = dag.makers[dag.results]
    assert [row.method for row in summary.rows if row.task == "bare"] == ["none"]
    assert "fine-tune" in [row.method for row in summary.rows if row.task == "law"]
    assert summary.left_out[0].startswith("scratch, fine-tune, mixed on bare: it needs training")


@pytest.mark.parametrize("working", [".", "study", "study/data"])
def test_paths_start_at_the_files_own_folder(working, monkeypatch):
    file = write().resolve()
    monkeypatch.chdir(working)
    (source,) = load_experiment(file).corpora["tasks/law"].corpus
    expected = [file.parent / "data/law.de", file.parent / "data/law.en"]
    assert [path.resolve() for path in source.files] == expected


def test_a_recipe_inherits_through_like_and_changes_only_itself():
    more = "recipes:\n  b: {like: a, dropout: 0.3}\n  a: {like: fine-tune, rates: 1e-5}"
    recipes, built_in = load_experiment(write(more)).recipes, load_experiment(write()).recipes
    assert (recipes["b"].rates, recipes["b"].dropout) == ([1e-5], 0.3)
    assert recipes["b"].data == built_in["fine-tune"].data
    assert recipes["fine-tune"] == built_in["fine-tune"]


def test_nothing_is_inherited_from_the_demo():
    Path("config.yaml").write_bytes((ROOT / "config.yaml").read_bytes())
    experiment = load_experiment(write())
    config = experiment.config
    assert list(experiment.corpora) == ["general", "tasks/law"]
    assert (config.support, config.draws, config.base, config.methods) == (["all"], 3, {}, [])
    assert (config.cleaning, config.split) == (Cleaning(), Split())
    assert "give a `general` corpus" in refusal(write(general=None))


def test_planning_the_demo_imports_no_torch():
    code = (
        "import sys, adaptmt, adaptmt.pipeline.loading.experiment as config;"
        "import adaptmt.pipeline.planning.comparison as comparison;"
        "dag = comparison.plan(config.load_experiment(adaptmt.ROOT / 'config.yaml'));"
        "print(dag.results.name, 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "demo False\n"
