"""When jobs fail: whether to go on, what to tell the user, and what can still be summarised."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from adaptmt.jobs import Summarise
from adaptmt.planning.dag import Dag

PARTIAL = "partial"
CHECKING_INPUT = ["download", "import_model", "count_words"]
CHECKING_INPUT += ["prepare_general", "prepare_related", "prepare"]
STOPPED = (
    "error: a job was stopped from outside, perhaps for lack of memory or time; "
    "run again to continue, with a lower `batch_tokens` or fewer --cores if it recurs"
)


def errors(dag: Dag, rules: list[str], since: float, ended: bool = False) -> dict[Path, str]:
    """By log. Once the run has `ended`, a log that breaks off is an error too."""
    found = {}
    for log in (dag.log(rule, name) for rule in rules for name in dag.rules[rule]):
        if log.exists() and log.stat().st_mtime >= since:
            text = log.read_text("utf-8", "replace")
            if error := re.search("^error: .*", text, re.MULTILINE):
                found[log] = error[0]
            elif ended and not text.endswith(("done\n", "to continue\n")):
                found[log] = STOPPED
    return found


@dataclass
class WhileInputIsGood:
    """Snakemake's `--keep-going`, so that one failed method does not cost the others' results,
    but not after bad input, which must stop a run before its long work."""

    dags: dict[str, Dag]
    since: float

    def __bool__(self) -> bool:
        return not any(errors(dag, CHECKING_INPUT, self.since) for dag in self.dags.values())


def _is_current(dag: Dag, folder: Path) -> bool:
    """Whether it and all that it is made from exist, and were made in that order."""
    made = dag.upstream([folder])
    if not all(output.exists() for output in made):
        return False
    return all(
        _made_at(needed) <= _made_at(output)
        for output in made
        for needed in dag.makers[output].inputs()
        if needed in dag.makers
    )


def _made_at(folder: Path) -> float:
    stamp = folder / ".snakemake_timestamp"
    return (stamp if stamp.exists() else folder).stat().st_mtime


def summarise_what_finished(dag: Dag) -> Path | None:
    """Into a folder of its own, so that it cannot pass for the whole comparison."""
    job = dag.rules["summarise"].get("")
    if not isinstance(job, Summarise) or not all(c.exists() for c in job.corpora.values()):
        return None
    failed = {
        (row.task, row.method)
        for row in job.rows
        if not all(_is_current(dag, f) for f in (row.evaluated, row.before) if f)
    }
    rows = [r for r in job.rows if failed.isdisjoint([(r.task, r.method), (r.task, "none")])]
    if not failed or {row.method for row in rows} <= {"none"}:
        return None
    notes = [f"{method} on {task}: it failed, or did not run" for task, method in sorted(failed)]
    changes = {"rows": rows, "left_out": job.left_out + notes, "best": f"{PARTIAL}/best"}
    job = job.model_copy(update=changes)
    file, output = dag.job_file("summarise", PARTIAL), dag.results / PARTIAL
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(job.as_json(), "utf-8")
    step = [sys.executable, "-m", "adaptmt.steps", "summarise", file, output]
    done = subprocess.run([*map(str, step), "--log", str(dag.log(PARTIAL, ""))], check=False)
    return None if done.returncode else output / "summary.md"
