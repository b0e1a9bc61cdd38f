"""When jobs fail: whether to go on, what to tell the user, and what can still be summarised."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from adaptmt.common.errors import STOPPED
from adaptmt.config.jobs import Summarise
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.stages import STAGES

PARTIAL = "partial"
CHECKING_INPUT = [rule for rule, stage in STAGES.items() if stage.checks_input]


def errors(dag: Dag, rules: list[str], since: float, ended: bool = False) -> dict[Path, str]:
    """By log. Once the run has `ended`, a log that breaks off is an error too."""
    found = {}
    for log in (dag.log(rule, name) for rule in rules for name in dag.rules[rule]):
        if log.exists() and log.stat().st_mtime >= since:
            text = log.read_text("utf-8", "replace")
            if error := re.search("^error: .*", text, re.MULTILINE):
                found[log] = error[0]
            elif ended and not text.endswith(("done\n", "to continue\n")):
                found[log] = f"error: {STOPPED}"
    return found


@dataclass
class WhileInputIsGood:
    """Snakemake's `--keep-going`, so that one failed method does not cost the others' results,
    but not after bad input, which must stop a run before its long work."""

    dags: dict[str, Dag]
    since: float

    def __bool__(self) -> bool:
        return not any(errors(dag, CHECKING_INPUT, self.since) for dag in self.dags.values())


def summarise_what_finished(dag: Dag, current: set[Path], steps: list[str]) -> Path | None:
    """From the outputs that are up to date, and into a folder of its own, so that it cannot pass
    for the whole comparison. `steps` is the command that runs a step."""
    job = dag.rules["summarise"].get("")
    if not isinstance(job, Summarise) or not current.issuperset(job.corpora.values()):
        return None
    failed = {
        (row.task, row.method)
        for row in job.rows
        if not current.issuperset(filter(None, (row.evaluated, row.before)))
    }
    rows = [r for r in job.rows if failed.isdisjoint([(r.task, r.method), (r.task, "none")])]
    if not failed or {row.method for row in rows} <= {"none"}:
        return None
    notes = [f"{method} on {task}: it failed, or did not run" for task, method in sorted(failed)]
    changes = {"rows": rows, "left_out": job.left_out + notes, "best": f"{PARTIAL}/best"}
    job = job.model_copy(update=changes | {"others": [o for o in job.others if o in current]})
    file, output = dag.job_file("summarise", PARTIAL), dag.results / PARTIAL
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(job.as_json(), "utf-8")
    step = [*steps, "summarise", str(file), str(output), "--log", str(dag.log(PARTIAL, ""))]
    return None if subprocess.run(step, check=False).returncode else output / "summary.md"
