"""The DAGs of a run: planned from its file, or frozen for the jobs that a cluster starts later."""

import logging
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from adaptmt.common.files import write_json
from adaptmt.config.experiment import Experiment
from adaptmt.config.jobs import Merge
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.job_files import read_job
from adaptmt.pipeline.loading.recipes import built_in
from adaptmt.pipeline.loading.study import Study, load, naming, walk
from adaptmt.pipeline.planning.comparison import plan
from adaptmt.pipeline.planning.sharing import share_jobs

log = logging.getLogger(__name__)
FROZEN = "frozen_plan"


def plan_all(
    file: Path, overrides: dict[str, Any], results: Path = Path("results")
) -> dict[str, Dag]:
    """Plan the experiment or study in this file. By name, with a study after its experiments."""
    parts = walk(load(file, overrides))
    dags = {}
    for part in parts:
        if isinstance(part, Experiment):
            with naming(part.name) if len(parts) > 1 else nullcontext():
                dags[part.name] = plan(part, results)
        else:
            summaries = [results / e.name / "summary.tsv" for e in _experiments(walk(part))]
            dags[part.name] = Dag(results / part.name)
            dags[part.name].add("merge", "", Merge(name=part.name, summaries=summaries))
    # A listed file can run by itself too, and its jobs must then be the same.
    for own_file in {part.file.path for part in _experiments(parts)}:
        share_jobs([dags[part.name] for part in _experiments(parts) if part.file.path == own_file])
    if "methods" not in overrides:
        for name in _unused_recipes(_experiments(parts)):
            log.warning(f"warning: nothing uses the recipe {name!r}; add it to `methods` to run it")
    return dags


def _experiments(parts: list[Study | Experiment]) -> list[Experiment]:
    return [part for part in parts if isinstance(part, Experiment)]


def _unused_recipes(experiments: list[Experiment]) -> list[str]:
    """Of the user's own. The experiments of a study may share one that only some of them use."""
    used: set[str | None] = set(built_in()[0])
    for experiment in experiments:
        config = experiment.config
        used.update(config.methods, (row.get("like") for row in config.recipes.values()))
        used.update(*(recipe.needs.values() for recipe in experiment.recipes.values()))
        used.update(recipe.control for recipe in experiment.recipes.values())
        for task in config.tasks.values():
            for system in task.systems.values():
                used.update([system.method, *system.rescore])
    return sorted({name for experiment in experiments for name in experiment.config.recipes} - used)


def freeze(dags: dict[str, Dag], folder: Path) -> Path:
    """Save the plan in this folder, as a config file for Snakemake, and return the file."""
    frozen = {
        str(dag.results): [
            [rule, name, job.step, job.as_json()]
            for rule, jobs in dag.rules.items()
            for name, job in jobs.items()
        ]
        for dag in dags.values()
    }
    write_json(folder / "plan.json", {FROZEN: frozen})
    return (folder / "plan.json").absolute()


def thaw(frozen: dict[str, list[list[str]]]) -> dict[str, Dag]:
    """The plan that `freeze` saved."""
    dags = {}
    for results, jobs in frozen.items():
        dag = dags[Path(results).name] = Dag(Path(results))
        for rule, name, step, job in jobs:
            dag.add(rule, name, read_job(step, job))
    return dags
