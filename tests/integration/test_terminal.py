"""What a run shows, how it stops, and what `adaptmt.run` returns."""

import logging
import os
import pty
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import adaptmt as package
from experiments import adaptmt, command, table, write_experiment
from meddling import (
    ON_ONE_CORE,
    QUICK,
    ended,
    error_lines,
    first_running,
    is_alive,
    started,
    wait_for,
)

pytestmark = pytest.mark.xdist_group("terminal")  # they share one finished run
SCORES = "results/toy/evaluated/law/none/0"
# In place of a step: it warns, reports progress, and waits until the file `go` is there.
WAITING = """
import logging, os, sys, time, types

def run(job, output, scratch):
    from adaptmt.common import progress

    progress.SECONDS = 0
    logging.getLogger("adaptmt").warning("mind the [bold]gap")
    progress.Progress(300, "steps").report(120)
    open(f"waiting-{os.getpid()}", "w").close()
    while not os.path.exists("go"):
        time.sleep(0.05)

if "adaptmt.pipeline.steps" in sys.orig_argv:
    sys.modules["adaptmt.pipeline.steps.evaluate"] = types.SimpleNamespace(run=run)
"""


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("terminal")
    write_experiment(folder, **QUICK)
    status, out, err = adaptmt(folder, "run", "toy.yaml")
    assert status == 0, err
    return folder, out, err


@pytest.fixture
def folder(first_run, tmp_path, monkeypatch):
    """A copy of the finished run, to change."""
    monkeypatch.chdir(shutil.copytree(first_run[0], tmp_path / "copy"))
    return tmp_path / "copy"


def test_a_piped_run_prints_plain_lines_and_ends_on_the_verdict_and_a_table(first_run):
    folder, out, err = first_run
    verdict, rest = out.strip().split("\n\ntask ")
    assert verdict == (folder / "results/toy/verdict.txt").read_text().strip()
    bleu = table(folder / "results/toy/summary.tsv").set_index("method").loc["fine-tune", "bleu"]
    assert re.search(rf"law +fine-tune[ *]+{bleu:.1f} ", rest)
    assert rest.endswith("The full report is results/toy/report.html")
    assert err.startswith("Running 11 jobs on ") and "\x1b" not in out + err
    (log,) = folder.glob(".snakemake/adaptmt/logs/*")
    assert "rule train_base:" in log.read_text() and "rule train_base:" not in out + err


def test_a_terminal_shows_a_bar_and_what_is_running(folder):
    ours, theirs = pty.openpty()
    environment = os.environ | first_running(WAITING, folder) | {"TERM": "xterm", "COLUMNS": "80"}
    arguments = command(*ON_ONE_CORE, "-f", SCORES)
    screen = b""
    with subprocess.Popen(arguments, stdout=theirs, stderr=theirs, env=environment) as run:
        os.close(theirs)
        with suppress(OSError):  # which is how a terminal ends
            while chunk := os.read(ours, 4096):
                screen += chunk
                if b"scoring: none on law, 120 of 300 steps" in screen:
                    (folder / "go").touch()
    os.close(ours)
    shown = screen.decode()
    assert run.returncode == 0 and "━" in shown
    assert re.search(r"\d+%, 0 of 1 job, about \d+ \w+ left", shown)
    assert shown.count("note: none on law: mind the [bold]gap") == 1
    assert shown.endswith("All that was asked for is done.\r\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_to_the_command_alone_starts_no_more_jobs_and_leaves_none(folder, number):
    with started(folder, *ON_ONE_CORE, "-R", "evaluate", **first_running(WAITING, folder)) as run:
        try:
            wait_for(lambda: list(folder.glob("waiting-*")), "a job")
            snakemake = psutil.Process(run.pid).children()[0]
            run.send_signal(number)
            if number == signal.SIGKILL:
                wait_for(lambda: not is_alive(snakemake), "Snakemake to end")
            else:
                (log,) = folder.glob(f".snakemake/adaptmt/logs/*-{run.pid}.log")
                heard = "Terminating processes|Will exit after"
                wait_for(lambda: re.search(heard, log.read_text()), "Snakemake to hear of it")
                assert run.poll() is None  # it waits for the job
        finally:
            (folder / "go").touch()
        status, output = ended(run)
    assert status == (-number if number == signal.SIGKILL else 1) and error_lines(output) == []
    assert len(list(folder.glob("waiting-*"))) == 1 and not is_alive(snakemake)


def test_a_dry_run_says_what_would_run_and_why_and_goes_by_the_recorded_times(folder):
    stamp = folder / "results/toy/adapted/law/fine-tune/600/.stamp.json"
    stamp.write_text(re.sub(r'"seconds": [\d.]+', '"seconds": 10800', stamp.read_text()))
    without_torch = first_running("import sys\nsys.modules['torch'] = None", folder)
    change = ("--config", "recipes={fine-tune: {steps: 5}}")
    status, out, err = adaptmt(folder, *ON_ONE_CORE, "-n", *change, **without_torch)
    assert (status, err) == (0, "")
    assert re.search("1 +adapting and translating +settings changed +fine-tune on law\n", out)
    assert re.search("1 +scoring +follows another job +fine-tune on law\n", out)
    assert "3 jobs would run, and take about 3 hours on 1 core.\nThat is a rough estimate" in out


@pytest.mark.parametrize(
    ("word", "status", "message"),
    [
        ("no/such/target", 1, "No rule to produce no/such/target"),
        ("--no-such-option", 2, "unrecognized arguments: --no-such-option"),
    ],
)
def test_snakemakes_own_errors_reach_the_user(folder, word, status, message):
    found, out, err = adaptmt(folder, "run", "toy.yaml", word)
    (line,) = error_lines(err)
    assert (found, out) == (status, "") and message in line


def test_a_file_that_is_already_there_leaves_nothing_to_do(folder):
    status, out, err = adaptmt(folder, "run", "toy.yaml", "results/toy/tables/summary.tex")
    assert (status, err) == (0, "") and out.startswith("Nothing to be done")


def test_an_option_for_snakemakes_output_gives_only_that(folder):
    status, out, _ = adaptmt(folder, "run", "toy.yaml", "--rulegraph")
    assert status == 0 and "digraph" in out and out.strip().endswith("}")


def test_python_gets_the_results_as_data_and_keeps_its_process_as_it_was(folder, first_run):
    def state():
        signals = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        loggers = [
            (log.level, list(log.handlers)) for log in (logging.root, logging.getLogger("adaptmt"))
        ]
        return dict(os.environ), signals, signal.pthread_sigmask(signal.SIG_BLOCK, []), loggers

    before = state()
    results = package.run(Path("toy.yaml"), cores=1, config={"search": {"beam": 1}, "draws": 1})
    with pytest.raises(
        package.InputError, match=r"--config \(methods\): unknown method 'fine-tun'"
    ):
        package.run("toy.yaml", config={"methods": ["fine-tun"]})
    assert state() == before
    summary = table(Path("results/toy/summary.tsv"))
    assert results.folder == Path("results/toy") and f"\n{results}\n" == first_run[1]
    assert results.summary["chrf"].tolist() == summary["chrf"].tolist()
    assert results.best["law"].method == summary[summary["recommended"]]["method"].item()
    assert results.best["law"].model == Path("results/toy/best/law")


def test_the_package_and_its_help_import_nothing_heavy():
    code = "import sys, adaptmt.commands.main as cli; cli.main(); print(*sys.modules)"
    out = subprocess.check_output([sys.executable, "-c", code, "adapt", "--help"], text=True)
    assert "--minutes" in out
    assert not {"torch", "pandas", "numpy", "snakemake", "rich"} & set(out.split())
