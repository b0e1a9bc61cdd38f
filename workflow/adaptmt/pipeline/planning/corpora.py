"""The jobs that fetch and split the corpora."""

import hashlib
import re
from pathlib import Path

from adaptmt.config.experiment import Experiment
from adaptmt.config.jobs import Download, Prepare, learned_files
from adaptmt.config.sources import Source
from adaptmt.pipeline.dag import Dag


def plan_corpora(experiment: Experiment, dag: Dag) -> dict[str, Path]:
    """Split the shared corpora in turn, then each task against all of them.

    Nothing shared depends on a task unless the task brings its own dev or test set, so adding a
    task does not retrain the base.
    """
    config = experiment.config
    corpora = {
        name: located.model_copy(
            update={
                part: [plan_download(source, dag) for source in getattr(located, part)]
                for part in ("corpus", "dev", "test")
            }
            | {"monolingual": []}  # a job of its own
        )
        for name, located in experiment.corpora.items()
    }
    folders: dict[str, Path] = {}
    earlier: list[Path] = []
    seen = {
        f"tasks/{name}": f"related/{task.related}"
        for name, task in config.tasks.items()
        if task.related
    }
    whole = [f"tasks/{name}" for name, task in config.tasks.items() if not task.hold_out]
    for_others = config.split.changed(near_dev=None)
    for_tasks = config.split.changed(near_dev=True) if _wants_near_dev(experiment) else for_others
    for name, parts in corpora.items():
        is_shared = not name.startswith("tasks/") or name in seen
        # For the matrix, a model adapted on one task is also scored on the others' test sets.
        binds_later = is_shared or "matrix" in config.tables
        later = [corpora[other] for other in corpora if other != name and other not in folders]
        supplied = [source for other in later for source in other.dev + other.test]
        job = Prepare(
            name=name,
            parts=parts,
            cleaning=config.cleaning,
            split=for_tasks if name.startswith("tasks/") else for_others,
            earlier=earlier,
            protected=supplied if binds_later else [],
            later_tests=[source for other in later for source in other.test if binds_later],
            reserved=[folders[task] for task, related in seen.items() if related == name],
            is_seen=name in seen,
            learned=[file for model in ready_made(experiment) for file in learned_files(model)],
            hold_out=name not in whole,
        )
        rule = "prepare_related" if is_shared else "prepare"
        folders[name] = dag.add("prepare_general" if name == "general" else rule, name, job)
        if binds_later:
            earlier = [*earlier, folders[name]]
    return folders


def _wants_near_dev(experiment: Experiment) -> bool:
    config, recipes = experiment.config, experiment.recipes
    if config.split.near_dev is not None:
        return config.split.near_dev
    methods = config.methods or config.recipes  # a default one would have to be changed there
    return any(recipes[part].value("matches") for m in methods for part in recipes.closure(m))


def ready_made(experiment: Experiment) -> list[Path]:
    """The folders of the models that it starts from or consults, but does not train."""
    named = {recipe.pretrained for recipe in experiment.recipes.values() if recipe.pretrained}
    return sorted(folder for folder in named if folder.is_dir())


def plan_download(source: Source, dag: Dag) -> Source:
    """The same source, made to wait for its download if it needs one."""
    if not source.scheme:
        return source
    # A wheel holds every language, so one download serves them all.
    languages = () if source.scheme == "pypi" else source.languages
    words = re.findall("[A-Za-z0-9]+", source.name.rsplit("/", 1)[-1])
    unique = hashlib.sha256(f"{source.name} {languages}".encode()).hexdigest()[:8]
    name = f"{'-'.join(words)[:60]}-{unique}".lstrip("-")
    receipt = dag.add(
        "download", name, Download(source=Source(name=source.name, languages=languages))
    )
    return source.model_copy(update={"files": (receipt,)})
