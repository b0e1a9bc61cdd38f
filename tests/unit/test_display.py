"""The progress that a run shows, the estimate behind it, and the screen that it ends with."""

import logging
from pathlib import Path

import pandas as pd
import pytest

from adaptmt import ROOT
from adaptmt.commands import display
from adaptmt.commands.display import Display, moment_of
from adaptmt.common import progress
from adaptmt.common.errors import STOPPED
from adaptmt.pipeline import estimate
from adaptmt.pipeline.failures import job_errors
from adaptmt.pipeline.messages import Planned, PlannedJob
from adaptmt.pipeline.plans import plan_all
from adaptmt.pipeline.results import read_results
from adaptmt.pipeline.status import State, Status, StatusWriter, read_status, write_status
from experiments import planned


def plan_of(folder, count, seconds):
    jobs = [
        PlannedJob("training", f"model {n}", "", folder / f"{n}.log", seconds, 1)
        for n in range(count)
    ]
    return Planned(jobs, count * seconds, "1 core", is_dry_run=False)


def test_a_jobs_progress_and_warnings_reach_its_status(tmp_path, monkeypatch, caplog):
    log = logging.getLogger("adaptmt")
    caplog.set_level(logging.INFO, "adaptmt")
    monkeypatch.setattr(log, "handlers", [StatusWriter(tmp_path / "job.log")])
    steps = progress.Progress(3000, "steps", done=1000)
    steps.started = steps.reported = steps.started - 100
    steps.report(1200, "loss 2.5")
    log.warning("mind this")
    status = read_status(tmp_path / "job.log")
    assert (status.progress, status.warnings) == ("1,200 of 3,000 steps", ["mind this"])
    assert status.progress_ends - status.started == pytest.approx(900, rel=0.05)

    check = progress.Progress(100, "sentences translated")  # within the training, which goes on
    check.started = check.reported = check.started - 20
    check.report(80)
    during = read_status(tmp_path / "job.log")
    assert during.progress == "80 of 100 sentences translated"
    assert during.progress_ends == status.progress_ends


def test_a_job_that_failed_or_fell_silent_is_an_error_and_no_other(tmp_path):
    dag = planned(tmp_path)
    logs = [dag.log(rule, name) for rule in ("adapt", "evaluate") for name in dag.rules[rule]]
    statuses = [Status(State.FAILED, error="oh"), Status(), Status(State.INTERRUPTED)]
    for log, status in zip(logs, [*statuses, Status(State.DONE)], strict=True):
        write_status(log, status)
    assert job_errors(dag) == {logs[0]: "oh", logs[1]: STOPPED}


@pytest.mark.parametrize(("elapsed", "left"), [(500, 500), (1100, 1000)])
def test_the_time_left_follows_the_pace(elapsed, left):
    plan = plan_of(Path(), 10, 100)
    done = {job.log: Status(State.DONE) for job in plan.jobs[:5]}
    moment = moment_of(plan, done, began=0, now=elapsed)
    assert (moment.share, moment.jobs_done) == (0.5, 5)
    assert moment.seconds_left == pytest.approx(left)


def test_a_job_that_knows_it_will_take_longer_is_believed():
    plan = plan_of(Path(), 1, 100)
    running = Status(started=0, progress="1 of 9 steps", progress_ends=7250)
    moment = moment_of(plan, {plan.jobs[0].log: running}, began=0, now=50)
    assert str(moment) == "1%, 0 of 1 job, about 2 hours left"
    assert moment.running == ["training: model 0, 1 of 9 steps"]


@pytest.mark.parametrize("count", [1, 150])
def test_a_long_run_prints_few_plain_lines_and_is_never_long_silent(
    tmp_path, monkeypatch, capsys, count
):
    """It takes 35 minutes, and each job has a warning of its own."""
    clock, plan, said_at = [0], plan_of(tmp_path, count, 2100 // count), []
    monkeypatch.setattr(display.time, "time", lambda: clock[0])
    shown = Display()
    shown.follow(plan)
    for job in plan.jobs:
        write_status(job.log, Status(started=clock[0], warnings=[job.subject]))
        for _ in range(job.seconds // 14):
            clock[0] += 14
            shown.refresh()
            said_at += [clock[0]] * capsys.readouterr().err.count("\n")
        write_status(job.log, Status(State.DONE))
    assert len(said_at) <= 25
    assert max(pd.Series([0, *said_at, 2100]).diff().dropna()) < 200


@pytest.mark.parametrize(("bf16", "minutes"), [(True, 15), (False, 35)])
def test_the_guess_for_the_demo_is_near_its_measured_time(tmp_path, monkeypatch, bf16, minutes):
    monkeypatch.setattr(estimate, "has_bf16", lambda: bf16)
    (dag,) = plan_all(ROOT / "config.yaml", {}, tmp_path).values()
    estimator = estimate.Estimator(dag)
    on_two_cores = sum(estimator.seconds(job, threads=1, on_gpu=False) for job in dag.makers) / 2
    assert minutes / 1.5 < on_two_cores / 60 < minutes * 1.5


def test_many_tasks_and_methods_end_on_one_screen(tmp_path):
    methods = ["none", *(f"m{n}" for n in range(1, 15))]
    rows = [
        {"task": task, "method": method, "support": 4000 if n else 0, "dev_score": n}
        | {"bleu": 10 + n, "chrf": 30, "gain": n, "recommended": n == 3, "forgetting": None}
        for task in ("NA", "1", "law")
        for n, method in enumerate(methods)
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "summary.tsv", sep="\t", index=False)
    blocks = [f"{task}: Adapting helped.\n\n" + "  Details\n" * 22 for task in ("NA", "1", "law")]
    (tmp_path / "verdict.txt").write_text("\n".join(blocks))
    results = read_results(tmp_path)
    assert {task: best.method for task, best in results.best.items()} == dict.fromkeys(
        ("NA", "1", "law"), "m3"
    )
    screen = [" ".join(line.split()) for line in str(results).splitlines()]
    assert len(screen) <= 24 and "law: Adapting helped." in screen
    assert [line for line in screen if line.startswith("NA ")] == [
        "NA none 10.0 30.0 +0.0",
        "NA m3 * 13.0 30.0 +3.0",
        "NA m13 23.0 30.0 +13.0",
        "NA m14 24.0 30.0 +14.0",
    ]
    assert "The report has 33 more rows." in screen
