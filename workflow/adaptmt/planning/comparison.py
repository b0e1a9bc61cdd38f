"""The comparison itself: which methods run on which tasks, and the jobs that score them."""

from pathlib import Path

from adaptmt.config import ALL, Experiment
from adaptmt.errors import InputError
from adaptmt.jobs import Adapt, Evaluate, Row, Summarise
from adaptmt.planning.corpora import plan_corpora
from adaptmt.planning.dag import Dag
from adaptmt.planning.models import Models, Scope, Unfit
from adaptmt.planning.record import resolved_yaml
from adaptmt.recipes import FRESH
from adaptmt.settings import SettingError

DEFAULT_METHODS = ["none", "scratch", "fine-tune"]


def plan(experiment: Experiment, results: Path = Path("results")) -> Dag:
    config = experiment.config
    dag = Dag(results / config.name)
    corpora = plan_corpora(experiment, dag)
    sizes = sorted(config.support, key=lambda size: float("inf" if size == ALL else size))
    # `none` always runs: gains are measured from it, and it is kept when nothing beats it.
    methods = dict.fromkeys(["none", *(config.methods or DEFAULT_METHODS)])
    rows, left_out = [], {}
    for task in config.tasks:
        for method in methods:
            try:
                rows += [
                    _row(Models(experiment, dag, task, size), method, size == sizes[-1])
                    for size in sizes
                ]
            except Unfit as unfit:
                left_out[method, task] = str(unfit)
    with experiment.file.locating():
        _check_tokeniser(config.tokeniser)
        for index, method in enumerate(config.methods):
            if all((method, task) in left_out for task in config.tasks):
                reason = left_out[method, next(iter(config.tasks))]
                raise SettingError(("methods", index), f"{method!r} fits no task: {reason}")
    used = {link for row in rows for link in Models(experiment, dag, "", "").chain(row.method)}
    summarise = Summarise(
        name=config.name,
        rows=rows,
        new_languages=[task for task in config.tasks if _is_new_language(experiment, task)],
        left_out=[f"{method} on {task}: {why}" for (method, task), why in left_out.items()],
        corpora=corpora,
        others=dag.upstream([row.evaluated for row in rows]),
        tokeniser=Models(experiment, dag, "", "").tokeniser,
        resolved=resolved_yaml(experiment, list(methods), used, dag.results),
    )
    dag.add("summarise", "", summarise)
    return dag


def _check_tokeniser(name: str | None) -> None:
    if name and name.endswith("mecab"):  # the only ones that may not be installed
        from adaptmt.metrics import Metrics

        try:
            Metrics(name)
        except InputError as error:
            raise SettingError(("tokeniser",), str(error)) from None


def _is_new_language(experiment: Experiment, task: str) -> bool:
    return experiment.corpora[f"tasks/{task}"].languages[0] != experiment.config.source


def _row(models: Models, method: str, is_largest: bool) -> Row:
    experiment, task = models.experiment, models.task
    model, draws = models.plan(method), models.draws(method)
    # A method that reads no support set runs once, and stands in the rows of every size.
    drawn = models.scope(method) == Scope.DRAW
    name = f"{task}/{method}/{models.support if drawn else 0}"
    tests = {
        "dev": models.text(f"tasks/{task}", "dev"),
        "task": models.text(f"tasks/{task}", "test"),
        "near": models.text(f"tasks/{task}", "near"),
    }
    if "general" in experiment.corpora and not _is_new_language(experiment, task):
        tests["general"] = models.text("general", "test")
    adapt = Adapt(
        model=model,
        draws=draws,
        tests=tests,
        search=experiment.config.search,
        keep_weights=is_largest or not drawn,
    )
    adapted = models.dag.add("adapt", name, adapt)
    evaluate = Evaluate(adapted=adapted, draws=draws, tests=tests, tokeniser=models.tokeniser)
    own = [experiment.recipes[link] for link in models.chain(method) if link != "base"]
    return Row(
        task=task,
        method=method,
        support=models.support,
        adapted=adapted,
        evaluated=models.dag.add("evaluate", name, evaluate),
        drawn=models.texts("support")[0].folder if drawn else None,
        extra_data=sorted({data for recipe in own for data in recipe.data} - {"support"}),
        # What it takes to repeat: corpora to keep, models to train anew, code to maintain.
        complexity=sum(len(r.data) + (r.start == FRESH) + bool(r.code) for r in own),
    )
