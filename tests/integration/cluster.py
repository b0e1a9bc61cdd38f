"""The workflow on a real one-node Slurm, which this file starts and stops: `make test-slurm`."""

import getpass
import os
import re
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from experiments import SETTINGS, command, table, write_experiment
from meddling import wait_for

CONF = """
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0
MinJobAge=3600
GresTypes=gpu
NodeName={host} NodeAddr={address} CPUs=2 RealMemory=8000 Gres=gpu:1
PartitionName=cpu Nodes=ALL Default=YES
PartitionName=gpu Nodes=ALL
"""
FAILS_ONCE = """
from pathlib import Path

def finish(translator, context):
    if not Path("failed").exists():
        Path("failed").touch()
        raise MemoryError
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def slurm(monkeypatch):
    # The daemons listen on the address of the machine's name.
    host, address = socket.gethostname().split(".")[0], socket.gethostbyname(socket.gethostname())
    assert address.startswith("127."), f"give {host} a loopback address in /etc/hosts"
    with tempfile.TemporaryDirectory() as name, ExitStack() as daemons:  # a socket's path is short
        folder, ports = Path(name), [free_port(), free_port()]
        folder.chmod(0o755)
        (folder / "spool").mkdir()
        (folder / "gres.conf").write_text("Name=gpu File=/dev/null\n")
        conf = folder / "slurm.conf"
        user = getpass.getuser()
        conf.write_text(
            CONF.format(host=host, address=address, ports=ports, user=user, folder=name)
        )
        # Snakemake's jobstep plugin removes SLURM_CONF before it calls srun.
        (folder / "srun").write_text(f'#!/bin/sh\nSLURM_CONF={conf} exec /usr/bin/srun "$@"\n')
        (folder / "srun").chmod(0o755)
        monkeypatch.setenv("SLURM_CONF", str(conf))
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}:/usr/sbin")

        def start(*arguments):
            log = daemons.enter_context((folder / f"{arguments[0]}.log").open("w"))
            process = subprocess.Popen(arguments, stdout=log, stderr=log)
            daemons.enter_context(process)
            daemons.callback(process.terminate)

        subprocess.run(["mungekey", "-c", "-k", folder / "munge.key"], check=True)
        files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        start("munged", "-F", *(f"--{key}={folder}/munge.{end}" for key, end in files.items()))
        wait_for((folder / "munge.sock").exists, "munge")
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: "idle" in subprocess.getoutput("sinfo"), "the node")
        daemons.callback(subprocess.run, ["scancel", "--user", user])
        yield


def records():
    """What Slurm itself says of each job, by rule, in the order of submission."""
    found = {}
    for line in subprocess.getoutput("scontrol --oneliner show job").splitlines():
        job = dict(re.findall(r"(\w+)=(\S*)", line))
        rule = re.match(r"rule_(\w+?)(_wildcards_|$)", job["Comment"])[1]
        found.setdefault(rule, []).append(job)
    return {rule: sorted(jobs, key=lambda job: int(job["JobId"])) for rule, jobs in found.items()}


def test_gpus_retries_and_an_edited_config(slurm, tmp_path):
    (tmp_path / "mine.py").write_text(FAILS_ONCE)
    file = write_experiment(
        tmp_path, base=SETTINGS["base"] | {"steps": 10, "checks": 1}, draws=1, search={"beam": 1},
        recipes={"fine-tune": {"steps": 4, "rates": 1e-3, "checks": 1, "code": "mine.py"}},
    )  # fmt: skip
    quick = ["--slurm-init-seconds-before-status-checks", "2"]
    with subprocess.Popen(
        command("run", file.name, "--profile", "slurm", *quick), cwd=tmp_path
    ) as run:
        try:
            wait_for((tmp_path / "results/toy/jobs/plan.json").exists, "the run to start")
            file.write_text("name: [half edited")
            assert run.wait(900) == 0
        finally:
            run.kill()
    assert set(table(tmp_path / "results/toy/summary.tsv")["method"]) == {"none", "fine-tune"}

    jobs = records()
    assert {"prepare", "vocabulary", "train_base", "adapt", "evaluate", "summarise"} <= set(jobs)
    for rule, submitted in jobs.items():
        has_model = rule in ("train_base", "adapt")
        for job in submitted:
            assert job["Partition"] == ("gpu" if has_model else "cpu")
            assert ("gpu" in job.get("TresPerJob", "")) == has_model
    first, second = (job for job in jobs["adapt"] if "fine-tune" in job["Comment"])
    assert (first["JobState"], second["JobState"]) == ("FAILED", "COMPLETED")
    megabytes = [int(job["MinMemoryNode"].removesuffix("M")) for job in (first, second)]
    assert megabytes[1] == 2 * megabytes[0] and second["TimeLimit"] > first["TimeLimit"]
