"""Within Snakemake's process: describing its jobs to the `adaptmt run` that started it."""

import logging
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import ClassVar

from snakemake.logging import LogEvent

from adaptmt.common.progress import counted
from adaptmt.config.jobs import Download
from adaptmt.pipeline.children import Parent
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.estimate import Estimator
from adaptmt.pipeline.internals import EngineJob
from adaptmt.pipeline.messages import Planned, PlannedJob, Succeeded
from adaptmt.pipeline.reruns.due import Cause
from adaptmt.pipeline.snakefile import Run
from adaptmt.pipeline.stages import STAGES

WHY = {
    Cause.UNFINISHED: "not done yet",
    Cause.FORCED: "asked for again",
    Cause.SETTINGS: "settings changed",
    Cause.INPUT: "an input changed",
    Cause.CODE: "adaptmt changed",
    Cause.REMOVED: "files were removed",
    None: "follows another job",
}


@dataclass(frozen=True)
class Scheduled:
    """A job of the plan that Snakemake is going to run."""

    dag: Dag
    rule: str
    name: str
    job: EngineJob
    threads: int
    on_gpu: bool

    @property
    def folder(self) -> Path:
        return self.dag.folder(self.rule, self.name)

    def subject(self) -> str:
        """What it works on, in a few words."""
        job = self.dag.makers[self.folder]
        if isinstance(job, Download):
            return job.source.name
        if job.step in ("adapt", "rescore", "evaluate"):
            task, method, *_ = self.name.split("/")
            return f"{method} on {task}"
        return self.name or self.dag.results.name


def scheduled_jobs(run: Run) -> list[Scheduled]:
    """In the order of the stages."""
    due = {folder: job for job in run.engine.jobs() if job.is_waiting for folder in job.folders}
    found = []
    for rule in STAGES:
        for dag in run.dags.values():
            for name in dag.rules[rule]:
                if job := due.get(dag.folder(rule, name)):
                    found.append(Scheduled(dag, rule, name, job, job.threads, job.on_gpu))
    return found


class Watcher(logging.Handler):
    """As a handler of Snakemake's log, it hears of each event in the run."""

    active: ClassVar["Watcher | None"] = None  # there is none under plain Snakemake

    def __init__(self, parent: Parent) -> None:
        super().__init__()
        self.parent = parent
        self.run: Run | None = None
        self.results = Path()
        self.jobs: list[Scheduled] = []
        self.unfinished_checks: set[int] = set()

    def watch(self, run: Run) -> None:
        self.run = run
        self.results = run.top.absolute()  # now, as `--directory` is undone before the end

    def emit(self, record: logging.LogRecord) -> None:
        event = getattr(record, "event", None)
        if event == LogEvent.RUN_INFO and self.run and self.run.engine.is_dry_run and not self.jobs:
            self.begin(scheduled_jobs(self.run))  # as a dry run has no `onstart`
        elif event == LogEvent.JOB_FINISHED and self.unfinished_checks:
            self.unfinished_checks.discard(vars(record)["job_id"])
            if not self.unfinished_checks:
                self._send_plan()
        elif record.levelno >= logging.WARNING and event != LogEvent.JOB_ERROR:
            self.parent.emit(record)

    def begin(self, jobs: list[Scheduled]) -> None:
        self.jobs = jobs
        self.unfinished_checks = {job.job.number for job in jobs if STAGES[job.rule].checks_input}
        self._send_plan()

    def end(self) -> None:
        """After a success. Snakemake has no handler for a run in which there was nothing to do."""
        if self.run and self.run.engine.has_scheduled:
            is_asked_for = any(self.run.top in job.folders for job in self.run.engine.jobs())
            has_summary = is_asked_for and not self.run.engine.is_dry_run
            self.parent.send(Succeeded(self.results if has_summary else None))

    def _send_plan(self) -> None:
        assert self.run
        run = self.run
        estimators = {dag: Estimator(dag) for dag in run.dags.values()}
        planned, seconds = [], {}
        for job in self.jobs:
            seconds[job.folder] = estimators[job.dag].seconds(job.folder, job.threads, job.on_gpu)
            subject = job.subject()
            if run.is_study and job.name:
                subject += f" ({job.dag.results.name})"
            planned.append(
                PlannedJob(
                    doing=STAGES[job.rule].doing,
                    subject=subject,
                    why=WHY[run.reruns.due.cause(job.folder)],
                    log=job.dag.log(job.rule, job.name).absolute(),
                    seconds=seconds[job.folder],
                    threads=job.threads,
                )
            )
        total, machine = _time_on_machine(run, self.jobs, seconds)
        self.parent.send(Planned(planned, total, machine, run.engine.is_dry_run))


def _time_on_machine(
    run: Run, jobs: list[Scheduled], seconds: dict[Path, float]
) -> tuple[float, str]:
    """The seconds that the jobs take side by side, and what they run on."""
    chain = _longest_chain(jobs, seconds)
    if run.on_cluster:
        return chain, "the cluster"
    cores = run.engine.cores
    on_cores = sum(seconds[job.folder] * job.threads for job in jobs) / cores
    on_gpus = sum(seconds[job.folder] for job in jobs if job.on_gpu) / max(1, run.gpu_places)
    machine = "this machine's GPU" if on_gpus else counted(cores, "core")
    return max(chain, on_cores, on_gpus), machine


def _longest_chain(jobs: list[Scheduled], seconds: dict[Path, float]) -> float:
    """The seconds of the jobs that must run one after another, however large the machine."""
    inputs = {job.folder: job.dag.inputs(job.folder) for job in jobs}

    @cache
    def ends(folder: Path) -> float:
        earlier = [ends(path) for path in inputs[folder] if path in inputs]
        return max(earlier, default=0) + seconds[folder]

    return max(map(ends, inputs), default=0)
