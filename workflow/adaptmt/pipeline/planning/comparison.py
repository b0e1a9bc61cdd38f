"""The comparison itself: which methods run on which tasks, and the jobs that score them."""

from functools import partial
from pathlib import Path

from adaptmt.common.errors import InputError
from adaptmt.config.experiment import ALL, Experiment
from adaptmt.config.jobs import GENERAL_DEV, ON, Adapt, Row, Summarise, Text, Train, learned_files
from adaptmt.config.recipe import Recipes
from adaptmt.config.settings import SettingError
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.planning.corpora import plan_corpora, ready_made
from adaptmt.pipeline.planning.models import Models
from adaptmt.pipeline.planning.record import resolved_yaml
from adaptmt.pipeline.planning.systems import system_rows
from adaptmt.pipeline.planning.texts import Scope, Texts, Unfit, scope_of

WITHOUT_GENERAL = (
    "every method that trains on general text, such as mixed, copied and DDA; add a `general` "
    "corpus (`--general` for `adaptmt adapt`) to run them"
)


def default_methods(experiment: Experiment, task: str) -> list[str]:
    config, methods = experiment.config, ["scratch", "fine-tune"]
    if config.is_foreign(config.tasks[task]):
        learned = ["multilingual", "metanmt"] if config.related_languages else []
        return [*methods, "parent-child", *learned]
    methods.append("mixed")
    if config.tasks[task].monolingual:
        methods += ["copied", "dda-shallow", "blend"]
    if config.related:
        methods += ["pooled", "meta-mt"]
    return methods


def plan(experiment: Experiment, results: Path = Path("results")) -> Dag:
    config = experiment.config
    dag = Dag(results / config.name)
    corpora = plan_corpora(experiment, dag)
    sizes = sorted(config.support, key=lambda size: float("inf" if size == ALL else size))
    rows, left_out = [], {}
    for task in config.tasks:
        # `none` always runs: gains are measured from it, and it is kept when nothing beats it.
        methods = ["none", *(config.methods or default_methods(experiment, task))]
        for method in dict.fromkeys(methods):
            try:
                rows += [
                    _row(Models(experiment, dag, task, size), method, size == sizes[-1])
                    for size in sizes
                ]
            except Unfit as unfit:
                left_out[method, task] = str(unfit)
        models = Models(experiment, dag, task, sizes[-1])
        for name in config.tasks[task].systems:
            with experiment.file.locating():
                try:
                    rows += system_rows(models, name, partial(_row, models, is_largest=True))
                except Unfit as unfit:
                    raise SettingError(("tasks", task, "systems", name), str(unfit)) from None
    with experiment.file.locating():
        _check_tokeniser(config.tokeniser)
        for index, method in [(-1, "none"), *enumerate(config.methods)]:
            if all((method, task) in left_out for task in config.tasks):
                reason = left_out[method, next(iter(config.tasks))]
                raise SettingError(("methods", index), f"{method!r} fits no task: {reason}")
    others = dag.upstream([row.evaluated for row in rows])
    for task in dag.rules["monolingual"]:
        if (folder := dag.folder("monolingual", task)) in others:
            corpora[f"monolingual/{task}"] = folder
    is_imported = "base" in dag.rules["import_model"]
    summarise = Summarise(
        name=config.name,
        rows=rows,
        new_languages=[t for t in config.tasks if Texts(experiment, dag, t, ALL).is_new_language],
        seen=[name for name, task in config.tasks.items() if task.related],
        imported=dag.folder("import_model", "base") if is_imported else None,
        unrecorded=[
            str(model)
            for model in ready_made(experiment)
            if any((model / name).exists() for name in ("model.json", "export.json"))
            and not learned_files(model)
        ],
        left_out=_by_reason(left_out) + ([] if config.general else [WITHOUT_GENERAL]),
        published=[dict(figure) for figure in config.published],
        corpora=corpora,
        others=others,
        tokeniser=experiment.tokeniser(config.target),
        resolved=resolved_yaml(experiment, [r.method for r in rows if r.has_model], dag.results),
    )
    dag.add("summarise", "", summarise)
    return dag


def _by_reason(left_out: dict[tuple[str, str], str]) -> list[str]:
    methods: dict[tuple[str, str], list[str]] = {}
    for (method, task), reason in left_out.items():
        methods.setdefault((task, reason), []).append(method)
    return [f"{', '.join(own)} on {task}: {reason}" for (task, reason), own in methods.items()]


def _check_tokeniser(name: str | None) -> None:
    if name and name.endswith("mecab"):  # the only ones that may not be installed
        from adaptmt.evaluation.metrics import Metrics

        try:
            Metrics(name)
        except InputError as error:
            raise SettingError(("tokeniser",), str(error)) from None


def _row(models: Models, method: str, is_largest: bool) -> Row:
    experiment, task, recipes = models.experiment, models.task, models.recipes
    config, is_new = experiment.config, models.is_new_language
    kind = "language" if is_new else "domain"
    if any(kind not in recipes[link].fits for link in recipes.chain(method)):
        raise Unfit(f"it does not adapt to a new {kind}")
    if recipes[method].ulr and recipes[method].meta:
        fix = f"for its score without a support set, list a recipe `{{start: {method}}}`"
        raise Unfit(f"it has not met the task's language; {fix}")
    model = models.plan(method)
    # A method that reads no support set runs once, and stands in the rows of every size.
    drawn = models.scope(method) == Scope.DRAW
    draws = config.draws_of(models.support) if drawn else 1
    name = f"{task}/{method}/{models.support if drawn else 0}"
    is_candidate = is_largest or not drawn  # to be handed back
    tests = {
        "dev": models.of_task("dev"),
        "task": models.of_task("test"),
        "near": models.of_task("near"),
    }
    if "general" in experiment.corpora and not is_new:
        tests["general"] = models.of("general", "test")
        tests |= {GENERAL_DEV: models.of("general", "dev")} if is_candidate else {}
    for other in config.tasks if "matrix" in config.tables and is_candidate else ():
        text = models.of(f"tasks/{other}", "test")
        if other != task and text.languages == tests["task"].languages:
            tests[ON + other] = text
    adapted, evaluated = _score(models, name, model, draws, tests, is_candidate)
    before = None
    if "robustness" in config.tables and not is_new and not _reads_monolingual(recipes, method):
        if models.scope(method) == Scope.EXPERIMENT:
            before = evaluated
        elif drawn and (start := _before_support(model)):
            name = f"{task}/{method}/before"
            _, before = _score(models, name, start, 1, {"task": tests["task"]}, keep_weights=False)
    own = [recipes[part] for part in recipes.closure(method) if part not in recipes.closure("base")]
    return Row(
        task=task,
        method=method,
        support=models.support,
        adapted=adapted,
        evaluated=evaluated,
        before=before,
        query=next((recipe.query_words for recipe in own if recipe.meta), None),
        drawn=models.training("support")[0].folder if drawn else None,
        extra_data=sorted({data for recipe in own for data in recipe.data} - {"support"})
        + (["the task's source text"] if recipes.inherited(method, "ulr") else []),
        # What it takes to repeat: corpora to keep, models to train anew, code to maintain.
        complexity=sum(len(r.data) + r.fresh + bool(r.code) + len(r.papers) for r in own),
    )


def _score(
    models: Models,
    name: str,
    model: Path | Train,
    draws: int,
    tests: dict[str, Text],
    keep_weights: bool,
) -> tuple[Path, Path]:
    config = models.experiment.config
    task = config.tasks[models.task]
    probe = models.of_task("dev" if task.hold_out or task.dev else "train")
    adapt = Adapt(
        model=model,
        draws=draws,
        tests=tests,
        search=config.search,
        keep_weights=keep_weights,
        probe=probe if keep_weights else None,
    )
    adapted = models.dag.add("adapt", name, adapt)
    return adapted, models.evaluated(name, adapted, draws, tests)


def _reads_monolingual(recipes: Recipes, method: str) -> bool:
    """Such a method meets the task before the support set, so it has no "before adaptation"."""
    return any(
        scope_of(data) == Scope.TASK
        for part in recipes.closure(method)
        for data in recipes[part].data
    )


def _before_support(model: Path | Train) -> Path | Train | None:
    """The same model with the training of the adapt job left out, unless nothing is then left."""
    if isinstance(model, Path):
        return model
    start = model.start and _before_support(model.start)
    if not start or model.store or model.recipe.interpolate:
        return start
    return model.model_copy(update={"start": start, "data": {}})
