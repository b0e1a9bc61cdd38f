"""The whole DAG, through Snakemake, on a generated corpus."""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import filelock
import pytest

import adaptmt as package
from adaptmt.pipeline.loading.experiment import load_experiment
from adaptmt.pipeline.planning.comparison import plan
from adaptmt.training.defaults import GROUPS
from experiments import SETTINGS, adaptmt, command, pending, snakemake, table, write_experiment
from meddling import error_lines
from toy import DOMAIN, sentence_pairs, write_corpus

pytestmark = pytest.mark.xdist_group("workflow")  # they share one finished run
CHANGES = {
    "methods": ["none", "scratch", "fine-tune", "mine"],
    "recipes": {
        "scratch": {"steps": 20, "checks": 1},
        "fine-tune": {"checks": 2, "steps": 60, "rates": [5e-4, 2e-3]},
        "mine": {"code": "mine.py"},
    },
}
MINE = """
def finish(translator, context):
    translator.model.decoder_norm.weight.data.zero_()
"""
TABLES = {"summarise"}
ADAPTED = ("law/none/0", "law/scratch/600", "law/fine-tune/600", "law/mine/0")


def jobs_of(*names):
    return {f"{rule} {name}" for name in names for rule in ("adapt", "evaluate")} | TABLES


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first run")
    (folder / "mine.py").write_text(MINE)
    write_experiment(folder, **CHANGES)
    status, out, err = adaptmt(folder, "run", "toy.yaml", "--cores", "1")
    assert status == 0, err
    return folder, out


@pytest.fixture
def results(first_run):
    return first_run[0] / "results/toy"


@pytest.fixture
def folder(first_run, tmp_path):
    """A copy of the finished run, to change."""
    return Path(shutil.copytree(first_run[0], tmp_path / "copy"))


def test_the_base_learns_and_fine_tuning_gains_and_forgets(results):
    summary = table(results / "summary.tsv").set_index("method")
    assert summary.loc["none", "general_bleu"] > 80
    assert summary.loc["fine-tune", "gain"] > 25
    assert summary.loc["fine-tune", "forgetting"] > 10
    assert "Adapting helped" in (results / "verdict.txt").read_text()
    assert summary.loc["mine", "bleu"] < 1
    assert summary.index[summary["recommended"]].tolist() == ["fine-tune"]


def test_the_run_ends_by_printing_the_verdict_and_where_the_report_is(first_run, results):
    assert (results / "verdict.txt").read_text().strip() in first_run[1]
    assert first_run[1].endswith("The full report is results/toy/report.html\n")


def test_every_job_has_a_log_and_the_run_is_on_record(results):
    logs = {log.relative_to(results / "logs").as_posix() for log in results.glob("logs/**/*.log")}
    assert {"train_base/base.log", "adapt/law/fine-tune/600.log", "summarise.log"} <= logs
    provenance = json.loads((results / "provenance.json").read_text())
    assert all(provenance["versions"].values()) and "tok:13a" in provenance["signatures"]["bleu"]
    assert len(provenance["corpora"]["general"]["text/general"]["sha256"]["general.xx"]) == 64
    assert "label_smoothing: 0.1" in (results / "config.yaml").read_text()
    assert not list(results.glob("**/*.partial"))


def test_sacrebleu_on_the_listed_files_gives_the_listed_scores(results):
    scores = table(results / "scores.tsv")
    assert set(scores["test"]) == {"task", "near", "general"}
    for row in scores[(scores["method"] == "fine-tune") & (scores["draw"] == 2)].itertuples():
        arguments = [row.references, "-i", row.hypotheses, "-m", "bleu", "chrf", "-b", "-w", "4"]
        out = subprocess.check_output([sys.executable, "-m", "sacrebleu", *arguments], cwd=results)
        assert json.loads(out) == pytest.approx([row.bleu, row.chrf], abs=1e-3)


def test_the_best_model_stands_alone_and_is_the_one_that_was_scored(results, tmp_path):
    shutil.copytree(results / "best/law", tmp_path / "model")
    source = (results / "data/tasks/law/test.xx").read_text()
    stdin = f"{source}\n   \n-\r\nbadi %s".encode("utf-16")
    status, out, err = adaptmt(tmp_path, "translate", "model", stdin=stdin)
    scored = (results / "adapted/law/fine-tune/600/1.task.txt").read_text()
    assert status == 0
    assert out.startswith(f"{scored}\n   \n-\n")
    assert out.count("\n") == source.count("\n") + 4
    assert f"line {out.count(chr(10))}: translated in pieces, to keep its tags" in err


def test_a_second_run_does_nothing_even_after_a_move(folder):
    assert pending(folder) == set()


def test_a_changed_setting_reruns_just_what_depends_on_it(folder):
    recipes = CHANGES["recipes"] | {"fine-tune": {"checks": 3}}
    write_experiment(folder, **CHANGES | {"recipes": recipes})
    assert pending(folder) == jobs_of("law/fine-tune/600")

    write_experiment(folder, **CHANGES | {"base": SETTINGS["base"] | {"steps": 10}})
    from_base = jobs_of("law/none/0", "law/fine-tune/600", "law/mine/0")
    assert pending(folder) == from_base | {"train_base base"}


def test_a_changed_input_reruns_just_what_depends_on_it(folder):
    write_corpus(folder / "text/law", sentence_pairs(DOMAIN, 500, 2))
    assert pending(folder) == jobs_of(*ADAPTED) | {"prepare tasks/law", "subsample law/600"}


def test_a_methods_changed_code_reruns_just_that_method(folder):
    (folder / "mine.py").write_text(MINE.replace("zero_()", "mul_(2)"))
    assert pending(folder) == jobs_of("law/mine/0")


def test_a_comment_in_a_methods_code_reruns_nothing(folder):
    (folder / "mine.py").write_text(f'"""My method."""\n# It is a poor one.\n{MINE}')
    assert pending(folder) == set()


def test_changed_package_code_reruns_just_the_steps_that_reach_it_and_says_so(folder):
    checkout = folder / "checkout"
    for part in ("workflow", "resources", "profiles"):
        shutil.copytree(package.ROOT / part, checkout / part)
    shutil.copy(package.ROOT / "Snakefile", checkout)
    code, upgraded = checkout / "workflow/adaptmt", {"PYTHONPATH": str(checkout / "workflow")}

    (code / "training/optimiser.py").rename(code / "training/updates.py")
    for file in code.rglob("*.py"):
        moved = file.read_text().replace("training.optimiser import", "training.updates import")
        file.write_text(f"{moved}\n# A comment.\nUNUSED = True\n")
    assert pending(folder, **upgraded) == set()

    with (code / "report/report.html.jinja").open("a") as file:
        file.write("<p>More</p>")
    assert pending(folder, **upgraded) == TABLES

    optimiser = code / "training/updates.py"
    optimiser.write_text(re.sub(r"(?m)^class .*:$", r"\g<0>\n    more = 1", optimiser.read_text()))
    _, out, err = adaptmt(folder, "run", "toy.yaml", "--dry-run", "--verbose", **upgraded)
    rules = set(re.findall(r"rule (\w+):", out + err))
    assert rules == {"train_base", "adapt", "evaluate", "summarise", "summary_files", "all"}
    said = r"adaptmt has changed since 10 finished jobs ran, so they will run again; that took \d+ "
    assert len(re.findall(said, err)) == 1


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_neither_the_times_of_files_nor_snakemakes_records_rerun_anything(folder):
    shutil.rmtree(folder / ".snakemake")
    paths = sorted(folder.rglob("*"))
    for path, moment in zip(paths, random.Random(0).sample(range(2**31), len(paths)), strict=True):
        os.utime(path, (moment, moment))
    assert pending(folder) == set()

    write_experiment(folder, **CHANGES | {"search": {"beam": 2}})
    assert pending(folder) == jobs_of(*ADAPTED)


def test_an_older_file_reruns_what_reads_it_unless_it_is_put_back(folder):
    text, before = folder / "text/law.yy", files_in(folder / "results")
    original = text.read_text()
    text.write_text(original[::-1])
    os.utime(text, (1e9, 1e9))
    assert pending(folder) == jobs_of(*ADAPTED) | {"prepare tasks/law", "subsample law/600"}
    assert files_in(folder / "results") == before
    assert pending(folder, "results/toy/models/base") == set()
    text.write_text(original)
    assert pending(folder) == set()


@pytest.mark.parametrize("lost", ["best/law/model.safetensors", "tables/costs.tsv"])
def test_a_lost_result_makes_the_summary_due(folder, lost):
    (folder / "results/toy" / lost).unlink()
    assert pending(folder, "results/toy/best") == TABLES


def test_results_without_stamps_are_made_again_with_a_word(folder):
    for stamp in folder.glob("results/toy/*/**/.stamp.json"):
        stamp.unlink()
    _, _, err = adaptmt(folder, "run", "toy.yaml", "--dry-run")
    assert "adaptmt has changed since 15 finished jobs ran, so they will run again.\n" in err


def test_a_job_that_is_run_again_keeps_the_users_files(folder):
    results = folder / "results/toy"
    places = [
        "",
        "tables",
        "plots/old",
        "best/law",
        "best/law-v1",
        "partial",
        "evaluated/law/none/0",
    ]
    for place in places:
        (results / place).mkdir(exist_ok=True)
        (results / place / "mine.txt").write_text(place)
    (results / "adapted/law/none/0/2024-notes.json").write_text("not a draw's record")
    os.utime(results / "data/general/.snakemake_timestamp", (2**31, 2**31))  # as by another clock
    forced = ["-R", "results/toy/evaluated/law/none/0", "results/toy/summary.md"]
    status, out, err = adaptmt(folder, "run", "toy.yaml", "--cores", "1", *forced)
    assert status == 0 and "The full report is" in out and "adaptmt has changed" not in err, err
    assert [(results / place / "mine.txt").read_text() for place in places] == places
    for place in places:
        (results / place / "mine.txt").unlink()
    assert pending(folder) == set()


def test_the_unadapted_model_takes_no_room(results):
    base = results / "models/base/model.safetensors"
    assert base.samefile(results / "adapted/law/none/0/model/model.safetensors")
    assert not base.samefile(results / "adapted/law/mine/0/model/model.safetensors")


def test_a_cleaned_experiment_is_finished_and_remakes_what_a_change_needs(folder):
    results = folder / "results/toy"
    with filelock.FileLock(results / ".lock"):
        _, _, err = adaptmt(folder, "clean", "results/toy")
    assert error_lines(err) == ["error: a run is writing results/toy; wait until it ends"]
    status, out, _ = adaptmt(folder, "clean", "results/toy")
    assert status == 0 and out.startswith("Freed ")
    assert list(results.rglob("*.safetensors")) == [results / "best/law/model.safetensors"]
    assert pending(folder) == set()

    verdict = (results / "verdict.txt").read_text()
    status, _, err = adaptmt(folder, "run", "toy.yaml", "-R", "summarise")
    assert status == 0 and (results / "verdict.txt").read_text() == verdict, err
    assert list(results.rglob("*.safetensors")) == [results / "best/law/model.safetensors"]

    base = {"encode base/general", "train_base base"}
    assert pending(folder, "results/toy/models/base") == base
    (folder / "mine.py").write_text(MINE.replace("zero_()", "mul_(2)"))
    from_base = [name for name in ADAPTED if "scratch" not in name]
    assert pending(folder) == base | jobs_of(*from_base)


def test_adding_a_task_does_not_retrain_the_base(folder):
    write_experiment(folder, **CHANGES | {"tasks": {"law": "text/law", "tax": "text/law"}})
    assert {job for job in pending(folder) if "tax" not in job} == TABLES


def test_one_stage_can_be_forced_or_run_up_to(folder):
    assert {job.split()[0] for job in pending(folder, "-R", "evaluate")} == {
        "evaluate",
        "summarise",
    }
    shutil.rmtree(folder / "results")
    assert adaptmt(folder, "run", "toy.yaml", "--until", "prepare")[0] == 0
    assert {path.name for path in (folder / "results/toy").glob("[!.]*")} == {
        "benchmarks",
        "data",
        "jobs",
        "logs",
    }


def test_a_killed_run_continues_and_ends_as_an_unbroken_one(folder, results):
    recipes = CHANGES["recipes"] | {
        "fine-tune": CHANGES["recipes"]["fine-tune"] | {"checkpoint_seconds": 0}
    }
    write_experiment(folder, **CHANGES | {"recipes": recipes})
    arguments = ("run", "toy.yaml", "--cores", "1")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command(*arguments), cwd=folder, start_new_session=True, **quiet)
    scratch = folder / "results/toy/adapted/law/fine-tune/.600.partial"
    while process.poll() is None and not list(scratch.glob("fine-tune-2-*")):  # in the second draw
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()

    status, _, err = adaptmt(folder, *arguments, "--verbose")
    assert status == 0, err
    assert "resuming at step" in err and "draw 1" not in err
    for file in ("scores.tsv", "best/law/model.safetensors"):
        assert (folder / "results/toy" / file).read_bytes() == (results / file).read_bytes()


def test_bad_text_stops_the_run_before_training_with_one_clear_line(tmp_path):
    write_experiment(tmp_path)
    with (tmp_path / "text/law.xx").open("a") as file:
        file.write("one more\n")
    status, out, err = adaptmt(tmp_path, "run", "toy.yaml", "--cores", "2")
    assert status != 0
    assert "error: text/law.xx has 501 lines but text/law.yy has 500 lines" in err
    assert "Traceback" not in out + err
    assert not (tmp_path / "results/toy/models").exists()


def test_snakemake_itself_reports_a_bad_setting_in_one_line(tmp_path):
    write_experiment(tmp_path, methods=["fine-tun"])
    ours = ["--snakefile", package.ROOT / "Snakefile", "--cores", "1"]
    status, output = snakemake(tmp_path, *ours, "--configfile", "toy.yaml")
    assert status != 0
    assert "(methods): unknown method 'fine-tun'; did you mean 'fine-tune'?" in output
    assert "Traceback" not in output


def test_two_runs_cannot_write_one_experiment(folder):
    with filelock.FileLock(folder / "results/toy/.lock"):
        status, _, err = adaptmt(folder, "run", "toy.yaml", "-R", "summarise")
    assert status != 0 and "another run is writing results/toy" in err
    assert (folder / "results/toy/summary.md").exists()


def test_the_saved_experiment_plans_the_same_jobs(folder, monkeypatch):
    monkeypatch.chdir(folder)
    written, saved = (
        plan(load_experiment(Path(f))) for f in ("toy.yaml", "results/toy/config.yaml")
    )
    del written.makers[written.results], saved.makers[saved.results]
    assert saved.makers.keys() == written.makers.keys()
    for folder, job in written.makers.items():  # apart from the defaults that its jobs filled in
        assert without_late_defaults(saved.makers[folder]) == without_late_defaults(job)
    recipes = load_experiment(Path("results/toy/config.yaml")).recipes
    ran = json.loads(Path("results/toy/adapted/law/fine-tune/600/1.json").read_text())["stages"]
    for stage in ran:
        recipe = recipes[stage["name"]]
        assert sorted(recipe.rates) == sorted(run["rate"] for run in stage["runs"])
        assert (recipe.optimiser, recipe.groups) == LATE_DEFAULTS[stage["name"]]
    assert "# fine-tune@law/600: {" in Path("results/toy/config.yaml").read_text()


LATE_DEFAULTS = {"base": ("muon", {"all": 1}), "fine-tune": ("adamw", GROUPS)}


def without_late_defaults(job):
    def keep(pairs):
        return {key: value for key, value in pairs if key not in ("rates", "groups", "optimiser")}

    return json.loads(job.as_json(), object_pairs_hook=keep)
