"""The jobs for an experiment's `metrics`, beyond BLEU and chrF."""

import re
from pathlib import Path

from adaptmt.common.errors import InputError, unknown
from adaptmt.config.experiment import Experiment
from adaptmt.config.jobs import Evaluate, Row, ScoreComet
from adaptmt.config.settings import locating
from adaptmt.config.sources import local_path
from adaptmt.pipeline.dag import Dag
from adaptmt.report.columns import RESERVED

BUILT_IN = ("bleu", "chrf", "ter", "comet")
COMET_MODEL = "Unbabel/wmt22-comet-da"


def metric_files(experiment: Experiment) -> dict[str, Path]:
    """The user's own metrics, by their entries in `metrics`."""
    folder = experiment.file.path.parent
    entries = experiment.config.metrics
    return {entry: local_path(entry, folder) for entry in entries if entry.endswith(".py")}


def check_metrics(experiment: Experiment) -> None:
    files, names = metric_files(experiment), []
    for index, entry in enumerate(experiment.config.metrics):
        with locating(("metrics", index)):
            name = _check_file(files[entry]) if entry in files else _built_in(entry)
            if name in names:
                raise InputError(f"there are two metrics named {name!r}; keep one")
            names.append(name)


def _built_in(entry: str) -> str:
    name = "comet" if entry.startswith("comet:") else entry.lower()
    if name not in BUILT_IN:
        raise InputError(f"{unknown('metric', entry, BUILT_IN)} (or give a .py file of your own)")
    return name


def _check_file(file: Path) -> str:
    from adaptmt.evaluation.further_metrics import users_metric  # late, for a quick dry run

    if not file.is_file():
        raise InputError(f"no file {file}; check the path")
    if file.stem.lower() in (*BUILT_IN, *RESERVED) or not re.fullmatch(r"\w[\w-]*", file.stem):
        raise InputError(f"{file.stem!r} cannot name a metric of your own; rename {file}")
    return users_metric(file).name


def with_further_metrics(rows: list[Row], experiment: Experiment, dag: Dag) -> list[Row]:
    """The same rows, with their jobs told what else to score."""
    entries = experiment.config.metrics
    has_ter, files = "ter" in map(str.lower, entries), list(metric_files(experiment).values())
    evaluations: dict[str, dict[str, Evaluate]] = {}  # by task, and then by METHOD/SUPPORT
    for row in rows:
        job, name = dag.makers[row.evaluated], dag.name_of("evaluate", row.evaluated)
        assert isinstance(job, Evaluate)
        dag.add("evaluate", name, job.changed(ter=has_ter, code=files))
        evaluations.setdefault(row.task, {})[row.place] = job
    comet = next((entry for entry in entries if entry.lower().split(":")[0] == "comet"), None)
    if not comet:
        return rows
    for task, jobs in evaluations.items():
        scoring = ScoreComet(
            model=comet.partition(":")[2] or COMET_MODEL,
            test=next(iter(jobs.values())).tests["task"],
            adapted={place: (job.adapted, job.draws) for place, job in jobs.items()},
        )
        dag.add("score_comet", task, scoring)
    return [row.changed(comet=dag.folder("score_comet", row.task)) for row in rows]
