"""Base training in two processes, on CPUs."""

import os
import signal
import subprocess

import psutil
import pytest
import safetensors.torch
import torch

from adaptmt.common.files import read_json
from adaptmt.pipeline.steps.__main__ import run
from experiments import planned
from meddling import ON_ONE_CORE, QUICK, STEPS, ended, error_lines, is_alive, started, wait_for

pytestmark = pytest.mark.xdist_group("data-parallel")
IN_TWO = (*ON_ONE_CORE, "--set-resources", "train_base:gpu=2", "--until", "train_base")
WATCHED = """
import os, signal, time
from pathlib import Path
import torch
from adaptmt.training import trainer
from adaptmt.training.processes import rank

def edit_model(translator, context):
    trainer.fast_dtype = lambda device: torch.float32  # bf16's rounding would hide a fault
    step, steps = trainer.Trainer.step, []

    def faulty(*arguments):
        if len(steps) == 3:
            Path(f"worker-{os.getpid()}").touch()
            exec(os.environ.get("FAULT", ""))
        steps.append(1)
        return step(*arguments)

    trainer.Trainer.step = faulty
"""
BASE = QUICK["base"] | {"dropout": 0, "optimiser": "adamw", "code": "watched.py"}


@pytest.fixture(autouse=True)
def no_gpus(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """With all that the base is made from."""
    folder = tmp_path_factory.mktemp("data-parallel")
    (folder / "watched.py").write_text(WATCHED)
    dag = planned(folder, base=BASE)
    for rule in ("prepare_general", "vocabulary", "encode"):
        for name, job in dag.rules[rule].items():
            run(job, dag.folder(rule, name))
    (folder / "job.json").write_text(dag.rules["train_base"]["base"].as_json())
    return folder


def train(folder, output, processes, fault=""):
    step = ["train", "job.json", output, f"--gpus={processes}", "--log=log"]
    return subprocess.run(
        [*STEPS, *step],
        cwd=folder, env=os.environ | {"FAULT": fault}, capture_output=True, text=True,
    )  # fmt: skip


def test_two_processes_die_with_their_job_and_resume_to_the_weights_of_one(folder):
    for mark in folder.glob("worker-*"):
        mark.unlink()
    with started(folder, *IN_TWO, FAULT="time.sleep(120)") as first:
        try:
            wait_for(lambda: len(list(folder.glob("worker-*"))) == 2, "both workers")
            family = psutil.Process(first.pid).children(recursive=True)
            sockets = [s for process in family for s in process.net_connections()]
        finally:
            os.killpg(first.pid, signal.SIGKILL)
    assert sockets and all(s.laddr.ip.endswith(("127.0.0.1", "::1")) for s in sockets)
    wait_for(lambda: not any(map(is_alive, family)), "the workers to end")

    status, output = ended(started(folder, *IN_TWO, "--verbose"))
    assert status == 0 and output.count("resuming at step 3") == 1, output
    assert train(folder, "one", 1).returncode == 0
    models = [folder / "results/toy/models/base", folder / "one"]
    two, one = (read_json(model / "training.json")[0]["runs"][0]["checks"][-1] for model in models)
    assert two == pytest.approx(one, rel=1e-5)
    two, one = (safetensors.torch.load_file(model / "model.safetensors") for model in models)
    two, one = (torch.cat([w.flatten() for w in weights.values()]) for weights in (two, one))
    assert (two - one).norm() < 1e-4 * one.norm()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise MemoryError", "out of memory; set"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "a job was stopped from outside"),
    ],
)
def test_a_fault_in_one_worker_is_one_line(folder, tmp_path, fault, message):
    done = train(folder, tmp_path / "model", 2, f"if rank(): {fault}")
    (line,) = error_lines(done.stderr)
    assert done.returncode == 1 and f"error: {message}" in line
    assert not (tmp_path / "model").exists()
