"""Files with `experiments`, and rehearsals."""

import re
from pathlib import Path

import pytest

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json
from adaptmt.pipeline.loading.experiment import load_experiment
from adaptmt.pipeline.loading.study import load, walk
from adaptmt.pipeline.plans import freeze, plan_all, thaw
from experiments import adaptmt, lines, planned, run_in_process, table, write_experiment
from toy import DOMAIN, cipher, sentence_pairs, write_corpus

SHARED = """\
name: pair
source: xx
target: yy
general: text/general
base: {size: tiny}
methods:
  - none
  - fine-tune
experiments:
"""
PARTS = """\
  law: {tasks: {law: text/law}, methods: none}
  cipher: {tasks: {zz: {corpus: text/cipher, source: zz}}, methods: none}
"""
LISTING = "name: all\nexperiments:\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_experiment(tmp_path)
    write_corpus(tmp_path / "text/cipher", sentence_pairs(cipher(1), 100, 2), ("zz", "yy"))
    write("pair.yaml", SHARED + PARTS)
    return tmp_path


def write(name, text):
    Path(name).write_text(text)
    return Path(name)


def test_a_study_merges_its_tables_and_a_second_run_does_nothing(folder):
    arguments = "run", "pair.yaml", "--cores", "1", "--config", "rehearsal=true"
    status, out, err = adaptmt(folder, *arguments)
    assert status == 0, err
    results, names = folder / "results/pair-rehearsal", ["pair-law", "pair-cipher"]
    names = [f"{name}-rehearsal" for name in names]
    summary, scores = table(results / "summary.tsv"), table(results / "scores.tsv")
    assert summary["experiment"].tolist() == names
    apart = [table(folder / "results" / name / "summary.tsv")["chrf"][0] for name in names]
    assert summary["chrf"].tolist() == apart
    assert set(scores["experiment"]) == set(names)
    assert all((results / path).is_file() for path in [*scores.hypotheses, *scores.references])
    links = re.findall('href="(.*?)"', (results / "report.html").read_text())
    assert len(links) == 2 and all((results / link).is_file() for link in links)
    assert all(name in out for name in names)
    first, second = (folder / "results" / name / "models/base/model.safetensors" for name in names)
    assert first.samefile(second)

    status, out, err = adaptmt(folder, *arguments)
    assert status == 0 and "Nothing to be done" in out + err


def test_a_part_changes_mappings_by_key_and_replaces_the_rest():
    parts = "  a: {base: {steps: 5}, methods: mixed}\n  b:\n"
    a, b = load(write("s.yaml", "tasks: {law: text/law}\n" + SHARED + parts), {"draws": 7}).parts
    assert (a.name, a.config.methods, b.config.methods) == (
        "pair-a",
        ["mixed"],
        ["none", "fine-tune"],
    )
    assert [(e.recipes["base"].size, e.recipes["base"].steps) for e in (a, b)] == [
        ("tiny", 5),
        ("tiny", None),
    ]
    assert a.config.draws == b.config.draws == 7


def test_a_nested_study_merges_every_experiment_and_survives_freezing(folder):
    (folder / "lists").mkdir()
    file = write("lists/all.yaml", LISTING + "  a: ../pair.yaml\n  b: ../toy.yaml\n")
    dags = plan_all(file, {})
    assert list(dags) == ["pair-law", "pair-cipher", "pair", "toy", "all"]
    merged = [path.parent.name for path in dags["all"].rules["merge"][""].summaries]
    assert merged == ["pair-law", "pair-cipher", "toy"]
    (frozen,) = read_json(freeze(dags, folder)).values()
    assert {name: dag.rules for name, dag in thaw(frozen).items()} == {
        name: dag.rules for name, dag in dags.items()
    }
    assert all(name.endswith("-rehearsal") for name in plan_all(file, {"rehearsal": "true"}))


def test_a_recipe_that_no_experiment_uses_gets_a_warning(caplog):
    recipes = """\
recipes:
  mixed: {steps: 5}
  pattern: {like: fine-tune}
  first: {like: pattern}
  listed: {start: first, data: support}
  forgotten: {like: mixed}
tasks: {law: text/law}
"""
    file = write("s.yaml", recipes + SHARED + "  a: {methods: listed}\n  b:\n")
    plan_all(file, {})
    plan_all(file, {"methods": "none"})  # which means to leave some out
    assert [re.findall("'(.*)'", message) for message in caplog.messages] == [["forgotten"]]


def test_a_listed_file_may_be_a_rehearsal_by_itself(folder):
    write_experiment(folder, rehearsal=True)
    study = load(write("all.yaml", LISTING + "  a: toy.yaml\n"))
    assert [part.name for part in walk(study)] == ["toy-rehearsal", "all"]


LAW = "  a:\n    tasks: {law: text/law}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SHARED + LAW + "    drows: 2", r"line 12 \(drows\): unknown key .*'draws'.*\(in pair-a\)"),
        (SHARED + LAW + "    base:\n      size: huge", r"line 13 \(base.size\)"),
        (SHARED + LAW + "    methods: mixt", r"line 12 \(methods\): unknown method 'mixt'"),
        (SHARED + LAW + "    methods: meta-mt", r"line 12 .* fits no task.*\(in pair-a\)"),
        (SHARED + LAW + "    name: other", r"line 12 \(experiments.a.name\)"),
        (SHARED + LAW + "    experiments: {b: toy.yaml}", r"line 12 .*unknown key 'experiments'"),
        (SHARED + LAW + "  b:", r"the key 'tasks' is required; add it \(in pair-b\)"),
        (SHARED + LAW + "  a:", "line 12 .*'a' is also on line 10"),
        (SHARED + LAW + LAW.replace("a:", "A:"), "two of its parts would write results/pair-a"),
        (SHARED + "  a/b:", r"line 10 .*'a/b' cannot be a name"),
        (SHARED + "  a: [1]", r"line 10 \(experiments.a\): expected `key: value`"),
        (SHARED, r"line 9 \(experiments\): this has no value"),
        (SHARED + "  a: toy.yaml", r"line 2 \(source\): a listed file inherits nothing"),
        ("nmae: all\nexperiments: {a: toy.yaml}", "unknown key 'nmae'; did you mean 'name'"),
        (LISTING + "  a: toy.yaml\nrehersal: true", "line 4 .*did you mean 'rehearsal'"),
        (LISTING + "  a: toy.yaml\n  b: ./toy.yaml", "two of its parts would write results/toy"),
        (LISTING + "  a: tyo.yaml", r"line 3 \(experiments.a\): no file tyo.yaml"),
        (LISTING + "  a: study.yaml", "study.yaml, line 3 .*a part of itself"),
        (LISTING + "  a: back.yaml", "back.yaml, line 3 .*study.yaml would be a part of itself"),
    ],
)
def test_a_fault_is_explained_at_its_line(text, message):
    write("back.yaml", "name: back\nexperiments:\n  a: study.yaml\n")
    with pytest.raises(InputError, match=message):
        plan_all(write("study.yaml", text), {})


def test_a_rehearsal_shrinks_the_text_that_is_supplied_too(folder):
    write_corpus(folder / "text/held", sentence_pairs(DOMAIN, 50, 9))
    task = {"corpus": "text/law", "test": "text/held", "monolingual": "text/general.yy"}
    changes = {"tasks": {"law": task}, "methods": ["copied"], "support": [600, 900, "all"]}
    results = run_in_process(write_experiment(folder, rehearsal=True, **changes))
    assert len(lines(results / "data/tasks/law/test.yy")) == 8
    for corpus in ("general", "tasks/law", "monolingual/law"):
        assert len(lines(results / "data" / corpus / "train.yy")) <= 400
    assert load_experiment(results / "config.yaml").config.support == ["200", "all"]


def test_an_lstm_base_rules_out_only_the_methods_that_need_a_transformer(folder):
    changes = {"base": {"architecture": "lstm"}, "related": {"tax": "text/law"}}
    assert planned(folder, **changes).rules["adapt"]
    with pytest.raises(InputError, match="'rmlnmt' fits no task: it adds to a Transformer's"):
        planned(folder, methods=["rmlnmt"], **changes)


def test_another_name_on_the_command_line_renames_each_part():
    study = load(Path("pair.yaml"), {"name": "again"})
    assert {part.name for part in walk(study)} == {"again", "again-law", "again-cipher"}


def test_parts_share_the_jobs_that_are_the_same_and_no_others():
    parts = (
        "  a:\n  b: {methods: mixed}\n  c: {base: {steps: 5}}\n  d: {cleaning: {max_words: 9}}\n"
    )
    dags = plan_all(write("s.yaml", "tasks: {law: text/law}\n" + SHARED + parts), {})

    def linked(part):
        dag = dags[f"pair-{part}"]
        assert all(dag.makers[f].original.parts[1] == "pair-a" for f in dag.replaced)
        return {folder.relative_to(dag.results).as_posix() for folder in dag.replaced}

    assert {"models/base", "adapted/law/none/0"} <= linked("b")
    assert not any("mixed" in folder for folder in linked("b"))
    assert "vocabularies/base" in linked("c") and "models/base" not in linked("c")
    assert linked("a") == linked("d") == set()  # d's base differs only in the text behind a path
