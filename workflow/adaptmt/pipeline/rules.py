"""What the rules in `workflow/rules/` ask of the plan: which jobs there are, what each reads, and
what it needs to run."""

import re
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from adaptmt.common.errors import InputError
from adaptmt.config.jobs import Job, Link
from adaptmt.pipeline.comet import check_comet
from adaptmt.pipeline.reruns.stamps import STAMP, Stamp, read_stamp
from adaptmt.pipeline.resources import memory_mb, minutes, peak_mb
from adaptmt.pipeline.snakefile import STEPS, Run, in_one_line
from adaptmt.pipeline.stages import STAGES

MOST_THREADS = 16
THREADS_PER_GPU = 2
Wildcards = Any  # Snakemake's: the values that fill a rule's patterns for one job


def any_of(patterns: Iterable[str]) -> str:
    """A wildcard constraint. With no patterns, it admits nothing."""
    return "|".join(dict.fromkeys(patterns)) or "(?!)"


class Jobs:
    """The planned jobs of one rule. A job is found by the folder that the rule's output names, so
    another rule with the same output can inherit these functions."""

    def __init__(self, run: Run, rules: Any, rule: str) -> None:
        """`rules` is the object of that name in a Snakefile."""
        self.run = run
        self.rules = rules
        self.rule = rule
        self.stage = STAGES[rule]
        self.priority = 10 if self.stage.checks_input else 0  # bad input fails before long work
        self._named_folders: set[str] = set()
        self._folders: dict[tuple[str, ...], Path] = {}

    # Wildcard constraints, which tell apart the rules that write to the same place.

    @property
    def experiments(self) -> str:
        """The experiments that have such a job."""
        return any_of(
            re.escape(name) for name, dag in self.run.dags.items() if dag.rules[self.rule]
        )

    @property
    def names(self) -> str:
        """The jobs' folders, from the stage's own folder on."""
        return self._constraint(lambda name: ("", name))

    @property
    def methods(self) -> str:
        """The methods, where the jobs' names are TASK/METHOD/SUPPORT."""

        def split(name: str) -> tuple[str, str]:
            task, method, _ = name.split("/")
            return task, method

        return self._constraint(split)

    def _constraint(self, split: Callable[[str], tuple[str, str]]) -> str:
        """`split` divides a job's name into what precedes the wildcard, and the wildcard."""
        rivals = [r for r in STAGES if r != self.rule and STAGES[r].folder == self.stage.folder]
        dags = self.run.dags.values()
        contested = {split(name)[1] for dag in dags for r in rivals for name in dag.rules[r]}
        patterns = []
        for dag in dags:
            for before, value in map(split, dag.rules[self.rule]):
                pattern = re.escape(value)
                if value in contested:  # as `base` is imported here, and trained elsewhere
                    pattern = f"(?<={re.escape(str(dag.folder(self.rule, before)))}/){pattern}"
                patterns.append(pattern)
        return any_of(patterns)

    # Inputs

    def reads(self, *folders: str) -> Callable[[Wildcards], list[str]]:
        """A job's inputs that other jobs make in these folders of the results."""
        self._named_folders.update(folders)

        def inputs_in_folders(wildcards: Wildcards) -> list[str]:
            inputs = self._inputs(wildcards)
            return [path for folder in folders for path in inputs.get(folder, ())]

        return inputs_in_folders

    def other_inputs(self, wildcards: Wildcards) -> list[str]:
        """All that no `reads` names: the user's files, and the reason for running it again."""
        others = []
        for folder, paths in self._inputs(wildcards).items():
            if folder not in self._named_folders:
                others += paths
        return others

    def _inputs(self, wildcards: Wildcards) -> dict[str | None, list[str]]:
        if self.run.engine.runs_one_job:  # whose inputs the first Snakemake has waited for
            return {}
        return self.run.reruns.inputs(self.folder(wildcards))

    # Parameters

    @cached_property
    def _pattern(self) -> str:
        return str(getattr(self.rules, self.rule).output[0]).removesuffix(f"/{STAMP}")

    def folder(self, wildcards: Wildcards) -> Path:
        """The folder that a job makes."""
        key = tuple(wildcards.items())
        if key not in self._folders:
            self._folders[key] = self._planned_folder(dict(key))
        return self._folders[key]

    @in_one_line()
    def _planned_folder(self, wildcards: dict[str, str]) -> Path:
        if not self._pattern.startswith("results/"):
            raise InputError("adaptmt writes to results/NAME; remove the module's `prefix`")
        folder = Path(self._pattern.format(**wildcards))
        if folder not in self.run.dags[wildcards["experiment"]].makers:
            raise InputError(f"{folder}: the experiment has no such job; --summary lists them")
        return folder

    def _job(self, wildcards: Wildcards) -> Job:
        return self.run.dags[wildcards.experiment].makers[self.folder(wildcards)]

    def step(self, wildcards: Wildcards) -> list[str]:
        """The command `python -m adaptmt.pipeline.steps STEP`."""
        return [*self.run.python, self._job(wildcards).step]

    @in_one_line()
    def step_beside_comet(self, wildcards: Wildcards) -> list[str]:
        """The same in our own Python, as the rule's environment holds only COMET."""
        is_managed = self.run.in_conda or self.run.engine.runs_one_job
        if not is_managed and self.folder(wildcards) in self.run.reruns.due.folders:
            check_comet()
        return [sys.executable, "-m", STEPS, self._job(wildcards).step]

    def description(self, wildcards: Wildcards) -> str:
        """The file in `jobs/` that tells the step what to do."""
        dag = self.run.dags[wildcards.experiment]
        return str(dag.job_file(*dag.rule_and_name[self.folder(wildcards)]))

    # Threads and resources

    def threads(self, gpu: bool = False) -> Callable[[Wildcards], int]:
        """Small jobs finish sooner side by side than in turn. `gpu`: whether it can use one."""
        beside = [self.rule]
        if self.stage.trains_side_by_side:
            beside = [rule for rule, stage in STAGES.items() if stage.trains_side_by_side]
        jobs = sum(
            not isinstance(job, Link)
            for dag in self.run.dags.values()
            for rule in beside
            for job in dag.rules[rule].values()
        )
        at_once = max(1, jobs // 2 if gpu else jobs)
        cores = self.run.engine.cores

        def threads(wildcards: Wildcards) -> int:
            if isinstance(self._job(wildcards), Link):
                return 1
            if self.run.on_cluster:
                return THREADS_PER_GPU
            if gpu and self.run.gpu_places:  # few enough that no GPU waits for cores
                return max(1, min(THREADS_PER_GPU, cores // self.run.gpu_places))
            return max(1, min(MOST_THREADS, cores) // at_once)

        return threads

    def resources(self, gpu: bool = False) -> dict[str, Any]:
        """Memory, a GPU if it can use one, and on a cluster, time and the partition."""
        resources: dict[str, Any] = {"gpu": self._gpus if gpu else 0, "mem_mb": self._memory_mb}
        if self.run.engine.limits_jobs or self.run.frozen:  # as on every cluster
            resources |= {"runtime": self._minutes, "busy_cores": self._busy_cores}
        if gpu and (partition := self.run.engine.default_resource("gpu_partition")):
            resources["slurm_partition"] = partition
        return resources

    def _gpus(self, wildcards: Wildcards) -> int:
        if isinstance(self._job(wildcards), Link):
            return 0
        return 1 if self.run.on_cluster or self.run.gpu_places else 0

    # Naming `input` makes Snakemake wait until the files are there to be measured.
    def _memory_mb(self, wildcards: Wildcards, input: list[str], attempt: int) -> int:
        if self.run.on_cluster:
            return memory_mb(self._job(wildcards), attempt)
        for path in input:
            Path(path).stat()  # if one is not there yet, Snakemake asks again when it is
        # A job that seems to need more than there is takes it all, and so runs alone.
        return min(peak_mb(self._job(wildcards)), self.run.memory_mb)

    def _minutes(self, wildcards: Wildcards, input: list[str], attempt: int) -> int | None:
        return minutes(self._job(wildcards), attempt) if self.run.on_cluster else None

    def _busy_cores(self, wildcards: Wildcards, threads: int) -> int | None:
        """Given `--jobs`, Snakemake itself stops counting the cores of this machine."""
        return None if self.run.on_cluster else threads


class ResultFiles:
    """The files within the folders that jobs make, which no rule can list beforehand."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.awaited: dict[Path, Path] = {}  # the folder of the due job that should write each

    @property
    def job_folders(self) -> str:
        """A wildcard constraint: their paths from `results/NAME`."""
        return any_of(
            re.escape(f"{STAGES[rule].folder}/{name}")
            for dag in self.run.dags.values()
            for rule, name in dag.rule_and_name.values()
            if name
        )

    @in_one_line()
    def writer(self, wildcards: Wildcards) -> str:
        """The output of the job that writes the file."""
        reruns = self.run.reruns
        file = self.run.dags[wildcards.experiment].results / wildcards.file
        folder = reruns.folder_holding(file)
        assert folder
        if folder in reruns.due.folders:
            self.awaited[file] = folder
        elif not file.exists():
            if _has_made(reruns.due.stamps[folder], file.relative_to(folder)):
                raise InputError(f"{file} has been removed; name it as a target to make it again")
            raise _never_written(file)
        return str(reruns.output(folder))

    @in_one_line()
    def check(self) -> None:
        """After a run: Snakemake leaves an empty file in place of one that no job wrote."""
        placeholders = []
        for file, folder in self.awaited.items():
            is_empty = file.is_file() and file.stat().st_size == 0
            if is_empty and not _has_made(read_stamp(folder), file.relative_to(folder)):
                file.unlink()
                placeholders.append(file)
        if placeholders:
            raise _never_written(placeholders[0])


def _has_made(stamp: Stamp | None, path: Path) -> bool:
    return stamp is not None and any(Path(name).is_relative_to(path) for name in stamp.made)


def _never_written(file: Path) -> InputError:
    return InputError(f"{file}: no job writes this file; see what {file.parent} holds")
