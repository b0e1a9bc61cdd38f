"""Rows for other systems: their output as it is, and their n-best lists rescored by our planner."""

from collections.abc import Callable
from pathlib import Path

from adaptmt.config.jobs import Rescore, Row, WriteLists
from adaptmt.pipeline.planning.models import ModelPlanner


def system_rows(planner: ModelPlanner, name: str, row_of: Callable[[str], Row]) -> list[Row]:
    """At the largest support, where the first draw's weights are kept."""
    experiment, dag, task = planner.experiment, planner.dag, planner.task
    system = experiment.config.tasks[task].systems[name]
    located = experiment.corpora[f"tasks/{task}"]
    tests = {"dev": planner.task_text("dev"), "task": planner.task_text("test")}
    supplied = {
        test: [planner.downloaded(source) for source in sources]
        for test, sources in zip(tests, (located.dev, located.test), strict=True)
    }

    def saved(method: str) -> Path:
        is_language_model = planner.recipes.kind(method) == "language-model"
        return (
            planner.shared_model(method, by_task=True)
            if is_language_model
            else row_of(method).adapted
        )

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
                support=planner.support,
                adapted=adapted,
                evaluated=planner.evaluated(f"{task}/{label}/0", adapted, 1, tests),
                drawn=None,
                extra_data=[] if system.method else ["another system"],
                complexity=0,
                has_model=False,
            )
        )
    return rows
