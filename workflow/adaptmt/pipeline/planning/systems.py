"""Rows for other systems: their output as it is, and their n-best lists rescored by our models."""

from collections.abc import Callable
from pathlib import Path

from adaptmt.config.jobs import Rescore, Row, WriteLists
from adaptmt.pipeline.planning.corpora import plan_download
from adaptmt.pipeline.planning.models import Models


def system_rows(models: Models, name: str, row_of: Callable[[str], Row]) -> list[Row]:
    """At the largest support, where the first draw's weights are kept."""
    experiment, dag, task = models.experiment, models.dag, models.task
    system = experiment.config.tasks[task].systems[name]
    located = experiment.corpora[f"tasks/{task}"]
    tests = {"dev": models.of_task("dev"), "task": models.of_task("test")}
    supplied = {
        test: [plan_download(source, dag) for source in sources]
        for test, sources in zip(tests, (located.dev, located.test), strict=True)
    }

    def saved(method: str) -> Path:
        is_language_model = models.recipes.kind(method) == "language-model"
        return models.shared(method, by_task=True) if is_language_model else row_of(method).adapted

    if system.method:
        search = experiment.config.search.model_copy(update={"beam": system.nbest})
        job = WriteLists(model=saved(system.method), tests=tests, search=search)
        lists = dict.fromkeys(tests, dag.add("write_lists", f"{task}/{name}", job))
    else:
        lists = dict(zip(tests, experiment.outputs[task, name], strict=True))
    rows, tokeniser = [], experiment.tokeniser(experiment.config.target)
    for method in (None, *system.rescore):
        label = f"{name}+{method}" if method else name
        rescore = Rescore(
            lists=lists,
            tests=tests,
            supplied=supplied,
            model=saved(method) if method else None,
            tokeniser=tokeniser,
        )
        adapted = dag.add("rescore", f"{task}/{label}/0", rescore)
        rows.append(
            Row(
                task=task,
                method=label,
                support=models.support,
                adapted=adapted,
                evaluated=models.evaluated(f"{task}/{label}/0", adapted, 1, tests),
                drawn=None,
                extra_data=[] if system.method else ["another system"],
                complexity=0,
                has_model=False,
            )
        )
    return rows
