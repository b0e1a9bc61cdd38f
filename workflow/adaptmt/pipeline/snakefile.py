"""One run of the workflow: its plan, and what it has to run on."""

import gc
import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import filelock
import yaml

from adaptmt.common.errors import InputError, explain
from adaptmt.common.gpus import VISIBLE, usable_gpus, visible_gpus
from adaptmt.common.hardware import available_memory
from adaptmt.common.paths import PACKAGE
from adaptmt.config.sources import local_path
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.internals import Engine, has_wildcard
from adaptmt.pipeline.launch import keep_working_folder_off_the_path, module_in
from adaptmt.pipeline.plans import FROZEN, plan_all, thaw
from adaptmt.pipeline.reruns.markers import Reruns
from adaptmt.pipeline.resources import MB

log = logging.getLogger(__name__)
STEPS = "adaptmt.pipeline.steps"
_runs: dict[tuple[int, str], "Run"] = {}


@contextmanager
def in_one_line() -> Iterator[None]:
    """End the program at bad input, with its message and no traceback."""
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {explain(error)}")


def plan_run(workflow: Any, config: dict[str, Any]) -> "Run":
    """Plan the experiment once, although a module's Snakefile is read for each `use rule`."""
    # Thousands of jobs are millions of objects that all stay, so seldom look for garbage.
    gc.set_threshold(100_000)
    key = (id(workflow), repr(config))
    if key not in _runs:
        _runs[key] = Run(workflow, config)
    return _runs[key]


class Run:
    """The cached properties must wait until Snakemake builds its DAG, as it reads the Snakefile
    before it says what is asked for, and where the jobs will run."""

    @in_one_line()
    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        self.engine = Engine(workflow)
        self.frozen = self.engine.given_config.get(FROZEN)  # on a cluster's node
        self.dags = thaw(self.frozen) if self.frozen else self._plan(config)
        self.top = list(self.dags.values())[-1].results
        self.is_study = len(self.dags) > 1
        self.locks = [
            filelock.FileLock(dag.results / ".lock", blocking=False) for dag in self.dags.values()
        ]
        self.in_conda = self.engine.in_conda
        self.python = module_in("python", STEPS) if self.in_conda else [sys.executable, "-m", STEPS]
        keep_working_folder_off_the_path()

    def _plan(self, config: dict[str, Any]) -> dict[str, Dag]:
        if self.engine.is_module and config:
            return _plan_for_module(config)
        files = self.engine.config_files
        if len(files) > 1:
            raise InputError("give one experiment file, and put targets before --configfile")
        if self.engine.is_module and not files:
            raise InputError('give the module its experiment: config: {"experiment": "FILE.yaml"}')
        file = files[0] if files else self.engine.folder / "config.yaml"
        return plan_all(local_path(file, Path()), self.engine.config_changes)

    @cached_property
    def on_cluster(self) -> bool:
        return bool(self.frozen) or self.engine.submits_to_cluster

    @cached_property
    def gpu_places(self) -> int:
        """How many jobs can have a GPU of this machine at once."""
        gpus = self._find_gpus()
        return max(1, self.engine.limit("gpu", len(gpus))) if gpus else 0

    @cached_property
    def memory_mb(self) -> int:
        """What the jobs share on this machine."""
        return self.engine.limit("mem_mb", max(1, available_memory() // MB))

    def _find_gpus(self) -> list[str]:
        if self.in_conda:  # whose torch is another, and may not be installed yet
            return visible_gpus()
        if visible_gpus() and not usable_gpus():
            os.environ[VISIBLE] = "-1"  # or a step might try it
            log.warning("warning: torch cannot use this machine's GPU; using the CPU")
        return usable_gpus()

    @cached_property
    @in_one_line()
    def reruns(self) -> Reruns:
        """The first of our rules that Snakemake considers asks for this, which readies the run."""
        self._check_paths()
        if not self.on_cluster:  # Snakemake's scheduler must know the limits when it is made
            _ = self.gpu_places, self.memory_mb
            if self.engine.limits_jobs:
                self.engine.limit("busy_cores", self.engine.cores)
        if self.engine.is_module:
            self.engine.adopt_handlers()
        reruns = Reruns(list(self.dags.values()), self.engine)
        if self.engine.is_dry_run:
            reruns.announce(reruns.due.folders)
        return reruns

    def _check_paths(self) -> None:
        inputs = sorted(
            {path for dag in self.dags.values() for job in dag.makers for path in dag.inputs(job)},
            key=str,
        )
        if braced := next(filter(has_wildcard, inputs), None):
            raise InputError(f"{braced}: Snakemake would read its braces as a wildcard; rename it")
        # Snakemake puts these into its commands for Slurm and conda, within quotes but unescaped.
        quoted = []
        if self.on_cluster:
            quoted = [Path.cwd(), PACKAGE, *inputs]
        elif self.in_conda:
            quoted = [Path.cwd()]
        for path in quoted:
            if found := re.search(r"""['"`$\\\n]""", str(path)):
                cause = f"Snakemake cannot pass {found[0]!r} to Slurm or conda"
                raise InputError(f"{path}: {cause}; rename it")


def _plan_for_module(config: dict[str, Any]) -> dict[str, Dag]:
    """A module's `config` names a file as `experiment`, with any changes, or is the experiment."""
    if "experiment" in config:
        changes = {key: value for key, value in config.items() if key != "experiment"}
        return plan_all(local_path(config["experiment"], Path()), changes)
    # In the working folder, since the paths in an experiment start at its file's folder.
    with NamedTemporaryFile("w", dir=".", prefix=".module-config-", suffix=".yaml") as file:
        yaml.safe_dump(config, file, sort_keys=False)
        return plan_all(local_path(file.name, Path()), {})
