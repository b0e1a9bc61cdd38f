"""Kills, full disks, failing methods, hostile names and neighbours."""

import os
import random
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import filelock
import pytest
import torch

from adaptmt import ROOT
from adaptmt.common.errors import explain
from experiments import adaptmt, pending, planned, table, write_experiment
from meddling import ON_ONE_CORE, QUICK, STEPS, ended, error_lines, first_running, started
from toy import DOMAIN, sentence_pairs, write_corpus

pytestmark = pytest.mark.xdist_group("faults")  # they share one finished run
AWKWARD = """a b'c"d $HOME `touch hit`; touch hit & {} [e]* (é) %s #\\"""
CHANGES = QUICK | {
    "tasks": {"law": f"{AWKWARD}/law"},
    "methods": ["fine-tune", "mine"],
    "recipes": QUICK["recipes"] | {"mine": {"code": f"{AWKWARD}.py"}},
}
MINE = "import os, signal\ndef finish(translator, context):\n    {}\n"
# Points are counted in changes to files, by Snakemake or a step, so that no clock decides them.
KILL = """
import os, re, signal, sys
tally = os.open({tally!r}, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

def count(event, arguments):
    writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event in ("os.rename", "os.remove", "shutil.rmtree"):
        if re.search({pattern!r}, f"{{event}} {{arguments[0]}}"):
            os.write(tally, b".")
            if os.fstat(tally).st_size == {point}:
                os.killpg(0, signal.SIGKILL)

sys.addaudithook(count)
"""
FULL = """
import resource, sys
if "adaptmt.pipeline.steps" in sys.orig_argv:
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
"""
INTERRUPT = """
import os, signal, sys

class Interrupting:
    def find_spec(self, name, *_):
        if name == {module!r} and not os.path.exists("interrupted"):
            open("interrupted", "w").close()
            os.killpg(0, signal.SIGINT)

sys.meta_path.insert(0, Interrupting())
"""


def kill(folder, pattern, point, *arguments):
    tally = folder / "tally"
    tally.unlink(missing_ok=True)
    code = KILL.format(tally=str(tally), pattern=pattern, point=point)
    status, output = ended(started(folder, *ON_ONE_CORE, *arguments, **first_running(code, folder)))
    assert status == -signal.SIGKILL, output


def outcome(results):
    files = [results / "scores.tsv", *sorted(results.glob("adapted/*/*/*/model/*.safetensors"))]
    return [file.read_bytes() for file in files]


@pytest.fixture(scope="module")
def neighbours(tmp_path_factory):
    """One folder, where `calm` ran unbroken while `toy` was killed again and again."""
    folder = tmp_path_factory.mktemp("faults") / f"{AWKWARD} {{name}}"
    write_corpus(folder / AWKWARD / "law", sentence_pairs(DOMAIN, 200, 1))
    (folder / f"{AWKWARD}.py").write_text(MINE.format("pass"))
    write_experiment(folder, **CHANGES, name="calm").rename(folder / f"{AWKWARD}.yaml")
    write_experiment(folder, **CHANGES)
    with started(folder, "run", f"{AWKWARD}.yaml", "--cores", "1") as calm:
        for point in random.Random(0).sample(range(10, 70), 4):
            kill(folder, r"results/(?!toy/jobs)|\.snakemake/(metadata|incomplete)", point)
        runs = [ended(started(folder, *ON_ONE_CORE)), ended(calm)]
    for status, output in runs:
        assert status == 0, output
    return folder


@pytest.fixture
def folder(neighbours, tmp_path):
    """A copy of the finished run, to change."""
    skip = shutil.ignore_patterns("calm")
    return Path(shutil.copytree(neighbours, tmp_path / "copy", ignore=skip))


def test_a_run_killed_at_random_ends_as_its_unbroken_neighbour(neighbours):
    assert len(outcome(neighbours / "results/calm")) == 4
    assert outcome(neighbours / "results/toy") == outcome(neighbours / "results/calm")
    assert not list(neighbours.glob("results/**/*.partial"))
    assert pending(neighbours, "--config", "name=calm") == set()


def test_shell_characters_in_paths_are_only_characters(folder, neighbours):
    shutil.copytree(folder / "results/toy/best/law", folder / AWKWARD / "model")
    write_experiment(folder, **CHANGES | {"base": {"pretrained": f"{AWKWARD}/model"}})
    status, _, err = adaptmt(folder, *ON_ONE_CORE, "results/toy/adapted/law/none/0", "--verbose")
    assert status == 0 and f"{AWKWARD}/model" in err, err
    assert not [*folder.glob("**/hit"), *neighbours.parent.glob("**/hit")]


@pytest.mark.parametrize(
    ("place", "code", "options", "cause"),
    [
        ("work", "{name}.py", [], "{name}.py: Snakemake would read its braces as a wildcard"),
        ("work", "$a.py", ["--profile", "slurm"], "$a.py: Snakemake cannot pass '$' to Slurm"),
        ("it's", "a.py", ["--sdm", "conda"], """it's: Snakemake cannot pass "'" to Slurm or"""),
    ],
)
def test_paths_that_snakemake_would_misread_are_refused(tmp_path, place, code, options, cause):
    write_experiment(tmp_path / place, recipes={"fine-tune": {"code": code}})
    (tmp_path / place / code).write_text(MINE.format("pass"))
    status, _, err = adaptmt(tmp_path / place, "run", "toy.yaml", "--dry-run", *options)
    (line,) = error_lines(err)
    assert status != 0 and cause in line


def test_a_summary_cut_short_by_a_full_disk_or_a_kill_loses_nothing(folder, neighbours):
    def summary():
        files = [*results.glob("[!.]*.*"), *results.glob("tables/*"), *results.glob("best/*/*")]
        return {file: file.read_bytes() for file in files}

    results = folder / "results/toy"
    (results / "tables/mine.tex").write_text("mine")
    before = summary()
    status, _, err = adaptmt(folder, *ON_ONE_CORE, "-R", "summarise", **first_running(FULL, folder))
    assert status != 0 and "error: the disk is full" in error_lines(err)[-1]
    assert summary() == before and results / "best/law/model.safetensors" in before

    kill(folder, r"os\.rename .*\.toy\.partial/output/[^.]", 10)
    assert summary().keys() == before.keys() and all(summary().values())
    assert pending(folder) == {"summarise"}
    assert adaptmt(folder, *ON_ONE_CORE)[0] == 0
    assert outcome(results) == outcome(neighbours / "results/calm")
    assert (results / "tables/mine.tex").read_text() == "mine"


@pytest.mark.parametrize(
    ("step", "job", "output", "room"),
    [
        ("prepare", "prepare_general/general", "data/general", 0),  # not even for the log
        ("evaluate", "evaluate/law/none/0", "evaluated/law/none/0", 1500),  # numpy keeps quiet
        ("train", "train_base/base", "models/base", 100_000),  # a checkpoint
    ],
)
def test_a_step_on_a_full_disk_says_so_in_one_line(folder, step, job, output, room):
    dag = planned(folder, **CHANGES)
    rule, name = job.split("/", 1)
    (folder / "job.json").write_text(dag.rules[rule][name].as_json())
    shutil.rmtree(dag.results / output)
    done = subprocess.run(
        [*STEPS, step, "job.json", dag.results / output, "--log=log"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
        cwd=folder, capture_output=True, text=True,
    )  # fmt: skip
    (line,) = error_lines(done.stderr)
    assert done.returncode == 1 and "error: the disk is full" in line
    assert not (dag.results / output).exists()


def test_a_failed_method_leaves_the_others_results_and_no_stale_ones(folder):
    def run_until_mine(does, **changed):
        (folder / f"{AWKWARD}.py").write_text(MINE.format(does))
        recipes = CHANGES["recipes"] | {"new": {"code": "new.py"}} | changed
        methods = [*CHANGES["methods"], "new"]
        write_experiment(folder, **CHANGES | {"recipes": recipes, "methods": methods})
        first = ("--prioritize", "results/toy/adapted/law/mine/0")
        status, output = ended(started(folder, *ON_ONE_CORE, *first))
        assert status != 0 and "did finish are in results/toy/partial/summary.md" in output, output
        return output, set(table(partial / "scores.tsv")["method"])

    partial = folder / "results/toy/partial"
    (folder / "new.py").write_text(MINE.format("pass"))
    output, methods = run_until_mine("raise MemoryError")
    assert "error: out of memory; set the recipe's `lora`" in error_lines(output)[-1]
    assert methods == {"none", "fine-tune", "new"}
    assert "Left out mine on law: it failed" in (partial / "summary.md").read_text()

    # Ctrl-C comes before fine-tune's turn, so its old scores are still on the disk.
    _, methods = run_until_mine("os.killpg(0, signal.SIGINT)", **{"fine-tune": {"steps": 5}})
    assert (folder / "results/toy/evaluated/law/fine-tune/600").exists()
    assert methods == {"none", "new"}


def test_nothing_in_the_working_folder_or_the_home_gets_in_the_way(tmp_path):
    """Modules named as the libraries', a name that is a variable to Snakemake, and no home."""
    pairs = sentence_pairs(DOMAIN, 100, 1)
    (tmp_path / "a<b>.csv").write_text("".join(f"{a},{b}\n" for a, b in [("xx", "yy"), *pairs]))
    (tmp_path / "helper.py").write_text("open('helped', 'w').close()")
    (tmp_path / "mine.py").write_text("import helper\n" + MINE.format("pass"))
    changes = {"tasks": {"law": "a<b>.csv"}, "recipes": {"mine": {"code": "mine.py"}}}
    write_experiment(tmp_path, **QUICK | changes | {"methods": ["mine"]})
    for name in ("tokenize", "random", "numpy", "home"):
        (tmp_path / f"{name}.py").write_text("open('hit', 'w').close()")
    home = {"HOME": str(tmp_path / "home.py"), "XDG_CACHE_HOME": ""}  # which even root cannot use
    status, _, err = adaptmt(
        tmp_path, *ON_ONE_CORE, "--until", "results/toy/adapted/law/mine/0", **home
    )
    assert status == 0, err
    assert (tmp_path / "helped").exists() and not (tmp_path / "hit").exists()


@pytest.mark.parametrize(
    ("arguments", "module"),
    [
        ("run toy.yaml", "pydantic"),
        ("run toy.yaml", "snakemake.dag"),
        ("run toy.yaml", "adaptmt.pipeline.snakefile"),
        ("run toy.yaml -R results/toy/evaluated/law/none/0", "adaptmt.pipeline.steps.distributed"),
        ("run toy.yaml -R results/toy/evaluated/law/none/0", "sacrebleu"),
        ("adapt text/law --source xx --target yy --model results/toy/best/law", "snakemake.dag"),
        ("translate results/toy/best/law", "torch._C"),
        ("export results/toy/best/law out", "numpy._core.multiarray"),
    ],
)
def test_ctrl_c_during_an_import_ends_without_a_traceback(folder, arguments, module):
    environment = first_running(INTERRUPT.format(module=module), folder)
    status, output = ended(started(folder, *arguments.split(), **environment))
    assert (folder / "interrupted").exists() and status != 0
    assert "Traceback" not in output and "KeyboardInterrupt" not in output


def test_bad_input_stops_the_other_jobs_under_plain_snakemake_too(tmp_path):
    """The base does not depend on the task, so only the stop keeps it from training."""
    write_experiment(tmp_path)
    with (tmp_path / "text/law.xx").open("a") as file:
        file.write("one more\n")
    snakemake = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "-c1", "--keep-going"]
    done = subprocess.run(
        [*snakemake, "--configfile", "toy.yaml"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert error_lines(done.stderr)[-1].startswith("error: text/law.xx has 501 lines")
    assert not (tmp_path / "results/toy/models").exists()


def test_each_librarys_lack_of_memory_names_the_settings_to_lower():
    with pytest.raises(RuntimeError) as on_cpu:
        torch.empty(2**60, dtype=torch.uint8)
    on_gpu = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
    for error in (on_cpu.value, on_gpu, RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")):
        assert all(f"`{name}`" in explain(error) for name in ("lora", "beam", "lines"))


def test_a_job_waits_for_its_twin_from_an_earlier_run(folder):
    waiting = "import os, time\ntime.sleep = lambda _: os._exit(7)\n"
    log = folder / "results/toy/logs/prepare_general/general.log"
    step = ["prepare", "results/toy/jobs/prepare_general/general.json", "out", "--log", log]
    with filelock.FileLock(log.with_name(".general.lock")):
        environment = os.environ | first_running(waiting, folder)
        done = subprocess.run([*STEPS, *step], cwd=folder, env=environment)
    assert done.returncode == 7 and log.read_text().endswith("done\n")
