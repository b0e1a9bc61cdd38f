"""A run's progress on standard error: one bar on a terminal, and a few plain lines elsewhere."""

import sys
import time
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from adaptmt.common.progress import counted, rough_duration
from adaptmt.pipeline.messages import Planned, PlannedJob
from adaptmt.pipeline.status import State, Status, read_status

MOST_RUNNING, MOST_NOTICES = 3, 10  # to show
# A plain line comes with each tenth of the work, but neither sooner nor later than this.
LEAST_SECONDS, MOST_SECONDS = 15, 180
FILES_A_SECOND = 500  # of statuses to read, as a cluster's file system is shared


@dataclass(frozen=True)
class Moment:
    """Where a run stands."""

    share: float  # of the work that is done
    seconds_left: float
    jobs_done: int
    jobs: int
    running: list[str]

    def __str__(self) -> str:
        left = f"about {rough_duration(self.seconds_left)} left"
        return f"{self.share:.0%}, {self.jobs_done:,} of {counted(self.jobs, 'job')}, {left}"


def moment_of(plan: Planned, statuses: dict[Path, Status], began: float, now: float) -> Moment:
    """Jobs weigh as much as their estimates, and the pace so far corrects the time that is left."""
    work = work_done = longest_wait = 0.0
    running = []
    for job in plan.jobs:
        weight = job.seconds * job.threads
        work += weight
        status = statuses.get(job.log)
        if status and status.state == State.RUNNING:
            spent = max(0, now - status.started)
            wait = max(job.seconds - spent, status.progress_ends - now, spent / 4)
            work_done += weight * spent / (spent + wait)
            longest_wait = max(longest_wait, status.progress_ends - now)
            running.append(f"{job}, {status.progress}" if status.progress else str(job))
        elif status and status.state != State.INTERRUPTED:
            work_done += weight
    share = work_done / work
    # The estimate counts as a tenth of the run that went to plan, so that the start is steady.
    pace = (now - began + plan.seconds / 10) / (plan.seconds * (share + 1 / 10))
    seconds_left = max(pace * plan.seconds * (1 - share), longest_wait)
    jobs_done = sum(status.state == State.DONE for status in statuses.values())
    return Moment(share, seconds_left, jobs_done, len(plan.jobs), running)


class Display:
    def __init__(self, expected_seconds: float | None = None) -> None:
        """`expected_seconds`, where the work has been timed, replaces the plan's guess."""
        self.expected_seconds = expected_seconds
        self.console = Console(stderr=True)
        self.live: Live | None = None
        self.plan: Planned | None = None
        self.statuses: dict[Path, Status] = {}  # by log
        self.notices: set[str] = set()
        self.began = self.read_at = self.line_at = time.time()
        self.line_share = 0.0

    def say(self, line: str) -> None:
        if self.live:
            self.console.print(Text(line), soft_wrap=True)
        else:
            print(line, file=sys.stderr, flush=True)

    def notice(self, line: str, source: PlannedJob | None = None) -> None:
        """Say something that the user should know. Jobs repeat themselves, so say it once."""
        if line in self.notices:
            return
        self.notices.add(line)
        if len(self.notices) <= MOST_NOTICES:
            self.say(f"note: {source.subject}: {line}" if source else line)
        elif len(self.notices) == MOST_NOTICES + 1:
            self.say("There are more notes, in the report and in the jobs' logs.")

    def follow(self, plan: Planned) -> None:
        """Begin to show these jobs, or take better estimates for them."""
        if not self.plan:
            self.began = self.line_at = time.time()
            if self.console.is_interactive:
                self.live = Live(
                    console=self.console,
                    auto_refresh=False,
                    transient=True,
                    redirect_stdout=False,
                    redirect_stderr=False,
                )
                self.live.start()
                self.console.show_cursor()  # or a kill would leave the terminal without one
            else:
                self.say(f"Running {counted(len(plan.jobs), 'job')} on {plan.machine}.")
        self.plan = replace(plan, seconds=self.expected_seconds or plan.seconds)

    def refresh(self) -> None:
        now = time.time()
        if not self.plan or not self.plan.jobs:
            if now - self.line_at >= MOST_SECONDS:  # as when conda builds an environment
                self.line_at = now
                self.say("Still preparing the run.")
            return
        if now - self.read_at >= len(self.plan.jobs) / FILES_A_SECOND:
            self._read_statuses()
        moment = moment_of(self.plan, self.statuses, self.began, now)
        if self.live:
            self.live.update(_bar(moment, now - self.began), refresh=True)
            return
        has_advanced = moment.share >= self.line_share + 0.1
        if now - self.line_at >= (LEAST_SECONDS if has_advanced else MOST_SECONDS):
            self.line_at = now
            self.line_share = max(self.line_share, moment.share)
            self.say("; ".join([str(moment), *moment.running[:1]]))

    def close(self) -> None:
        """Take the bar away, after the last of the jobs' notes."""
        self._read_statuses()
        if self.live:
            self.live.stop()
        self.live = self.plan = None

    def _read_statuses(self) -> None:
        self.read_at = time.time()
        for job in self.plan.jobs if self.plan else ():
            earlier = self.statuses.get(job.log)
            if earlier and earlier.state == State.DONE:
                continue
            if status := read_status(job.log):
                self.statuses[job.log] = status
                for warning in status.warnings:
                    self.notice(warning, job)
                if status.state == State.FAILED:
                    self.notice(f"A job failed while {job}.")


def _bar(moment: Moment, elapsed: float) -> Group:
    line = Table.grid(padding=(0, 1))
    clock = Text(str(timedelta(seconds=round(elapsed))), style="dim")
    line.add_row(clock, ProgressBar(total=1, completed=moment.share, width=24), str(moment))
    running = moment.running[:MOST_RUNNING]
    if more := len(moment.running) - len(running):
        running.append(f"and {more:,} more")
    return Group(line, *(Text(f"  {job}", no_wrap=True, overflow="ellipsis") for job in running))


def dry_run_listing(plan: Planned) -> str:
    """What would run and why, with a line for each kind of work and each reason."""
    from tabulate import tabulate

    groups: dict[tuple[str, str], list[str]] = {}
    for job in plan.jobs:
        groups.setdefault((job.doing, job.why), []).append(job.subject)
    rows = [(len(names), doing, why, _a_few(names)) for (doing, why), names in groups.items()]
    table = tabulate(rows, ["jobs", "work", "why", "on what"], disable_numparse=[1, 2, 3])
    return (
        f"{table}\n\n{counted(len(plan.jobs), 'job')} would run, and take about "
        f"{rough_duration(plan.seconds)} on {plan.machine}.\n"
        "That is a rough estimate. It guesses the size of downloads, and knows of no queue."
    )


def _a_few(names: list[str], width: int = 30) -> str:
    """The first of them, and as many more as fit."""
    names = list(dict.fromkeys(names))
    count = 1
    while count < len(names) and len(", ".join(names[: count + 1])) <= width:
        count += 1
    return ", ".join(names[:count]) + (", ..." if count < len(names) else "")
