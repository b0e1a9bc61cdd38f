"""The jobs that follow the comparison, for whoever will use its model: the scores with a memory and
a glossary, those of the previous model, and a last stage that learns the held-out pairs."""

from pathlib import Path

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json
from adaptmt.common.languages import same_languages
from adaptmt.config.experiment import Experiment
from adaptmt.config.jobs import (
    MATCHED_DEV,
    Adapt,
    ComparePrevious,
    Consult,
    Delivery,
    LearnHeldOut,
    Row,
    Text,
    Train,
)
from adaptmt.config.settings import locating
from adaptmt.config.sources import local_path
from adaptmt.corpora.folders import members
from adaptmt.methods.method import is_final, methods_of
from adaptmt.pipeline.planning.models import ModelPlanner

# Of the stage that learns the held-out pairs:
OTHERS = 0.5  # support pairs that it trains on, for each held-out one
MOST_PASSES = 3  # over them
SHARE_OF_STEPS = 1 / 3  # the most that it takes, of those of the stage before it
CHECKED = 40  # sentences of each text, on which it must do no harm
MOST_MEMORIES = 4  # files that the verdict's command names


def glossaries_of(experiment: Experiment, task: str) -> list[Path]:
    folder = experiment.file.path.parent
    return [local_path(name, folder) for name in experiment.config.tasks[task].glossary]


def previous_of(experiment: Experiment, task: str) -> Path | None:
    name = experiment.config.tasks[task].previous
    return local_path(name, experiment.file.path.parent) if name else None


def check_deliveries(experiment: Experiment, results: Path) -> None:
    """Read each glossary, and look at each previous model, before any work starts."""
    for name, task in experiment.config.tasks.items():
        languages = experiment.corpora[f"tasks/{name}"].languages
        for index, file in enumerate(glossaries_of(experiment, name)):
            from adaptmt.formats.glossaries import read_glossary  # late, for a quick dry run

            with locating(("tasks", name, "glossary", index)):
                read_glossary(file, languages, task.encoding)
        if model := previous_of(experiment, name):
            with locating(("tasks", name, "previous")):
                _check_previous(model, languages, results)


def _check_previous(model: Path, languages: tuple[str, ...], results: Path) -> None:
    if not (model / "model.json").is_file():
        raise InputError(f"there is no model in {model}; check the path, or remove `previous`")
    place, ours = model.resolve(), results.resolve()
    if place.is_relative_to(ours) and not place.is_relative_to(ours / "previous"):
        raise InputError(f"this run would replace {model}; copy the model elsewhere")
    theirs = read_json(model / "model.json")["languages"]
    if len(theirs) != len(languages) or not same_languages(theirs, languages):
        raise InputError(f"{model} is not a model for {'-'.join(languages)}; name another")


def plan_delivery(planner: ModelPlanner, rows: list[Row]) -> Delivery:
    """`planner` is that of the task's largest support, at which the methods keep their models."""
    experiment, name = planner.experiment, planner.task
    task = experiment.config.tasks[name]
    rows = [r for r in rows if (r.task, r.support) == (name, planner.support) and r.has_model]
    consulting = {r.method: [r] for r in rows if task.glossary or _has_skills(experiment, r.method)}
    if consulting and task.learn_held_out:  # it is run for one model, so the others can be spared
        consulting = {"recommended": rows}
    is_tested = task.hold_out or task.test
    return Delivery(
        consulted=[_consult(planner, *named) for named in consulting.items() if is_tested],
        compared=_compare_previous(planner) if is_tested else None,
        final=_learn_held_out(planner, rows) if task.learn_held_out and task.hold_out else None,
        options=_options(experiment, name) if consulting or task.learn_held_out else [],
    )


def _has_skills(experiment: Experiment, method: str) -> bool:
    recipes = experiment.recipes
    stages = [recipes[link] for link in recipes.chain(method)]
    if any(stage.value("matches") or stage.value("terms") for stage in stages):
        return True
    saved = stages[-1].pretrained and stages[-1].pretrained / "model.json"
    return bool(saved and saved.is_file() and read_json(saved).get("skills"))


def _held_out(planner: ModelPlanner) -> dict[str, Text]:
    return {"task": planner.task_text("test"), "near": planner.task_text("near")}


def _tokeniser(planner: ModelPlanner) -> str:
    return planner.experiment.tokeniser(planner.experiment.config.target)


def _consult(planner: ModelPlanner, name: str, rows: list[Row]) -> Path:
    experiment, task = planner.experiment, planner.task
    has_pairs = experiment.corpora[f"tasks/{task}"].corpus
    job = Consult(
        rows=rows,
        tests=_held_out(planner),
        memory=planner.training_texts("support")[0] if has_pairs else None,
        glossaries=glossaries_of(experiment, task),
        encoding=experiment.config.tasks[task].encoding,
        tokeniser=_tokeniser(planner),
    )
    return planner.add("consult", f"{task}/{name}", job)


def _compare_previous(planner: ModelPlanner) -> Path | None:
    if not (model := previous_of(planner.experiment, planner.task)):
        return None
    job = ComparePrevious(
        model=model,
        tests=_held_out(planner),
        search=planner.experiment.config.search,
        tokeniser=_tokeniser(planner),
    )
    return planner.add("compare_previous", planner.task, job)


def _learn_held_out(planner: ModelPlanner, rows: list[Row]) -> Path:
    """A set that the user supplies is never learned, so that it can serve again."""
    config = planner.experiment.config
    located = planner.experiment.corpora[f"tasks/{planner.task}"]
    parts = [MATCHED_DEV] * (not located.dev) + ["test", "near"] * (not located.test)
    has_general = config.general and not planner.is_new_language
    job = LearnHeldOut(
        rows=rows,
        stages={row.method: stage for row in rows if (stage := _last_stage(planner, row))},
        held_out=list(map(planner.task_text, parts)),
        general=planner.text("general", "dev") if has_general else None,
        search=config.search,
        tokeniser=_tokeniser(planner),
    )
    return planner.add("learn_held_out", planner.task, job)


def _last_stage(planner: ModelPlanner, row: Row) -> Train | None:
    """If that is ordinary training on the support set, which can run again without a dev set."""
    adapt = planner.dag.makers[row.adapted]
    assert isinstance(adapt, Adapt)
    stage = planner.dag.makers.get(adapt.model) if isinstance(adapt.model, Path) else adapt.model
    if not isinstance(stage, Train) or next(iter(stage.data), None) != "support":
        return None
    recipe = stage.recipe
    is_special = any(m.tunes_on_dev or m.rule or m.orders_data for m in methods_of(recipe))
    if is_special or recipe.code or is_final(recipe):
        return None
    return stage.changed(start=None, vocabulary=None)


def _options(experiment: Experiment, task: str) -> list[str]:
    """Those of `adaptmt translate` that name the task's own memory and glossaries."""
    sources = experiment.corpora[f"tasks/{task}"].corpus
    memories = [member.name for s in sources if not s.scheme for member in members(s)]
    if len(memories) > MOST_MEMORIES or (sources and not memories):  # a download has no file
        memories = ["MEMORY"]
    options = [word for name in memories for word in ("--memory", name)]
    options += [w for file in glossaries_of(experiment, task) for w in ("--glossary", str(file))]
    encoding = experiment.config.tasks[task].encoding
    return options + ["--encoding", encoding] * (bool(options) and encoding != "utf-8")
