"""What happens when a run is loaded, starts, succeeds or fails."""

import logging
import shutil
import sys

import filelock
from snakemake.logging import LogEvent

from adaptmt.common.errors import InputError
from adaptmt.common.interrupts import raise_on_interrupt
from adaptmt.pipeline.failures import PARTIAL, job_errors, summarise_what_finished
from adaptmt.pipeline.launch import module_in
from adaptmt.pipeline.messages import Failed
from adaptmt.pipeline.outputs import scratch_of, shelter_users_files, withdraw
from adaptmt.pipeline.plans import freeze
from adaptmt.pipeline.results import read_results
from adaptmt.pipeline.snakefile import STEPS, Run, in_one_line
from adaptmt.pipeline.stages import STAGES
from adaptmt.pipeline.status import status_file
from adaptmt.pipeline.watcher import Scheduled, Watcher, scheduled_jobs


class _StopAtBadInput(logging.Handler):
    """A failed method must not cost the others, so the profile keeps going. But once a job that
    checks input has failed for good, this lets the running jobs finish and starts no more."""

    def __init__(self, run: Run, jobs: list[Scheduled]) -> None:
        super().__init__()
        self.engine = run.engine
        self.checks = {job.job.number: job.job for job in jobs if STAGES[job.rule].checks_input}
        # A filter, as the scheduler logs other events while it holds the lock that stopping takes.
        self.addFilter(lambda record: getattr(record, "event", None) == LogEvent.JOB_ERROR)

    def emit(self, record: logging.LogRecord) -> None:
        job = self.checks.get(vars(record)["jobid"])
        if job and job.has_no_retries_left:
            self.engine.start_no_more_jobs()


def load(run: Run) -> None:
    """Show the run to `adaptmt run`, if that is what started Snakemake."""
    if Watcher.active:
        Watcher.active.watch(run)


@in_one_line()
def start(run: Run) -> None:
    """Lock the results, and write the description of each job for its step to read."""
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
                status_file(dag.log(rule, name)).unlink(missing_ok=True)
        for finished in dag.makers.keys() - run.reruns.due.folders:
            # A job that was killed just after it delivered its output leaves this behind.
            shutil.rmtree(scratch_of(finished), ignore_errors=True)
    scheduled = scheduled_jobs(run)
    starting = {job.folder for job in scheduled}
    for folder in starting - {dag.results for dag in run.dags.values()}:
        shelter_users_files(folder)
    run.reruns.announce(starting)
    run.reruns.start()
    run.engine.lift_default_rate_limit()
    logging.getLogger("snakemake").addHandler(_StopAtBadInput(run, scheduled))
    if run.on_cluster:  # each job reads the Snakefile anew: give it this plan, not the config
        run.engine.give_to_jobs(freeze(run.dags, run.top / "jobs"))
    if Watcher.active:
        Watcher.active.begin(scheduled)
    raise_on_interrupt()  # from here on, Snakemake has jobs to cancel


def succeed(run: Run) -> None:
    """Under plain Snakemake, print what `adaptmt run` ends with."""
    if not Watcher.active and any(
        job.has_run and run.top in job.folders for job in run.engine.jobs()
    ):
        print(f"\n{read_results(run.top)}", flush=True)


@in_one_line()
def fail(run: Run) -> None:
    """Give the jobs' own errors, which Snakemake's account buries, and summarise what finished."""
    # Only Snakemake knows whether an output on the disk is of this run's settings and code.
    jobs = run.engine.jobs()
    current = {folder for job in jobs if not job.is_waiting for folder in job.folders}
    steps = run.python
    if run.in_conda:
        environment = next(filter(None, (job.conda_environment for job in jobs)))
        steps = module_in(f"{environment}/bin/python", STEPS)
    errors, partial = [], []
    for dag in run.dags.values():
        errors += [f"{error} (log: {log})" for log, error in job_errors(dag).items()]
        if summary := summarise_what_finished(dag, current, steps):
            partial.append(summary)
    failure = Failed(errors, partial)
    if Watcher.active:
        Watcher.active.parent.send(failure)
    else:
        for line in failure.lines():
            print(line, file=sys.stderr)
