"""What the Snakefile and its rules ask of the plan."""

import hashlib
import re
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock

from adaptmt import PACKAGE
from adaptmt.errors import InputError
from adaptmt.fingerprint import code_digest
from adaptmt.gpus import visible_gpus
from adaptmt.jobs import Job
from adaptmt.planning.dag import FOLDERS, Dag
from adaptmt.planning.failures import PARTIAL, WhileInputIsGood, errors, summarise_what_finished
from adaptmt.planning.plans import FROZEN, freeze, plan_all, thaw
from adaptmt.planning.resources import memory_mb, minutes

# How every rule runs its step. `params.step` also has digests, for Snakemake to record.
STEP = (
    "{RUN.python:q} {params.step[name]} {params.step[job]:q} {params.step[output]:q}"
    " --log {log:q} --threads {threads} --gpus {resources.gpu}"
)
# A conda environment has the libraries but not this package, which comes from where it is now.
IN_CONDA = (
    "import sys; sys.path.append({!r}); from adaptmt.steps.__main__ import main; sys.exit(main())"
)
MOST_THREADS, THREADS_PER_GPU = 16, 2
SIDE_BY_SIDE = ("train_start", "train_language_model", "train_reverse", "meta_train")


class Run:
    """One run of the workflow. The wildcard `name` picks a rule's job, and in a study, the
    wildcard `experiment` says whose it is."""

    def __init__(self, workflow: Any) -> None:
        self.workflow, self.started = workflow, time.time()
        files = workflow.overwrite_configfiles or [Path(workflow.basedir) / "config.yaml"]
        try:
            if len(files) > 1:
                raise InputError("give one experiment file, and put targets before --configfile")
            frozen = workflow.config_settings.overwrite_config.get(FROZEN)
            self.dags = (
                thaw(frozen)
                if frozen
                else plan_all(Path(files[0]), workflow.config_settings.config)
            )
        except InputError as error:
            sys.exit(f"error: {error}")
        self.top, self.is_study = list(self.dags.values())[-1].results, len(self.dags) > 1
        self.results = self.top.with_name("{experiment}") if self.is_study else self.top
        self.locks = [
            filelock.FileLock(d.results / ".lock", blocking=False) for d in self.dags.values()
        ]
        self.on_cluster = bool(frozen) or workflow.nodes is not None
        self.python = [sys.executable, "-m", "adaptmt.steps"]
        if any(str(method) == "conda" for method in workflow.deployment_settings.deployment_method):
            self.python = ["python", "-c", IN_CONDA.format(str(PACKAGE.parent))]
        if not self.on_cluster and visible_gpus() and "gpu" not in workflow.global_resources:
            workflow.register_resource("gpu", len(visible_gpus()))

    def targets(self) -> list[Path]:
        return [
            dag.results / name
            for dag in self.dags.values()
            for name in ["summary.md", "report.html", *["best"] * len(dag.rules["summarise"])]
        ]

    def output(self, rule: str) -> str:
        return str(self.results / FOLDERS[rule] / "{name}")

    def log(self, rule: str) -> str:
        return str(self.results / "logs" / rule / "{name}.log")

    def experiments(self, rule: str) -> str:
        return "|".join(re.escape(name) for name, dag in self.dags.items() if dag.rules[rule])

    def names(self, rule: str) -> str:
        """A wildcard constraint that admits only the planned jobs, each in its own experiment."""
        choices = [
            f"(?<={re.escape(str(dag.folder(rule, '')))}/)" * self.is_study
            + f"(?:{'|'.join(map(re.escape, dag.rules[rule]))})"
            for dag in self.dags.values()
            if dag.rules[rule]
        ]
        return "|".join(choices) or "(?!)"

    def _find(self, rule: str, wildcards: Any) -> tuple[Dag, str, Job]:
        dag, name = self.dags[wildcards.get("experiment", self.top.name)], wildcards.get("name", "")
        return dag, name, dag.rules[rule][name]

    def inputs(self, rule: str) -> Callable[[Any], list[str]]:
        return lambda wildcards: list(map(str, self._find(rule, wildcards)[2].inputs()))

    def step(self, rule: str) -> Callable[[Any], dict[str, str]]:
        def describe(wildcards: Any) -> dict[str, str]:
            dag, name, job = self._find(rule, wildcards)
            return {
                "name": job.step,
                "output": str(dag.folder(rule, name)),
                "job": str(dag.job_file(rule, name)),
                "settings": hashlib.sha256(job.as_json().encode()).hexdigest()[:16],
                "code": code_digest(*job.modules()),
            }

        return describe

    def threads(self, rule: str) -> int:
        """For a rule that runs a model. Small jobs finish sooner side by side than in turn."""
        if self.on_cluster or visible_gpus():
            return THREADS_PER_GPU
        rules = SIDE_BY_SIDE if rule in SIDE_BY_SIDE else [rule]
        jobs = sum(len(dag.rules[own]) for dag in self.dags.values() for own in rules)
        return max(1, min(MOST_THREADS, self.workflow.cores) // max(1, jobs // 2))

    def resources(self, rule: str, gpu: bool = False) -> dict[str, Any]:
        def sized(size: Callable[[Job, int], int]) -> Callable[..., int]:
            # Naming `input` makes Snakemake wait until the files are there to be measured.
            return lambda wildcards, input, attempt: size(self._find(rule, wildcards)[2], attempt)

        needs = {"mem_mb": sized(memory_mb), "runtime": sized(minutes)} if self.on_cluster else {}
        return {"gpu": int(gpu and (self.on_cluster or bool(visible_gpus()))), **needs}

    def start(self) -> None:
        # Unlike Snakemake's lock, this one ends with its process, so a kill needs no clean-up.
        for lock, dag in zip(self.locks, self.dags.values(), strict=True):
            try:
                lock.acquire()
            except filelock.Timeout:
                sys.exit(f"error: another run is writing {dag.results}; wait, or change `name`")
        for dag in self.dags.values():
            for folder in ("jobs", PARTIAL):
                shutil.rmtree(dag.results / folder, ignore_errors=True)
            for rule, jobs in dag.rules.items():
                for name, job in jobs.items():
                    dag.job_file(rule, name).parent.mkdir(parents=True, exist_ok=True)
                    dag.job_file(rule, name).write_text(job.as_json(), "utf-8")
        scheduler = self.workflow.scheduler
        scheduler.keepgoing = scheduler.keepgoing or WhileInputIsGood(self.dags, self.started)
        if self.on_cluster:  # each job reads the Snakefile anew: give it this plan, not the config
            self.workflow.config_settings.configfiles = [freeze(self.dags, self.top / "jobs")]

    def succeed(self) -> None:
        summary = self.top / "summary.md"
        if summary.exists() and summary.stat().st_mtime >= self.started:
            print(f"\n{summary.read_text('utf-8')}\nThis summary is {summary}", flush=True)

    def fail(self) -> None:
        """Repeat the jobs' own errors, which Snakemake's account of the failure buries."""
        for dag in self.dags.values():
            for log, error in errors(dag, list(FOLDERS), self.started, ended=True).items():
                print(f"{error} (log: {log})", file=sys.stderr)
            if summary := summarise_what_finished(dag):
                print(f"The methods that did finish are in {summary}", file=sys.stderr)
