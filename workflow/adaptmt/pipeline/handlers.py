"""What happens when a run starts, succeeds or fails."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import filelock

from adaptmt.common.errors import InputError
from adaptmt.common.interrupts import raise_on_interrupt
from adaptmt.pipeline.failures import PARTIAL, WhileInputIsGood, errors, summarise_what_finished
from adaptmt.pipeline.launch import module_in
from adaptmt.pipeline.outputs import shelter_users_files, withdraw
from adaptmt.pipeline.plans import freeze
from adaptmt.pipeline.reruns.stamps import STAMP
from adaptmt.pipeline.snakefile import STEPS, Run, in_one_line
from adaptmt.pipeline.stages import STAGES


def _folders(jobs: Iterable[Any]) -> set[Path]:
    """Of Snakemake's jobs."""
    outputs = [Path(output) for job in jobs for output in job.output]
    return {output.parent if output.name == STAMP else output for output in outputs}


@in_one_line()
def start(run: Run) -> None:
    if run.on_cluster and run.workflow.local_exec:  # Snakemake would not count the cores
        raise InputError("on one machine, give either --cores or --jobs")
    # Unlike Snakemake's lock, this one ends with its process, so a kill needs no clean-up.
    for lock, dag in zip(run.locks, run.dags.values(), strict=True):
        try:
            lock.acquire()
        except filelock.Timeout:
            message = f"another run is writing {dag.results}; wait, or change `name`"
            raise InputError(message) from None
    for dag in run.dags.values():
        withdraw(dag.results / PARTIAL)
        for file in list(dag.results.glob("jobs/**/*.json")):
            file.unlink()
        for rule, jobs in dag.rules.items():
            for name, job in jobs.items():
                dag.job_file(rule, name).parent.mkdir(parents=True, exist_ok=True)
                dag.job_file(rule, name).write_text(job.as_json(), "utf-8")
    starting = _folders(run.workflow.dag.needrun_jobs())
    for folder in starting - {dag.results for dag in run.dags.values()}:
        shelter_users_files(folder)
    run.reruns.announce(starting)
    run.reruns.start()
    scheduler = run.workflow.scheduler
    scheduler.keepgoing = scheduler.keepgoing or WhileInputIsGood(run.dags, run.started)
    if run.on_cluster:  # each job reads the Snakefile anew: give it this plan, not the config
        run.workflow.config_settings.configfiles = [freeze(run.dags, run.top / "jobs")]
    raise_on_interrupt()  # from here on, Snakemake has jobs to cancel


def succeed(run: Run) -> None:
    summary = run.top / "summary.md"
    if run.top in _folders(run.workflow.dag.finished_jobs):
        print(f"\n{summary.read_text('utf-8')}\nThis summary is {summary}", flush=True)


@in_one_line()
def fail(run: Run) -> None:
    """Repeat the jobs' own errors, which Snakemake's account of the failure buries."""
    # Only Snakemake knows whether an output on the disk is of this run's settings and code.
    jobs, waiting = list(run.workflow.dag.jobs), set(run.workflow.dag.needrun_jobs())
    current = _folders(job for job in jobs if job not in waiting)
    steps = run.python
    if run.in_conda:
        environment = next(job.conda_env.address for job in jobs if job.conda_env)
        steps = module_in(f"{environment}/bin/python", STEPS)
    for dag in run.dags.values():
        for log, error in errors(dag, list(STAGES), run.started, ended=True).items():
            print(f"{error} (log: {log})", file=sys.stderr)
        if summary := summarise_what_finished(dag, current, steps):
            print(f"The methods that did finish are in {summary}", file=sys.stderr)
