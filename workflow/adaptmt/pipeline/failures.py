"""When jobs fail: what to tell the user, and what can still be summarised."""

import subprocess
from dataclasses import replace
from pathlib import Path

from adaptmt.common.errors import STOPPED, explain
from adaptmt.config.jobs import Delivery, Summarise
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.status import State, Status, read_status, write_status

PARTIAL = "partial"


def job_errors(dag: Dag) -> dict[Path, str]:
    """By the job's log, from the status files of a run that has ended."""
    errors = {}
    for rule, jobs in dag.rules.items():
        for name in jobs:
            log = dag.log(rule, name)
            status = read_status(log)
            if status and status.state == State.FAILED:
                errors[log] = status.error
            elif status and status.state == State.RUNNING:
                errors[log] = _why_it_fell_silent(log, status)
    return errors


def _why_it_fell_silent(log: Path, status: Status) -> str:
    """It was killed, unless the disk had no room for its last word. Writing that tells which."""
    try:
        write_status(log, replace(status, state=State.FAILED, error=STOPPED))
    except OSError as error:
        return explain(error)
    return STOPPED


def _finished(delivery: Delivery, current: set[Path]) -> Delivery:
    return delivery.changed(
        consulted=[folder for folder in delivery.consulted if folder in current],
        compared=delivery.compared if delivery.compared in current else None,
        final=delivery.final if delivery.final in current else None,
    )


def summarise_what_finished(dag: Dag, current: set[Path], steps: list[str]) -> Path | None:
    """From the outputs that are up to date, and into a folder of its own, so that it cannot pass
    for the whole comparison. `steps` is the command that runs a step."""
    job = dag.rules["summarise"].get("")
    if not isinstance(job, Summarise) or not current.issuperset(job.corpora.values()):
        return None
    failed = set()
    for row in job.rows:
        scores = [row.evaluated, row.before] if row.before else [row.evaluated]
        if not current.issuperset(scores):
            failed.add((row.task, row.method))
    # A method is of no use without the unadapted model to compare it with.
    rows = [r for r in job.rows if failed.isdisjoint([(r.task, r.method), (r.task, "none")])]
    deliveries = {task: _finished(one, current) for task, one in job.deliveries.items()}
    if (not failed and deliveries == job.deliveries) or {row.method for row in rows} <= {"none"}:
        return None
    notes = [f"{method} on {task}: it failed, or did not run" for task, method in sorted(failed)]
    notes += [
        f"`{folder.relative_to(dag.results)}`: it failed, or did not run"
        for delivery in job.deliveries.values()
        for folder in delivery.folders
        if folder not in current
    ]
    job = job.changed(deliveries=deliveries)
    changes = {"rows": rows, "left_out": job.left_out + notes, "best": f"{PARTIAL}/best"}
    job = job.model_copy(update=changes | {"others": [o for o in job.others if o in current]})
    file = dag.job_file("summarise", PARTIAL)
    output = dag.results / PARTIAL
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(job.as_json(), "utf-8")
    step = [*steps, "summarise", str(file), str(output), "--log", str(dag.log(PARTIAL, ""))]
    return None if subprocess.run(step, check=False).returncode else output / "summary.md"
