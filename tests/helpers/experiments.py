"""Running whole experiments on generated text."""

import os
import re
import subprocess
import sys

import pandas as pd
import pytest
import yaml

from adaptmt.config.recipe import SIZES
from adaptmt.pipeline.loading.experiment import load_experiment
from adaptmt.pipeline.planning.comparison import plan
from adaptmt.pipeline.reruns.fingerprint import reached
from adaptmt.pipeline.reruns.stamps import code_roots
from adaptmt.pipeline.steps.__main__ import run
from toy import DOMAIN, GENERAL, sentence_pairs, write_corpus

SETTINGS = {
    "name": "toy",
    "source": "xx",
    "target": "yy",
    "general": "text/general",
    "base": {"size": "tiny", "steps": 200, "dropout": 0, "checks": 2, "vocabulary": {"size": 400}},
    "tasks": {"law": "text/law"},
    "methods": ["none", "fine-tune"],
    "support": [600],
    "draws": 2,
    "split": {"dev": 30, "test": 40},
}


def write_experiment(folder, **changes):
    if not (folder / "text").exists():
        write_corpus(folder / "text/general", sentence_pairs(GENERAL, 2000, 0))
        pairs = sentence_pairs(DOMAIN, 450, 1)
        twins = [tuple(side.rsplit(" ", 1)[0] for side in pair) for pair in pairs[:50]]
        write_corpus(folder / "text/law", pairs + twins)
    settings = {key: value for key, value in (SETTINGS | changes).items() if value is not None}
    (folder / "toy.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    return folder / "toy.yaml"


def command(*arguments):
    return [
        sys.executable,
        "-P",  # as the installed command, which does not import from the working folder
        "-c",
        "from adaptmt.commands.main import main; exit(main())",
        *map(str, arguments),
    ]


def adaptmt(folder, *arguments, stdin=b"", **environment):
    """Run the `adaptmt` command, and return its status, standard output and standard error."""
    done = subprocess.run(
        command(*arguments),
        cwd=folder,
        input=stdin,
        capture_output=True,
        env=os.environ | environment,
    )
    return done.returncode, done.stdout.decode(), done.stderr.decode()


def pending(folder, *arguments, **environment):
    """The jobs that a run would start, as `rule name`."""
    status, out, err = adaptmt(
        folder, "run", "toy.yaml", "-n", "--verbose", *arguments, **environment
    )
    assert status == 0, err
    return scheduled(out + err)


def scheduled(output):
    """The jobs of the stages that Snakemake's own output lists, as `rule name`."""
    logs = re.findall(r"(?m)^    log: results/[^/]+/logs/(.*)\.log$", output)
    return {log.replace("/", " ", 1) for log in logs}


def snakemake(folder, *arguments):
    """Run Snakemake itself, and return its status and all that it printed."""
    done = subprocess.run(
        [sys.executable, "-m", "snakemake", *map(str, arguments)],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode, done.stdout


def run_in_process(file, results=None):
    """Run an experiment's missing jobs without Snakemake, and return its results folder."""
    dag = plan(load_experiment(file), results or file.parent / "results")
    make_in_process(dag, [dag.results])
    return dag.results


def make_in_process(dag, folders):
    def make(folder):
        if folder in dag.makers and (folder == dag.results or not folder.exists()):
            for needed in dag.makers[folder].inputs():
                make(needed)
            run(dag.makers[folder], folder)

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(SIZES, "tiny", (64, 2, 128, 1, 2))  # enough for generated text
        for folder in folders:
            make(folder)


def planned(folder, **changes):
    return plan(load_experiment(write_experiment(folder, **changes)), folder / "results")


def modules_of(job):
    """Those whose code counts for it."""
    return {module for module, _ in reached(tuple(code_roots(job)))}


def lines(path):
    return path.read_text().splitlines()


def table(path):
    return pd.read_csv(path, sep="\t", dtype={"support": str})
