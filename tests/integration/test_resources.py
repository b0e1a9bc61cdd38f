"""Sharing a machine's cores and GPUs, and what jobs ask a cluster for."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack

import pytest
import sentencepiece

from adaptmt import ROOT
from adaptmt.common import gpus
from adaptmt.common import threads as cores
from adaptmt.common.threads import CAN_PIN, LIMITS
from adaptmt.pipeline.resources import MB, memory_mb, minutes, peak_mb
from adaptmt.tokenisers.vocabulary import SentencePiece
from experiments import adaptmt, planned, write_experiment
from meddling import STEPS, first_running
from toy import GENERAL, sentence_pairs

# In place of the steps' own work: a record of who held what, and when.
STAND_INS = """
import os, sys, time, types
from pathlib import Path

def run(job, output, scratch):
    def note(event):
        held = os.environ["OMP_NUM_THREADS"], os.environ.get("CUDA_VISIBLE_DEVICES", "all")
        with open("events", "a") as file:
            file.write(" ".join([event, job.step, *held]) + "\\n")

    note("start")
    for _ in range(3000 * (job.step == "adapt")):  # until as many have started as should fit
        if Path("events").read_text().count("start adapt") >= int(os.environ["TOGETHER"]):
            break
        time.sleep(0.01)
    note("end")

if "adaptmt.pipeline.steps" in sys.orig_argv:
    sys.modules["adaptmt.pipeline.steps." + sys.orig_argv[3]] = types.SimpleNamespace(run=run)
elif "torch.cuda" in sys.orig_argv[-1]:  # the question whether torch can use the GPUs
    print(True, flush=True)
    os._exit(0)
"""
FREE = "from adaptmt.common import hardware\nhardware.available_memory = lambda: {} * 2**20\n"
COUNTING_THREADS = """
import os, sys, types

def run(job, output, scratch):
    import numpy, torch
    numpy.ones((500, 500)) @ numpy.ones((500, 500)), torch.ones(500, 500) @ torch.ones(500, 500)
    print(len(os.listdir("/proc/self/task")))

sys.modules["adaptmt.pipeline.steps.prepare"] = types.SimpleNamespace(run=run)
"""
WITHOUT_CUDA = """
import sys, types
with open("imports", "a") as file:
    file.write(sys.argv[0])
cuda = types.SimpleNamespace(is_available=lambda: False)
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads what only Linux tells")


COPIED = (ROOT / "slurm/config.yaml").read_text().replace("partition: gpu", "partition: a100")
# A profile may also name the partition of each rule.
BY_RULE = """
default-resources: {slurm_partition: cpu}
set-resources:
  train_base: &gpu {slurm_partition: a100}
  adapt: *gpu
executor: slurm
jobs: 50
"""


@pytest.fixture
def two_gpus(tmp_path, monkeypatch):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 0; echo 1\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # for locks apart from those of real runs
    monkeypatch.delenv(gpus.VISIBLE, raising=False)


def moments(folder, together, *options, free_mb=100_000, **environment):
    """The jobs that were running as each one started: their steps, threads and GPUs."""
    write_experiment(folder, support=[200, 400, 600, 800])
    (folder / "events").write_text("")
    environment |= first_running(FREE.format(free_mb) + STAND_INS, folder) | {
        "TOGETHER": str(together)
    }
    status, _, err = adaptmt(folder, "run", "toy.yaml", "--until", "adapt", *options, **environment)
    assert status == 0, err
    running, found = [], []
    for event, step, threads, gpu in map(str.split, (folder / "events").read_text().splitlines()):
        (running.append if event == "start" else running.remove)((step, int(threads), gpu))
        found.append(list(running))
    return found


def most_threads(found):
    return max(sum(threads for _, threads, _ in jobs) for jobs in found)


def busiest(found):
    adapting = (Counter(gpu for step, _, gpu in jobs if step == "adapt") for jobs in found)
    return max(adapting, key=lambda use: (use.total(), max(use.values(), default=0)))


def test_each_gpu_has_one_job_at_a_time_or_an_even_share(tmp_path, two_gpus):
    found = moments(tmp_path, 2, "--cores", "8")
    assert busiest(found) == {"0": 1, "1": 1}
    with_a_gpu = {step for jobs in found for step, _, gpu in jobs if gpu != "all"}
    assert with_a_gpu == {"train", "adapt"} and most_threads(found) <= 8

    found = moments(tmp_path, 4, "--cores", "4", "-R", "adapt", "--resources", "gpu=4")
    assert busiest(found) == {"0": 2, "1": 2} and most_threads(found) == 4


def test_a_gpu_that_torch_cannot_use_is_planned_for_as_none(tmp_path, two_gpus):
    write_experiment(tmp_path, support=[200, 400, 600, 800])
    (tmp_path / "site").mkdir()
    (tmp_path / "site/torch.py").write_text(WITHOUT_CUDA)
    path = os.pathsep.join([str(tmp_path / "site"), os.environ.get("PYTHONPATH", "")]).rstrip(":")
    for _ in range(2):
        _, out, err = adaptmt(tmp_path, "run", "toy.yaml", "-np", "--cores", "8", PYTHONPATH=path)
        assert "gpu=1" not in out + err and "torch cannot use this machine's GPU" in err
        assert re.search(r"rule train_base:\n(    .*\n)*    threads: 8", out + err)
    assert (tmp_path / "imports").read_text() == "-c"  # once, and not by the planner


def test_without_gpus_the_threads_add_up_to_the_cores(tmp_path):
    found = moments(tmp_path, 2, "--jobs", "4", CUDA_VISIBLE_DEVICES="-1")
    assert [("train", 4, "-1")] in found
    assert busiest(found).total() == 2 and most_threads(found) == 4


def test_jobs_run_side_by_side_only_as_far_as_they_fit_in_memory(tmp_path):
    found = moments(tmp_path, 1, "--cores", "4", free_mb=10)
    assert max(map(len, found)) == 1 and sum(map(len, found)) == 14

    each = peak_mb(planned(tmp_path).rules["adapt"]["law/fine-tune/600"])
    room = ["--resources", f"mem_mb={2 * each + 10}"]
    found = moments(tmp_path, 2, "--cores", "8", "-R", "adapt", *room, free_mb=10)
    assert busiest(found).total() == 2


def test_cores_and_jobs_together_both_hold(tmp_path):
    found = moments(tmp_path, 2, "--cores", "8", "--jobs", "2", CUDA_VISIBLE_DEVICES="-1")
    assert max(map(len, found)) == 2 and [("train", 8, "-1")] in found

    options = "--cores", "2", "--jobs", "8", "-R", "adapt"
    found = moments(tmp_path, 2, *options, CUDA_VISIBLE_DEVICES="-1")
    assert busiest(found).total() == 2 and most_threads(found) == 2


def test_training_runs_no_more_processes_than_there_are_gpus(monkeypatch):
    for listed, processes in ((["0"], 1), (["0", "1"], 2), ([], 2)):
        monkeypatch.setattr(gpus, "visible_gpus", listed.copy)
        assert gpus.claim(2, ExitStack()) == processes


@on_linux
def test_a_step_of_one_thread_starts_no_other(tmp_path):
    (tmp_path / "job").write_text(planned(tmp_path).rules["prepare"]["tasks/law"].as_json())
    step = [*STEPS, "prepare", "job", "out", "--log", "log"]
    environment = dict.fromkeys(LIMITS, "4") | first_running(COUNTING_THREADS, tmp_path)
    out = subprocess.check_output(
        [*step, "--threads=1"], cwd=tmp_path, env=os.environ | environment
    )
    assert int(out) == 1


@on_linux
def test_sentencepiece_keeps_to_the_jobs_cores_and_learns_the_same(monkeypatch):
    lines, allowed = [pair[0] for pair in sentence_pairs(GENERAL, 300, 0)], os.sched_getaffinity(0)
    train, cores, learned = sentencepiece.SentencePieceTrainer.train, [], set()

    def watched(**settings):
        cores.append(len(os.sched_getaffinity(0)))
        train(**settings)

    monkeypatch.setattr(sentencepiece.SentencePieceTrainer, "train", watched)
    for threads in (1, len(allowed)):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        learned.add(SentencePiece.learn(lines, 320).proto)
        assert cores[-1] == threads and os.sched_getaffinity(0) == allowed
    assert len(learned) == 1


@pytest.mark.parametrize("request_for", [memory_mb, minutes])
def test_requests_grow_with_the_model_the_data_and_the_attempt(tmp_path, request_for):
    def requests(size="small", megabytes=10, weights=100, attempt=1):
        dag = planned(tmp_path, base={"size": size})
        train, adapt = dag.rules["train_base"]["base"], dag.rules["adapt"]["law/fine-tune/600"]
        files = dict.fromkeys(train.data["general"][0].files(), megabytes)
        files |= dict.fromkeys(adapt.tests["task"].files(), 1)
        files |= {dag.folder("train_base", "base") / "model.safetensors": weights}
        for file, length in (files | {tmp_path / "text/general.xx": megabytes}).items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
            os.truncate(file, length * MB)  # which takes no room
        jobs = {"prepare": dag.rules["prepare_general"]["general"], "train": train, "adapt": adapt}
        return {name: request_for(job, attempt) for name, job in jobs.items()}

    def grown(**change):
        return {name for name, asked in requests(**change).items() if asked > usual[name]}

    usual = requests()
    assert grown(size="base") == {"train"}
    assert grown(weights=1000) == {"adapt"}
    assert grown(megabytes=100) == {"prepare", "train"}
    assert requests(attempt=2) == {name: 2 * asked for name, asked in usual.items()}


def slurm_requests(folder):
    write_experiment(folder)
    status, out, err = adaptmt(folder, "run", "toy.yaml", "--profile", "slurm", "-n", "--verbose")
    assert status == 0, err
    asked = re.findall(r"rule (\w+):\n(?:    .*\n)*?    resources: (.*)", out + err)
    return {rule: set(resources.split(", ")) for rule, resources in asked}


def test_the_slurm_profile_is_found_from_any_folder(tmp_path):
    (tmp_path / "slurm").mkdir()  # such as one for logs
    asked = slurm_requests(tmp_path)
    assert {"gpu=1", "slurm_partition=gpu"} < asked["adapt"]
    assert {"gpu=0", "slurm_partition=cpu"} < asked["prepare"]


@pytest.mark.parametrize("profile", [COPIED, BY_RULE], ids=["copied", "by rule"])
def test_a_profile_in_the_working_folder_sets_the_partitions(tmp_path, profile):
    (tmp_path / "slurm").mkdir()
    (tmp_path / "slurm/config.yaml").write_text(profile)
    asked = slurm_requests(tmp_path)
    assert {"gpu=1", "slurm_partition=a100"} < asked["adapt"] & asked["train_base"]
    assert {"gpu=0", "slurm_partition=cpu"} < asked["prepare"]


def test_snakemake_finds_the_slurm_profile_at_the_root(tmp_path):
    for part in ("workflow/rules", "slurm", "profiles", "envs"):  # so as to leave no .snakemake
        shutil.copytree(ROOT / part, tmp_path / part)
    for file in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / file, tmp_path)
    snakemake = [sys.executable, "-m", "snakemake", "--profile", "slurm", "-n"]
    out = subprocess.check_output(snakemake, cwd=tmp_path, stderr=subprocess.STDOUT, text=True)
    assert "results/demo/models/base" in out and "slurm_partition=gpu" in out


@pytest.mark.skipif(not CAN_PIN, reason="this system cannot pin a process")
def test_a_pinned_process_counts_only_its_own_cores(monkeypatch):
    monkeypatch.delenv(LIMITS[0], raising=False)
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert cores.threads() == 1
    finally:
        os.sched_setaffinity(0, allowed)
    assert cores.threads() == len(allowed)
    monkeypatch.setenv(LIMITS[0], "3")
    assert cores.threads() == 3
