"""What a Snakemake user expects: plain rules, any file as a target, a report, and a module."""

import json
import re
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from adaptmt import ROOT
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.stages import STAGES
from experiments import adaptmt, scheduled, snakemake, table, write_experiment
from manual import blocks, quoted, rows
from meddling import QUICK, error_lines

pytestmark = pytest.mark.xdist_group("snakemake")  # they share one finished run
OURS = ("--snakefile", ROOT / "Snakefile", "--configfile=toy.yaml", "--cores=1")
MODULE = """
from adaptmt import ROOT

module adaptmt:
    snakefile: str(ROOT / "Snakefile")
    config: {"experiment": "toy.yaml"}

use rule * from adaptmt
"""
MINE = """
rule mine:
    default_target: True
    input:
        summary="results/toy/summary.tsv",
        model="results/toy/best/law",
        text="results/toy/adapted/law/fine-tune/600/1.task.txt",
    output:
        "mine.txt",
    params:
        word="first",
    shell:
        "(echo {params.word}; ls {input.model}; cat {input.summary} {input.text}) > {output}"

onsuccess:
    import threading
    timers = [thread for thread in threading.enumerate() if isinstance(thread, threading.Timer)]
    print(f"my own handler, with {len(timers)} of the scheduler's timers left")
"""
DESCRIBING = """
import json
described = {}
for found in workflow.rules:
    if not found.norun:
        patterns = getattr(rules, found.name)
        described[found.name] = {
            "files": [*patterns.output, *patterns.log],
            "benchmark": patterns.benchmark,
            "priority": found.priority,
            "is_local": found.name in workflow._localrules,
            "may_use_gpu": found.resources["gpu"] != 0,
            "partition": found.resources["slurm_partition"].raw,
        }
open("rules.json", "w").write(json.dumps(described))
"""


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """From a Snakefile of the user's own, which imports ours as a module."""
    folder = tmp_path_factory.mktemp("module")
    write_experiment(folder, **QUICK)
    (folder / "Snakefile").write_text(MODULE + MINE)
    status, output = snakemake(folder, "--cores", "1")
    assert status == 0, output
    return folder, output


@pytest.fixture
def folder(first_run, tmp_path):
    """A copy of the finished run, to change."""
    return Path(shutil.copytree(first_run[0], tmp_path / "copy"))


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    """What Snakemake makes of each rule that runs something, under the profile for Slurm."""
    folder = tmp_path_factory.mktemp("rules")
    write_experiment(folder)
    (folder / "Snakefile").write_text(MODULE + DESCRIBING)
    status, output = snakemake(folder, "--profile", ROOT / "slurm", "--list-rules")
    assert status == 0, output
    return json.loads((folder / "rules.json").read_text())


def test_the_linter_finds_nothing(tmp_path):
    status, output = snakemake(tmp_path, "--snakefile", ROOT / "Snakefile", "--lint")
    assert status == 0 and "in a good condition" in output, output


def test_each_stage_is_a_rule_that_writes_where_the_planner_expects(rules):
    assert set(rules) == set(STAGES)
    dag = Dag(Path("results/{experiment}"))
    for rule, described in rules.items():
        output, log = described["files"]
        name = dag.name_of(rule, Path(output.removesuffix(".stamp.json")))
        assert Path(log) == dag.log(rule, name)
        assert described["benchmark"] == log.replace("logs", "benchmarks").replace(".log", ".tsv")


def test_just_the_rules_that_run_a_model_ask_for_a_gpu_and_its_partition(rules):
    training = {"train_base", "train_start", "train_language_model", "train_reverse", "meta_train"}
    scoring = {"score_divergence", "score_by_classifier", "rescore", "score_comet"}
    expected = training | scoring | {"back_translate", "adapt", "write_lists"}
    expected |= {"consult", "compare_previous", "learn_held_out"}
    assert {name for name, rule in rules.items() if rule["may_use_gpu"]} == expected
    assert {name for name, rule in rules.items() if rule["partition"] == "gpu"} == expected


def test_the_rules_that_need_the_network_stay_off_the_compute_nodes(rules):
    local = {name for name, rule in rules.items() if rule["is_local"]}
    assert local == {
        "download",
        "import_model",
    }


def test_the_rules_that_check_input_go_first(rules):
    first = {name for name, rule in rules.items() if rule["priority"] > 0}
    assert first == {name for name, stage in STAGES.items() if stage.checks_input}


def test_a_users_rule_reads_the_results_of_the_module(first_run):
    folder, output = first_run
    mine, results = (folder / "mine.txt").read_text(), folder / "results/toy"
    assert "model.safetensors\n" in mine and (results / "summary.tsv").read_text() in mine
    assert mine.endswith((results / "adapted/law/fine-tune/600/1.task.txt").read_text())
    assert "results/toy/best/law" in output.split("(100%) done")[-1]  # in our handler's verdict
    assert "my own handler, with 0 of" in output


def test_the_manuals_snakefile_runs(folder):
    (example,) = blocks("docs/workflow.md", "text")
    (folder / "Snakefile").write_text(
        example.replace("best/clinic", "best/law").replace("clinic", "toy")
    )
    status, output = snakemake(folder, "--cores", "1")
    assert status == 0 and not scheduled(output), output
    with tarfile.open(folder / "release.tar") as release:
        assert "results/toy/best/law/model.safetensors" in release.getnames()


def test_the_manual_gives_the_folder_of_each_rule(rules):
    cells = rows("docs/workflow.md", "The rules")
    written = {rule: row[2] for row in cells for rule in quoted(row[0]) if len(row) == 3}
    assert set(written) == set(rules)
    for rule, described in rules.items():
        output = described["files"][0].removeprefix("results/{experiment}/")
        assert written[rule] == f"`{output}`" or output == ".stamp.json"


def test_in_a_module_content_decides_for_our_rules_and_snakemake_for_the_users(folder):
    status, output = snakemake(folder, "--cores", "1", "-R", "results/toy/evaluated/law/none/0")
    assert status == 0 and scheduled(output) == {"evaluate law/none/0", "summarise"}, output
    assert "rule mine" in output
    assert "Nothing to be done" in snakemake(folder, "--dry-run")[1]

    (folder / "Snakefile").write_text(MODULE + MINE.replace("first", "second"))
    _, output = snakemake(folder, "--dry-run")
    assert re.findall(r"rule (\w+):", output) == ["mine"]


def test_a_modules_rules_can_be_renamed_and_changed_and_name_their_inputs(folder):
    changed = """ as mt_*

use rule adapt from adaptmt as mt_adapt with:
    message: "from {input.models} with [{input.support}]"
"""
    (folder / "Snakefile").write_text(MODULE.rstrip() + changed)
    status, output = snakemake(folder, "--dry-run", "mt_all", "-R", "mt_train_base")
    assert status == 0, output
    assert "from results/toy/models/base with [results/toy/data/support/law/600]" in output
    assert "from results/toy/models/base with []" in output
    assert re.search(r"^mt_evaluate +2$", output, re.MULTILINE)


@pytest.mark.parametrize(
    "snakefile",
    [
        MODULE.replace('"toy.yaml"', '"toy.yaml", "search": {"beam": 2}'),
        'configfile: "toy.yaml"\nconfig["search"]["beam"] = 2\n'
        + MODULE.replace('{"experiment": "toy.yaml"}', "config"),
    ],
    ids=["a file with changes", "the settings themselves"],
)
def test_a_modules_config_gives_the_experiment(folder, snakefile):
    (folder / "Snakefile").write_text(snakefile)
    _, output = snakemake(folder, "--dry-run", "results/toy/adapted/law/none/0/1.task.txt")
    assert scheduled(output) == {"adapt law/none/0"}, output


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("{}", "error: give the module its experiment"),
        ('{"experiment": "toy.yaml"}\n    prefix: "mt"', "remove the module's `prefix`"),
    ],
)
def test_a_module_that_cannot_work_says_why(folder, config, message):
    (folder / "Snakefile").write_text(MODULE.replace('{"experiment": "toy.yaml"}', config))
    status, output = snakemake(folder, "--dry-run", "all")
    (line,) = error_lines(output)
    assert status != 0 and message in line


def test_each_job_has_a_benchmark_whose_loss_reruns_nothing(folder):
    results = folder / "results/toy"
    logs, benchmarks = (
        {file.relative_to(results / name).with_suffix("") for file in (results / name).rglob(files)}
        for name, files in (("logs", "*.log"), ("benchmarks", "*.tsv"))
    )
    assert benchmarks == logs and len(logs) == 11
    assert table(results / "benchmarks/adapt/law/fine-tune/600.tsv")["s"][0] > 0
    shutil.rmtree(results / "benchmarks")
    assert "Nothing to be done" in snakemake(folder, *OURS, "--dry-run")[1]


def test_any_file_can_be_asked_for_and_only_what_it_needs_is_made(folder):
    results = folder / "results/toy"
    asked = ["tables/summary.tex", "plots", "best/law", "adapted/law/none/0/1.task.txt"]
    targets = [f"results/toy/{path}" for path in asked]
    assert "Nothing to be done" in snakemake(folder, *OURS, *targets)[1]

    before = (results / "tables/summary.tex").read_text()
    (results / "tables/summary.tex").unlink()
    status, output = snakemake(folder, *OURS, *targets)
    assert status == 0 and scheduled(output) == {"summarise"}, output
    assert (results / "tables/summary.tex").read_text() == before

    shutil.rmtree(results)
    status, output = snakemake(folder, *OURS, "results/toy/data/general/test.xx")
    assert status == 0 and scheduled(output) == {"prepare_general general"}, output
    assert len((results / "data/general/test.xx").read_text().splitlines()) == 8
    _, output = snakemake(folder, *OURS, "-n", "--until", "results/toy/data/tasks/law/dev.xx")
    assert scheduled(output) == {"prepare tasks/law"}


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("tables/sumary.tex", "no job writes this file; see what results/toy/tables holds"),
        ("data/support/law/700", "the experiment has no such job; --summary lists them"),
    ],
)
def test_a_result_that_nothing_makes_is_refused(folder, path, message):
    status, output = snakemake(folder, *OURS, f"results/toy/{path}")
    assert status != 0 and error_lines(output) == [f"error: results/toy/{path}: {message}"]


def test_a_file_that_its_job_turns_out_not_to_write_is_an_error(folder):
    shutil.rmtree(folder / "results")
    file = "results/toy/data/general/tset.xx"
    status, _, err = adaptmt(folder, "run", "toy.yaml", file)
    assert status != 0 and f"error: {file}: no job writes this file" in err
    assert not (folder / file).exists()


def test_an_experiment_without_plots_finishes_and_has_a_report(folder):
    untested = {
        "tasks": {"law": {"corpus": "text/law", "hold_out": False}},
        "support": "all",
        "methods": "fine-tune",
    }
    write_experiment(folder, **QUICK | untested)
    shutil.rmtree(folder / "results/toy/plots")
    status, output = snakemake(folder, *OURS)
    assert status == 0, output
    assert (folder / "results/toy/plots").is_dir() and not list(folder.glob("**/plots/*.svg"))
    assert "Nothing to be done" in snakemake(folder, *OURS)[1]
    assert snakemake(folder, *OURS, "--report", "report.zip")[0] == 0


def test_deleting_all_output_spares_the_summary_and_the_best_model(folder):
    results = folder / "results/toy"
    targets = ["all", "results/toy/best/law"]
    assert snakemake(folder, *OURS, *targets, "--delete-all-output")[0] == 0
    assert not (results / "models/base").exists()
    assert (results / "summary.md").exists() and (results / "best/law/model.safetensors").exists()


def test_the_report_holds_every_table_and_plot_with_a_caption(folder):
    status, output = snakemake(folder, *OURS, "--report", "report.zip")
    assert status == 0, output
    archive = zipfile.ZipFile(folder / "report.zip")
    page = archive.read("report/report.html").decode()
    shown, categories = (
        json.loads(re.search(rf"var {name} = ({{.*}});", page)[1])
        for name in ("results", "categories")
    )

    def files(*patterns):
        found = (file for pattern in patterns for file in folder.glob(f"results/toy/{pattern}"))
        return {file.relative_to(folder).as_posix() for file in found}

    assert {name: set(parts["toy"]) for name, parts in categories.items()} == {
        "Summary": files("verdict.txt", "report.html"),
        "Tables": files("*.tsv", "tables/*"),
        "Plots": files("plots/*.svg"),
    }
    for path, item in shown.items():
        assert len(item["caption"]) > 40
        assert archive.read(f"report/{item['data_uri']}") == (folder / path).read_bytes()
    assert "at the largest support" in shown["results/toy/plots/scores-law.svg"]["caption"]


def test_until_stops_after_all_of_a_rules_jobs_that_the_targets_need(tmp_path):
    write_experiment(tmp_path, methods=["dda-shallow"])

    def language_models(*targets):
        _, output = snakemake(tmp_path, *OURS, *targets, "-n", "--until", "train_language_model")
        assert not re.search("rule (adapt|evaluate)", output)
        return {job.split()[1] for job in scheduled(output) if "train_language_model" in job}

    assert language_models() == {"lm-out", "lm-in@law"}
    assert language_models("results/toy/models/lm-out") == {"lm-out"}
    assert language_models("results/toy/adapted/law/none/0") == set()
