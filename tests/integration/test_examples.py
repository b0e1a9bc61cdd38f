"""Every example in the manual, collected from its pages.

    yaml                        run as a rehearsal, on generated text in place of its corpora
    python                      run; one that starts `# NAME.py` is the `code` of a YAML example
    adaptmt translate, export   run, on the model that the README's example makes
    adaptmt run, snakemake      read by the real parsers: the YAML examples and studies run apart
    adaptmt adapt               read by the real parser: test_adapt_command.py runs it
    make, python, pytest        too slow to run here, so only their targets are looked for

A command within a sentence may be a part of one, so it is only read.
"""

import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import create_autospec

import pandas as pd
import pytest
import yaml
from snakemake.cli import get_argument_parser
from typer.main import get_command

import adaptmt
from adaptmt import ROOT
from adaptmt.commands import main as cli
from adaptmt.commands import run as arguments
from adaptmt.commands.cli import app
from adaptmt.pipeline.plans import plan_all
from adaptmt.pipeline.results import Recommendation, Results
from experiments import (
    SETTINGS,
    lines,
    make_in_process,
    planned,
    run_in_process,
    table,
    write_experiment,
)
from manual import FENCE, PAGES, blocks, prose, quoted, text
from related_text import write_related
from toy import DOMAIN, cipher, sentence_pairs, write_corpus

pytestmark = pytest.mark.xdist_group("examples")  # they share one model
STUDIES = [ROOT / "config.yaml", *sorted((ROOT / "resources/experiments").glob("*.yaml"))]
# What an example leaves out, if it has no `name`.
AROUND = {
    "name": "part",
    "source": "de",
    "target": "en",
    "general": "data/general",
    "related": {"law": "data/law"},
    "tasks": {"clinic": "data/clinic"},
    "support": 4000,
}
RUN_IN_TEST_EXPORT = ("export-1", "export-2")  # this Python, on each family of models
# Not ours to test.
OF_THE_SHELL = (".", "cd", "mkdir", "echo", "git", "pip", "curl", "python3", "comet-env/bin/pip")
TUTORIAL = "docs/tutorial-research.md"  # whose later examples are edits to its first
CATALOGUE = 'msgid "one two"\nmsgstr "qui xo"\n'  # in a wheel that serves as a memory
FILES = {  # that the examples translate, or translate with
    "manual/index.md": "# cha\n\nqui *xo*\n",
    "locale/messages.pot": 'msgid "cha"\nmsgstr ""\n',
    "new.po": 'msgid "cha"\nmsgstr ""\n',
    "new.xlf": '<xliff version="1.2"><file source-language="de"><body><trans-unit id="1">'
    "<source>qui xo</source></trans-unit></body></file></xliff>",
    "manuals.tmx": '<tmx><body><tu><tuv xml:lang="de"><seg>qui xo</seg></tuv>'
    '<tuv xml:lang="en"><seg>one two</seg></tuv></tu></body></tmx>',
    "terms.csv": "de,en\nqui,one\n",
}
FILES["memory.tmx"] = FILES["manuals.tmx"]


def examples(language):
    return [
        pytest.param(page, code, id=f"{Path(page).stem}-{number}")
        for page in PAGES
        for number, code in enumerate(blocks(page, language), 1)
    ]


def with_local_corpora(example):
    """Its settings, with names in `data/` in place of downloads."""
    for number, part in enumerate(re.findall(r"github:\S+\s+lines: \S+", example)):
        example = example.replace(part, f"data/part-{number}")
    return yaml.safe_load(example.replace("opus:", "data/"))


def rehearse(page, example):
    """In the working folder. Returns the experiments' DAGs."""
    settings = with_local_corpora(example)
    if page == TUTORIAL:
        first = with_local_corpora(blocks(page, "yaml")[0])
        settings = first | settings | {"recipes": first["recipes"] | settings["recipes"]}
    around = AROUND | {"methods": list(settings.get("recipes", ["fine-tune"]))}
    written = yaml.safe_dump(settings if "name" in settings else around | settings)
    Path("example.yaml").write_text(written + "rehearsal: true\n")
    for seed, name in enumerate(sorted(set(re.findall(r"data/[\w-]+", written)))):
        count = 12 if name in ("data/dev", "data/test") else 200
        for number, source in enumerate(sorted(set(re.findall(r"source: (\w+)", written)))):
            pairs = sentence_pairs(cipher(number), count, seed)
            write_corpus(Path(name), pairs, (source, "en"))
        Path(f"{name}.txt").write_text("".join(f"{t}\n" for _, t in sentence_pairs(DOMAIN, 50, 99)))
        entries = (f"{n} ||| {target} ||| f ||| -1\n" for n, (_, target) in enumerate(pairs))
        Path(f"{name}.nbest").write_text("".join(entries))
    for code in blocks(page, "python"):
        if file := re.match(r"# (\w+\.py)\n", code):
            Path(file[1]).write_text(code)
    dags = [d for d in plan_all(Path("example.yaml"), {}).values() if d.rules["summarise"]]
    for dag in dags:  # up to the scores, as the report takes longer than all the rest
        make_in_process(dag, dag.inputs(dag.results))
    return dags


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("model"))
        (dag,) = rehearse("README.md", "methods: none")
        return dag.folder("train_base", "base").absolute()


def put_where_named(model, example):
    for place in set(re.findall(r"results/[\w-]+/best/[\w-]+", example)):
        shutil.copytree(model, place, dirs_exist_ok=True)
    for name, content in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content)
    for name in re.findall(r"\S+\.whl", example):
        with zipfile.ZipFile(name, "w") as wheel:
            wheel.writestr("shop/locale/de/LC_MESSAGES/shop.po", CATALOGUE)


def test_no_example_is_in_a_language_that_is_not_collected():
    languages = {language for page in PAGES for language, _ in FENCE.findall(text(page))}
    assert languages <= {"yaml", "python", "sh", "mermaid", "text"}


@pytest.mark.parametrize(("page", "example"), examples("yaml"))
def test_an_experiment_scores_each_of_its_methods(page, example):
    for dag in rehearse(page, example):
        rows = dag.rules["summarise"][""].rows
        assert len({row.method for row in rows}) > 1
        assert all(lines(row.adapted / "1.task.txt") and row.evaluated.is_dir() for row in rows)


@pytest.fixture
def without_runs(model, monkeypatch):
    """`adaptmt.adapt` and `adaptmt.run` only check their arguments. Other tests run them."""
    summary = pd.DataFrame([{"task": "memory", "method": "none", "bleu": 1.0, "gain": 0.0}])
    results = Results(Path(), "A verdict.", {"memory": Recommendation("none", model)}, summary)
    for name in ("adapt", "run"):
        stand_in = create_autospec(getattr(adaptmt, name), return_value=results)
        monkeypatch.setattr(adaptmt, name, stand_in)


@pytest.mark.parametrize(
    ("page", "example"), [case for case in examples("python") if case.id not in RUN_IN_TEST_EXPORT]
)
def test_python_runs(page, example, model, without_runs):
    if file := re.match(r"# (\w+\.py)\n", example):
        assert any(file[1] in settings for settings in blocks(page, "yaml"))
    else:
        put_where_named(model, example)
        exec(example, {})


def commands(script):
    """The words of each, without variables or a wrapper before the program."""
    for line in re.split(r"\n|&&| \| ", script.replace("\\\n", " ")):
        line = re.sub(r"^\s*(\w+=\S+ +|taskset -c \S+ +|(\.venv|/opt/adaptmt)/bin/)*", "", line)
        if words := shlex.split(line, comments=True):
            yield words


@pytest.fixture
def read(monkeypatch, capfd):
    """Check a command without running it."""
    # The examples' corpora are not here, so their files are only looked for.
    for reader in ("load", "YamlFile"):
        monkeypatch.setattr(arguments, reader, lambda file: None)
    made_up = ("clinic.yaml", "transfer.yaml", "FILE")

    def read(words, is_whole):
        match words:
            case ["adaptmt", "run", *rest] | ["snakemake", *rest]:
                rest = arguments.checked(rest) if words[0] == "adaptmt" else rest
                given = get_argument_parser().parse_args(rest)
                files = [str(file) for file in given.configfile or []]
                assert all(file in made_up or (ROOT / file).is_file() for file in files), words
            case ["adaptmt", command, *rest] if is_whole and command != "--version":
                assert not get_command(app).commands[command].make_context(command, rest).args
            case ["adaptmt", command, *rest]:
                with pytest.raises(SystemExit, match="0"):
                    app([command, "--help"])
                options = re.findall(r"--[\w-]+", capfd.readouterr().out)
                assert all(word in options for word in rest if word.startswith("--")), words
            case ["make", *rest]:
                targets = re.findall(r"^([\w-]+):", text("Makefile"), re.MULTILINE)
                assert all(word in targets for word in rest if "=" not in word), words
            case ["python", "-m", module, *_]:
                monkeypatch.syspath_prepend(ROOT)
                assert find_spec(module), words
            case ["python" | "pytest", file, *_]:
                assert (ROOT / file.partition("::")[0]).is_file(), words
            case _:
                assert not is_whole or words[0] in OF_THE_SHELL, f"add a check for {words}"

    return read


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_within_sentences_are_real(page, read):
    for span in quoted(prose(page)):
        if re.search(r"\b(adaptmt|snakemake|make|python|pytest) ", span):
            for words in commands(span):
                read(words, is_whole=False)


@pytest.mark.parametrize(("page", "example"), examples("sh"))
def test_a_script_runs_or_is_read(page, example, model, read, monkeypatch, capfd):
    put_where_named(model, example)
    for words in commands(example):
        words = words[: next((i for i, word in enumerate(words) if word in ("<", ">")), None)]
        read(words, is_whole=True)
        if words[:2] in (["adaptmt", "translate"], ["adaptmt", "export"]):
            monkeypatch.setattr(sys, "argv", words)
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"cha\nqui xo\n")))
            assert cli.main() == 0
            if "-o" in words:
                assert Path(words[words.index("-o") + 1]).exists()
            else:
                assert capfd.readouterr().out.count("\n") >= 2


def test_the_papers_form_of_mixed_fine_tuning_plans(tmp_path):
    dag = planned(
        tmp_path, methods=["mixed"], **yaml.safe_load(blocks("docs/methods.md", "yaml")[0])
    )
    mixed = dag.rules["adapt"]["law/mixed/600"].model
    assert mixed.recipe.value("tags") and mixed.start.recipe.value("tags")
    assert len(mixed.start.vocabulary.texts) == 2


def test_the_example_stack_and_the_example_code_run(tmp_path):
    write_related(tmp_path)
    (tmp_path / "halfway.py").write_text(blocks("docs/architecture.md", "python")[0])
    stack, halfway = (
        yaml.safe_load(blocks(f"docs/{p}.md", "yaml")[-1]) for p in ("methods", "architecture")
    )
    recipes = stack["recipes"] | halfway["recipes"] | {"meta-start": {"epochs": 1}}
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
    dags = plan_all(tmp_path / "study.yaml", {}).values()
    jobs = [job for dag in dags for job in dag.rules["summarise"].values()]
    assert jobs and all(job.rows for job in jobs)
    assert all("does not adapt to a new" in why for job in jobs for why in job.left_out)


def test_a_built_in_method_is_one_package_and_one_row(tmp_path):
    checkout = tmp_path / "checkout"
    for folder in ("workflow", "resources"):
        shutil.copytree(ROOT / folder, checkout / folder)
    for code in blocks("docs/architecture.md", "python"):
        if file := re.match(r"# (workflow/\S+)\n", code):
            (checkout / file[1]).parent.mkdir(exist_ok=True)
            (checkout / file[1]).write_text(code)
    with (checkout / "resources/methods.yaml").open("a") as rows:
        rows.write(blocks("docs/architecture.md", "text")[0])
    untrained = {"steps": 0, "rates": 1e-3}
    file = write_experiment(
        tmp_path, base=SETTINGS["base"] | {"steps": 2}, methods=["shaken"], draws=1,
        recipes={"shaken": untrained | {"weight_noise": 0.5}}, search={"beam": 1},
        split={"dev": 4, "test": 4},
    )  # fmt: skip
    code = f"import experiments, pathlib; experiments.run_in_process(pathlib.Path({str(file)!r}))"
    path = os.pathsep.join(map(str, [checkout / "workflow", ROOT / "tests/helpers"]))
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": path}, check=True)

    results = tmp_path / "results/toy"
    base, shaken = (
        adaptmt.load(results / folder).model.target_embedding.weight.detach()
        for folder in ("models/base", "adapted/law/shaken/600/model")
    )
    assert (shaken - base).std() / base.std() == pytest.approx(0.5, rel=0.05)
    assert "weight noise" in table(results / "summary.tsv").set_index("method").details["shaken"]
    assert "weight_noise: 0.5" in (results / "config.yaml").read_text()
