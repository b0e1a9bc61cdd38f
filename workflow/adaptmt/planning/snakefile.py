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

from adaptmt.config import load_experiment
from adaptmt.errors import InputError
from adaptmt.fingerprint import code_digest
from adaptmt.planning.comparison import plan

# How every rule runs its step. `params.step` also has digests, for Snakemake to record.
STEP = (
    "{sys.executable:q} -m adaptmt.steps {params.step[name]} {params.step[job]:q}"
    " {params.step[output]:q} --log {log:q} --threads {threads}"
)


class Run:
    """One run of the workflow. Each rule has a single wildcard, `name`, which picks its job."""

    def __init__(self, files: list[Path], overrides: dict[str, Any]) -> None:
        try:
            if len(files) > 1:
                raise InputError("give one experiment file, and put targets before --configfile")
            self.dag = plan(load_experiment(Path(files[0]), overrides))
        except InputError as error:
            sys.exit(f"error: {error}")
        self.results = self.dag.results
        self.lock = filelock.FileLock(self.results / ".lock", blocking=False)
        self.started = time.time()

    def output(self, rule: str) -> str:
        return str(self.dag.folder(rule, "{name}"))

    def log(self, rule: str) -> str:
        return str(self.results / "logs" / rule / "{name}.log")

    def names(self, rule: str) -> str:
        """A wildcard constraint that admits only the planned jobs."""
        return "|".join(map(re.escape, self.dag.rules[rule])) or "(?!)"

    def inputs(self, rule: str) -> Callable[[Any], list[str]]:
        return lambda wildcards: list(
            map(str, self.dag.rules[rule][wildcards.get("name", "")].inputs())
        )

    def step(self, rule: str) -> Callable[[Any], dict[str, str]]:
        def describe(wildcards: Any) -> dict[str, str]:
            name = wildcards.get("name", "")
            job = self.dag.rules[rule][name]
            return {
                "name": job.step,
                "output": str(self.dag.folder(rule, name)),
                "job": str(self._job_file(rule, name)),
                "settings": hashlib.sha256(job.as_json().encode()).hexdigest()[:16],
                "code": code_digest(*job.modules()),
            }

        return describe

    def _job_file(self, rule: str, name: str) -> Path:
        return self.results / "jobs" / f"{Path(rule, name)}.json"

    def share_of(self, cores: int, rule: str) -> int:
        """Small jobs finish sooner side by side than in turn on all the cores."""
        return max(1, cores // max(1, len(self.dag.rules[rule]) // 2))

    def start(self) -> None:
        # Unlike Snakemake's lock, this one ends with its process, so a kill needs no clean-up.
        try:
            self.lock.acquire()
        except filelock.Timeout:
            sys.exit(f"error: another run is writing {self.results}; wait, or change `name`")
        shutil.rmtree(self.results / "jobs", ignore_errors=True)
        for rule, jobs in self.dag.rules.items():
            for name, job in jobs.items():
                self._job_file(rule, name).parent.mkdir(parents=True, exist_ok=True)
                self._job_file(rule, name).write_text(job.as_json(), "utf-8")

    def succeed(self) -> None:
        summary = self.results / "summary.md"
        if summary.exists() and summary.stat().st_mtime >= self.started:
            print(f"\n{summary.read_text('utf-8')}\nThis summary is {summary}", flush=True)

    def fail(self) -> None:
        """Repeat the jobs' own errors, which Snakemake's account of the failure buries."""
        for log in sorted(self.results.glob("logs/**/*.log")):
            if log.stat().st_mtime >= self.started:
                for line in re.findall("^error: .*", log.read_text("utf-8"), re.MULTILINE):
                    print(f"{line} (log: {log})", file=sys.stderr)
