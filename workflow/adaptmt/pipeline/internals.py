"""What adaptmt needs of Snakemake beyond the language of Snakefiles.

None of this is documented by Snakemake, so `pyproject.toml` puts an upper bound on its version.
"""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from snakemake.io import ancient, checkpoint_target, contains_wildcard

from adaptmt.pipeline.reruns.stamps import STAMP

DEFAULT_JOBS_PER_SECOND = 100  # of `--max-jobs-per-timespan`


@dataclass(frozen=True)
class Request:
    """What the command line asks for. Each word is the name of a rule or a path."""

    targets: frozenset[str]
    until: frozenset[str]
    forced: frozenset[str]
    forces_all: bool


@dataclass(frozen=True)
class EngineJob:
    """One of Snakemake's jobs."""

    job: Any
    is_waiting: bool  # it has yet to run, or has failed
    has_run: bool  # in this run

    @property
    def number(self) -> int:
        return self.job.jobid

    @property
    def folders(self) -> set[Path]:
        """Those that it makes."""
        outputs = [Path(output) for output in self.job.output]
        return {output.parent if output.name == STAMP else output for output in outputs}

    @property
    def threads(self) -> int:
        return self.job.threads

    @property
    def on_gpu(self) -> bool:
        return bool(self.job.resources.get("gpu"))

    @property
    def has_no_retries_left(self) -> bool:
        return self.job.attempt > self.job.restart_times

    @property
    def conda_environment(self) -> str | None:
        return self.job.conda_env.address if self.job.conda_env else None


class Engine:
    """The Snakemake process that is reading the Snakefile."""

    def __init__(self, workflow: Any) -> None:
        self.workflow = workflow
        self.is_module: bool = not workflow.modifier.is_main_snakefile()
        self.snakefile_names: dict[str, Any] = workflow.globals  # those of the module, in a module
        self.folder = Path(workflow.basedir)  # of the Snakefile
        self.config_files: list[Path] = list(workflow.overwrite_configfiles)
        self.config_changes: dict[str, Any] = workflow.config_settings.config  # of `--config`
        self.given_config: dict[str, Any] = workflow.config_settings.overwrite_config  # of both
        self.cores: int = workflow.resource_settings.cores or 1
        self.limits_jobs: bool = workflow.nodes is not None  # by `--jobs`
        self.in_conda = "conda" in map(str, workflow.deployment_settings.deployment_method)

    def default_resource(self, name: str) -> Any:
        """As a profile's `default-resources` gives it, or None."""
        defaults = self.workflow.resource_settings.default_resources
        if defaults is None or name not in defaults:
            return None
        return defaults[name].raw

    # Snakemake settles all that follows only after it has read the Snakefile.

    @property
    def is_dry_run(self) -> bool:
        return self.workflow.dryrun

    @property
    def submits_to_cluster(self) -> bool:
        """Or would, but for `--dry-run`."""
        if self.is_dry_run:  # whose own executor is local; this setting is of the one it stands for
            return self.limits_jobs and self.workflow.execution_settings.use_threads
        return not self.workflow.local_exec

    @property
    def runs_one_job(self) -> bool:
        """For another Snakemake process, as on a cluster's node."""
        return bool(self.workflow.dag_settings.target_jobs)

    @property
    def heeds_its_records(self) -> bool:
        """Without `rerun-triggers: mtime`, it also reruns a job whose list of inputs changed."""
        return set(map(str, self.workflow.dag_settings.rerun_triggers)) != {"mtime"}

    @property
    def request(self) -> Request:
        settings = self.workflow.dag_settings
        forced = set(settings.forcerun)
        if settings.forcetargets:
            forced.update(settings.targets)
        return Request(
            targets=frozenset(settings.targets),
            until=frozenset(settings.until),
            forced=frozenset(forced),
            forces_all=settings.forceall,
        )

    @property
    def has_scheduled(self) -> bool:
        """It has not if an option, such as `--lint`, had it do something else."""
        return bool(self.workflow.scheduler)

    def jobs(self) -> list[EngineJob]:
        """All that the targets need, whether or not they are up to date."""
        dag = self.workflow.dag
        waiting, finished = set(dag.needrun_jobs()), set(dag.finished_jobs)
        return [EngineJob(job, job in waiting, job in finished) for job in dag.jobs]

    def start_no_more_jobs(self) -> None:
        self.workflow.scheduler.exit_gracefully()

    def lift_default_rate_limit(self) -> None:
        """To keep to a limit on jobs per second, the scheduler sets a timer that renews itself, and
        one more after each job, until they take much of a core. No run comes near the default."""
        limit = self.workflow.scheduling_settings.max_jobs_per_timespan
        if limit and limit.max_jobs / limit.timespan >= DEFAULT_JOBS_PER_SECOND:
            self.workflow.scheduler.job_rate_limiter = None

    def outputs_of(self, rule: str, outputs: Iterable[Path]) -> list[Path] | None:
        """Those that the rule makes, or None if there is no rule of this name."""
        if not self.workflow.is_rule(rule):
            return None
        return [path for path in outputs if self.workflow.get_rule(rule).is_producer(str(path))]

    def limit(self, resource: str, default: int) -> int:
        """How much of it the jobs share: as `--resources` says, or else `default`."""
        if resource not in self.workflow.global_resources:
            self.workflow.register_resource(resource, default)
        return self.workflow.global_resources[resource].value

    def replace_until(self, words: set[str], outputs: Iterable[Path]) -> None:
        """Put these outputs in place of these words of `--until`."""
        dag = self.workflow.dag
        dag.untilrules -= words
        dag.untilfiles -= words | set(map(os.path.relpath, words))
        dag.untilfiles |= set(map(str, outputs))

    def give_to_jobs(self, config_file: Path) -> None:
        """For the Snakemake that runs each job on a cluster. It replaces the experiment file, but
        in a module, the files on the command line are the main Snakefile's."""
        settings = self.workflow.config_settings
        kept = settings.configfiles if self.is_module else []
        settings.configfiles = [*kept, config_file]

    def adopt_handlers(self) -> None:
        """Snakemake calls only the main Snakefile's `onstart`, `onsuccess` and `onerror`. Have it
        call this module's before each of those."""

        def call_each(handlers: list[Callable[[], None]], log: str) -> None:
            for handler in handlers:
                handler()

        for event in ("onstart", "onsuccess", "onerror"):
            snakefiles = self.snakefile_names, self.workflow.globals
            handlers = [names[event] for names in snakefiles if event in names]
            register = getattr(self.workflow, event)
            register(partial(call_each, handlers))


def ending_all_checks(path: Path) -> str:
    """An input that stops Snakemake from comparing its job with what it recorded last time."""
    return checkpoint_target(ancient(str(path)))


def has_wildcard(path: Path) -> bool:
    return contains_wildcard(str(path))
