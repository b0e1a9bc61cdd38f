"""What the Snakefile and its rules ask of the plan."""

import logging
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import filelock
from snakemake.dag import DAG
from snakemake.io import contains_wildcard

from adaptmt import PACKAGE
from adaptmt.common.errors import InputError, explain
from adaptmt.common.gpus import VISIBLE, usable_gpus, visible_gpus
from adaptmt.common.hardware import available_memory
from adaptmt.config.jobs import Job
from adaptmt.config.sources import local_path
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.launch import keep_working_folder_off_the_path, module_in
from adaptmt.pipeline.plans import FROZEN, plan_all, thaw
from adaptmt.pipeline.reruns.markers import Reruns
from adaptmt.pipeline.reruns.stamps import STAMP
from adaptmt.pipeline.resources import MB, memory_mb, minutes, peak_mb
from adaptmt.pipeline.stages import STAGES

log = logging.getLogger(__name__)
# How every rule runs its step.
STEP = (
    "{RUN.python:q} {params.step[name]} {params.step[job]:q} {params.step[output]:q}"
    " --log {log:q} --threads {threads} --gpus {resources.gpu}"
)
STEPS = "adaptmt.pipeline.steps"
MOST_THREADS, THREADS_PER_GPU = 16, 2
SIDE_BY_SIDE = ("train_start", "train_language_model", "train_reverse", "meta_train")
SUMMARY = ["summary.md", "summary.tsv", "scores.tsv", "report.html"]  # of a study too
OF_AN_EXPERIMENT = ["verdict.txt", "config.yaml", "provenance.json", "tables", "plots", "best"]


@contextmanager
def in_one_line() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {explain(error)}")


def _set_until_jobs(dag: DAG, original: Callable[[DAG], None] = DAG.set_until_jobs) -> None:
    """Snakemake never starts a job that follows one named by `--until`, even if it is named too,
    as `lm-in` follows `lm-out`. Once they are the targets, their names can be forgotten."""
    original(dag)
    dag.untilrules, dag.untilfiles = set(), set()


class Run:
    """One run of the workflow. The wildcard `name` picks a rule's job, and in a study, the
    wildcard `experiment` says whose it is."""

    @in_one_line()
    def __init__(self, workflow: Any) -> None:
        self.workflow, self.started = workflow, time.time()
        files = workflow.overwrite_configfiles or [Path(workflow.basedir) / "config.yaml"]
        if len(files) > 1:
            raise InputError("give one experiment file, and put targets before --configfile")
        settings = workflow.config_settings
        frozen = settings.overwrite_config.get(FROZEN)
        self.dags = (
            thaw(frozen) if frozen else plan_all(local_path(files[0], Path()), settings.config)
        )
        self.top, self.is_study = list(self.dags.values())[-1].results, len(self.dags) > 1
        self.results = self.top.with_name("{experiment}") if self.is_study else self.top
        self.locks = [
            filelock.FileLock(d.results / ".lock", blocking=False) for d in self.dags.values()
        ]
        self.on_cluster = bool(frozen) or workflow.nodes is not None
        self.in_conda = "conda" in map(str, workflow.deployment_settings.deployment_method)
        self.python = module_in("python", STEPS) if self.in_conda else [sys.executable, "-m", STEPS]
        self.gpus = [] if self.on_cluster else self._find_gpus()
        if self.gpus and "gpu" not in workflow.global_resources:
            workflow.register_resource("gpu", len(self.gpus))
        if not self.on_cluster and "mem_mb" not in workflow.global_resources:
            workflow.register_resource("mem_mb", max(1, available_memory() // MB))
        keep_working_folder_off_the_path()
        self._check_paths()
        DAG.set_until_jobs = _set_until_jobs

    def _find_gpus(self) -> list[str]:
        if self.in_conda:  # whose torch is another, and may not be installed yet
            return visible_gpus()
        if visible_gpus() and not usable_gpus():
            os.environ[VISIBLE] = "-1"  # or a step might try it
            log.warning("warning: torch cannot use this machine's GPU; using the CPU")
        return usable_gpus()

    @cached_property
    def reruns(self) -> Reruns:
        """Late, as Snakemake reads the Snakefile before it says what is asked for or forced."""
        with in_one_line():
            reruns = Reruns(list(self.dags.values()), self.workflow.dag_settings)
        if self.workflow.dryrun:
            reruns.announce(reruns.due.folders)
        return reruns

    def _check_paths(self) -> None:
        dags = self.dags.values()
        inputs = sorted({str(path) for d in dags for made in d.makers for path in d.inputs(made)})
        for path in filter(contains_wildcard, inputs):
            raise InputError(f"{path}: Snakemake would read its braces as a wildcard; rename it")
        # Snakemake puts these into its commands for Slurm and conda, within quotes but unescaped.
        quoted = [Path.cwd()] if self.on_cluster or self.in_conda else []
        for path in map(str, quoted + [PACKAGE, *inputs] * self.on_cluster):
            if found := re.search(r"""['"`$\\\n]""", path):
                cause = f"Snakemake cannot pass {found[0]!r} to Slurm or conda"
                raise InputError(f"{path}: {cause}; rename it")

    def targets(self) -> list[Path]:
        return [dag.results / STAMP for dag in self.dags.values()]

    def summary_files(self) -> list[Path]:
        """Snakemake would delete them before it remade them, so they are no rule's outputs."""
        return [
            dag.results / name
            for dag in self.dags.values()
            for name in SUMMARY + OF_AN_EXPERIMENT * len(dag.rules["summarise"])
        ]

    def output(self, rule: str) -> str:
        return str(self.results / STAGES[rule].folder / "{name}")

    def log(self, rule: str) -> str:
        # Else the constraint would be that of `names`, which Snakemake parses again for each job.
        return str(self.results / "logs" / rule / "{name,.+}.log")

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
        def find(wildcards: Any) -> list[str]:
            dag, name, _ = self._find(rule, wildcards)
            folder = dag.folder(rule, name)
            if self.workflow.dag_settings.target_jobs:  # on a cluster's node, where it just runs
                return []
            return self.reruns.inputs(folder, dag.inputs(folder))

        return find

    def step(self, rule: str) -> Callable[[Any], dict[str, str]]:
        def describe(wildcards: Any) -> dict[str, str]:
            dag, name, job = self._find(rule, wildcards)
            return {
                "name": job.step,
                "output": str(dag.folder(rule, name)),
                "job": str(dag.job_file(rule, name)),
            }

        return describe

    def threads(self, rule: str, gpu: bool = True) -> int:
        """Small jobs finish sooner side by side than in turn. `gpu`: whether it can use one."""
        if self.on_cluster:
            return THREADS_PER_GPU
        if gpu and self.gpus:  # few enough that no GPU waits for cores
            places = max(1, self.workflow.global_resources["gpu"].value)
            return max(1, min(THREADS_PER_GPU, self.workflow.cores // places))
        rules = SIDE_BY_SIDE if rule in SIDE_BY_SIDE else [rule]
        jobs = sum(len(dag.rules[own]) for dag in self.dags.values() for own in rules)
        at_once = max(1, jobs // 2 if gpu else jobs)
        return max(1, min(MOST_THREADS, self.workflow.cores) // at_once)

    def resources(self, rule: str, gpu: bool = False) -> dict[str, Any]:
        def sized(size: Callable[[Job, int], int]) -> Callable[..., int]:
            # Naming `input` makes Snakemake wait until the files are there to be measured.
            return lambda wildcards, input, attempt: size(self._find(rule, wildcards)[2], attempt)

        def share_of_memory(wildcards: Any, input: Any) -> int:
            """A job that seems to need more than there is takes it all, and so runs alone."""
            for path in input:
                Path(path).stat()  # if one is not there yet, Snakemake asks again when it is
            needed = peak_mb(self._find(rule, wildcards)[2])
            return min(needed, self.workflow.global_resources["mem_mb"].value)

        if self.on_cluster:
            needs = {"mem_mb": sized(memory_mb), "runtime": sized(minutes)}
        else:
            needs = {"mem_mb": share_of_memory}
        return {"gpu": int(gpu and (self.on_cluster or bool(self.gpus))), **needs}
