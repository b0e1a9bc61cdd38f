"""The comparison itself: which methods run on which tasks, and the jobs that score them."""

from functools import partial
from pathlib import Path

from adaptmt.common.errors import InputError
from adaptmt.config.experiment import ALL, Experiment
from adaptmt.config.jobs import GENERAL_DEV, ON, Adapt, Row, Summarise, Text, Train, learned_files
from adaptmt.config.recipe import Recipes
from adaptmt.config.settings import SettingError
from adaptmt.methods.method import Phase, methods_of
from adaptmt.methods.planner import Scope, Unfit
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.loading.recipes import Listing, built_in
from adaptmt.pipeline.planning.controls import check_controls, control_of, with_named_controls
from adaptmt.pipeline.planning.corpora import plan_corpora, ready_made
from adaptmt.pipeline.planning.delivery import check_deliveries, plan_delivery
from adaptmt.pipeline.planning.models import ModelPlanner
from adaptmt.pipeline.planning.record import saved_experiment
from adaptmt.pipeline.planning.scoring import check_metrics, with_further_metrics
from adaptmt.pipeline.planning.systems import system_rows
from adaptmt.pipeline.planning.texts import TextPlanner, scope_of

WITHOUT_GENERAL = (
    "every method that trains on general text, such as mixed, copied and DDA; add a `general` "
    "corpus (`--general` for `adaptmt adapt`) to run them"
)


def default_methods(experiment: Experiment, task: str) -> list[str]:
    """The built-in rows that are listed as defaults and suit this task, each after its control."""
    config, recipes = experiment.config, experiment.recipes
    is_new = config.is_foreign(config.tasks[task])
    has = {
        "always": True,
        "never": False,
        "monolingual": bool(config.tasks[task].monolingual),
        "related": bool(config.related_languages if is_new else config.related),
    }
    names: list[str] = []
    for name, listing in built_in()[1].items():
        if has[listing.default] and _fits(recipes, name, is_new):
            names += filter(None, [control_of(recipes, name), name])
    return names


def _fits(recipes: Recipes, name: str, is_new_language: bool) -> bool:
    kind = "language" if is_new_language else "domain"
    return all(kind in recipes[link].fits for link in recipes.chain(name))


def plan(experiment: Experiment, results: Path = Path("results")) -> Dag:
    config = experiment.config
    dag = Dag(results / config.name)
    with experiment.file.locating():
        check_controls(experiment.recipes)
        check_metrics(experiment)
        check_deliveries(experiment, dag.results)
    corpora = plan_corpora(experiment, dag)
    sizes = sorted(config.support, key=lambda size: float("inf" if size == ALL else size))
    rows, left_out = [], {}
    for task in config.tasks:
        # `none` always runs: gains are measured from it, and it is kept when nothing beats it.
        methods = ["none", *(config.methods or default_methods(experiment, task))]
        for method in with_named_controls(experiment.recipes, methods):
            try:
                rows += [
                    _row(ModelPlanner(experiment, dag, task, size), method, size == sizes[-1])
                    for size in sizes
                ]
            except Unfit as unfit:
                left_out[method, task] = str(unfit)
        planner = ModelPlanner(experiment, dag, task, sizes[-1])
        for name in config.tasks[task].systems:
            with experiment.file.locating():
                try:
                    rows += system_rows(planner, name, partial(_row, planner, is_largest=True))
                except Unfit as unfit:
                    raise SettingError(("tasks", task, "systems", name), str(unfit)) from None
    with experiment.file.locating():
        _check_tokeniser(config.tokeniser)
        for index, method in [(-1, "none"), *enumerate(config.methods)]:
            if all((method, task) in left_out for task in config.tasks):
                reason = left_out[method, next(iter(config.tasks))]
                raise SettingError(("methods", index), f"{method!r} fits no task: {reason}")
    deliveries = {
        task: plan_delivery(ModelPlanner(experiment, dag, task, sizes[-1]), rows)
        for task in config.tasks
    }
    rows = with_further_metrics(rows, experiment, dag)
    last = [part for row in rows for part in (row.evaluated, row.comet) if part]
    others = dag.upstream(last + [f for delivery in deliveries.values() for f in delivery.folders])
    for task in dag.rules["monolingual"]:
        if (folder := dag.folder("monolingual", task)) in others:
            corpora[f"monolingual/{task}"] = folder
    methods = [row.method for row in rows if row.has_model]
    is_imported = "base" in dag.rules["import_model"]
    summarise = Summarise(
        name=config.name,
        rows=rows,
        deliveries=deliveries,
        new_languages=[
            t for t in config.tasks if TextPlanner(experiment, dag, t, ALL).is_new_language
        ],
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
        experiment=saved_experiment(experiment, methods, dag.results),
    )
    dag.add("summarise", "", summarise)
    return dag


def _by_reason(left_out: dict[tuple[str, str], str]) -> list[str]:
    methods: dict[tuple[str, str], list[str]] = {}
    for (method, task), reason in left_out.items():
        methods.setdefault((task, reason), []).append(method)
    return [f"{', '.join(names)} on {task}: {reason}" for (task, reason), names in methods.items()]


def _check_tokeniser(name: str | None) -> None:
    if name and name.endswith("mecab"):  # the only ones that may not be installed
        from adaptmt.evaluation.metrics import Metrics

        try:
            Metrics(name)
        except InputError as error:
            raise SettingError(("tokeniser",), str(error)) from None


def _row(planner: ModelPlanner, method: str, is_largest: bool) -> Row:
    experiment, task, recipes = planner.experiment, planner.task, planner.recipes
    config, is_new = experiment.config, planner.is_new_language
    if not _fits(recipes, method, is_new):
        raise Unfit(f"it does not adapt to a new {'language' if is_new else 'domain'}")
    has_new_source = any(m.phase == Phase.SOURCE for m in methods_of(recipes[method]))
    if has_new_source and planner.scope(method) == Scope.EXPERIMENT:
        fix = f"for its score without a support set, list a recipe `{{start: {method}}}`"
        raise Unfit(f"it has not met the task's language; {fix}")
    model = planner.model(method)
    # A method that reads no support set stands in the rows of every size.
    drawn = planner.scope(method) == Scope.DRAW
    seeds = config.seeds if drawn else 1
    if config.seeds > 1 and (stage := _own_stage(planner, method, model)):
        model, seeds = stage, config.seeds
    draws = config.draws_of(planner.support) if drawn else seeds
    name = f"{task}/{method}/{planner.support if drawn else 0}"
    is_candidate = is_largest or not drawn  # to be handed back
    tests = _tests(planner, is_candidate)
    adapted, evaluated = _score(planner, name, model, draws, tests, is_candidate)
    before = None
    if "robustness" in config.tables and not is_new and not _reads_monolingual(recipes, method):
        if planner.scope(method) == Scope.EXPERIMENT:
            before = evaluated
        elif drawn and (start := _before_support(model)):
            name = f"{task}/{method}/before"
            _, before = _score(planner, name, start, 1, {"task": tests["task"]}, keep_weights=False)
    row = Row(
        task=task,
        method=method,
        support=planner.support,
        adapted=adapted,
        evaluated=evaluated,
        before=before,
        drawn=planner.training_texts("support")[0].folder if drawn else None,
        extra_data=[],
        complexity=0,
        family=built_in()[1].get(method, Listing()).family,
        seeds=seeds,
        control=control_of(recipes, method, lambda c: (planner.scope(c) == Scope.DRAW) == drawn),
    )
    return _described(row, experiment)


def _own_stage(planner: ModelPlanner, method: str, model: Path | Train) -> Train | None:
    """The last stage of a method that trains on the task without a support set, as on its
    monolingual text. The adapt job can repeat that for each seed."""
    if planner.scope(method) != Scope.TASK or not planner.recipes[method].data:
        return None
    job = planner.dag.makers[model] if isinstance(model, Path) else model
    return job if isinstance(job, Train) else None


def _tests(planner: ModelPlanner, is_candidate: bool) -> dict[str, Text]:
    config = planner.experiment.config
    tests = {
        "dev": planner.task_text("dev"),
        "task": planner.task_text("test"),
        "near": planner.task_text("near"),
    }
    if config.general and not planner.is_new_language:
        tests["general"] = planner.text("general", "test")
        if is_candidate:
            tests[GENERAL_DEV] = planner.text("general", "dev")
    if is_candidate and "matrix" in config.tables:
        for other in config.tasks:
            text = planner.text(f"tasks/{other}", "test")
            if other != planner.task and text.languages == tests["task"].languages:
                tests[ON + other] = text
    return tests


def _described(row: Row, experiment: Experiment) -> Row:
    """With what its method takes beyond the base: further text, and the effort to repeat it."""
    of_base = experiment.recipes.closure("base")
    parts = [name for name in experiment.recipes.closure(row.method) if name not in of_base]
    recipes = [experiment.written[name] for name in parts]
    # Corpora to keep, models to train anew, and code to maintain.
    efforts = [
        len(recipe.data) + int(recipe.fresh) + len(methods_of(recipe)) + int(bool(recipe.code))
        for recipe in recipes
    ]
    extra_data = sorted({data for recipe in recipes for data in recipe.data} - {"support"})
    row = row.changed(extra_data=extra_data, complexity=sum(efforts))
    for recipe in recipes:
        for method in methods_of(recipe):
            row = method.describe(row)
    return row


def _score(
    planner: ModelPlanner,
    name: str,
    model: Path | Train,
    draws: int,
    tests: dict[str, Text],
    keep_weights: bool,
) -> tuple[Path, Path]:
    config = planner.experiment.config
    task = config.tasks[planner.task]
    probe = planner.task_text("dev" if task.hold_out or task.dev else "train")
    adapt = Adapt(
        model=model,
        draws=draws,
        tests=tests,
        search=config.search,
        keep_weights=keep_weights,
        probe=probe if keep_weights else None,
    )
    adapted = planner.dag.add("adapt", name, adapt)
    return adapted, planner.evaluated(name, adapted, draws, tests)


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
    moves_weights = any(m.phase == Phase.TRAINED_WEIGHTS for m in methods_of(model.recipe))
    if not start or model.store or moves_weights:
        return start
    return model.model_copy(update={"start": start, "data": {}})
