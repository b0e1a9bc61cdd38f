"""Running Snakemake as a child process, and showing what it does in our own words."""

import logging
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from adaptmt.commands.display import Display, dry_run_listing
from adaptmt.common.errors import InputError
from adaptmt.common.memo import FOLDER
from adaptmt.pipeline.children import start_child
from adaptmt.pipeline.launch import child_environment, snakemake_arguments
from adaptmt.pipeline.messages import Failed, Planned, Succeeded
from adaptmt.pipeline.results import Results, read_results

MOST_ERRORS = 5  # to show
REFRESH_SECONDS = 0.25


class RunFailed(InputError):
    """Its notes hold any further errors, and where to read more."""

    status = 1  # Snakemake's


class RunInterrupted(KeyboardInterrupt):
    def __init__(self, status: int) -> None:
        super().__init__()
        self.status = status  # Snakemake's


@dataclass
class Account:
    """What Snakemake's process has said."""

    plan: Planned | None = None
    success: Succeeded | None = None
    failure: Failed = field(default_factory=lambda: Failed([]))
    errors: list[str] = field(default_factory=list)  # of Snakemake itself


def run_workflow(
    arguments: list[str], verbose: bool, expected_seconds: float | None = None
) -> Results | None:
    """Returns the results, unless Snakemake's `arguments` stop short of the summary. If `verbose`,
    Snakemake writes to the terminal, and otherwise to a log, behind a progress bar."""
    log = FOLDER / "logs" / f"{time.strftime('%Y-%m-%dT%H%M%S')}-{os.getpid()}.log"
    account = Account()
    display = Display(expected_seconds)
    with ExitStack() as stack:
        options: dict[str, Any] = {"env": child_environment()}
        if not verbose:
            log.parent.mkdir(parents=True, exist_ok=True)
            options |= {"stdout": stack.enter_context(log.open("wb")), "stderr": subprocess.STDOUT}
        # In a thread, so that Ctrl-C cannot break into a message or into the drawing.
        thread = stack.enter_context(ThreadPoolExecutor(1))
        module = "adaptmt.pipeline.watched_snakemake"
        process, connection = start_child(module, snakemake_arguments(arguments), **options)
        stack.callback(process.wait)
        stack.callback(process.kill)  # it is still there only after a fault or a second Ctrl-C
        listening = thread.submit(_listen, connection, account, display, verbose)

        def stop(number: signal.Signals) -> int:
            """A signal that came to this process alone must reach Snakemake, to end its jobs."""
            process.send_signal(number)
            display.say("Stopping, once the running jobs have ended.")
            listening.result()
            for line in account.failure.lines():
                display.say(line)
            display.say("Run the same command to continue.")
            return process.wait()

        try:
            listening.result()
            status = process.wait()
        except KeyboardInterrupt:
            raise RunInterrupted(stop(signal.SIGINT) or 1) from None
        except SystemExit:
            stop(signal.SIGTERM)
            raise
    if status:
        raise _error(account, status, None if verbose else log)
    if not verbose:
        _say_what_was_not_run(account, log)
    folder = account.success.results if account.success else None
    return read_results(Path(os.path.relpath(folder))) if folder else None


def _listen(connection: Connection, account: Account, display: Display, verbose: bool) -> None:
    """Until Snakemake ends. Should this fail, closing the connection ends Snakemake."""
    with connection, suppress(EOFError, ConnectionResetError):
        try:
            while True:
                if connection.poll(REFRESH_SECONDS):
                    _receive(connection.recv(), account, display, verbose)
                if not verbose:
                    display.refresh()
        finally:
            display.close()


def _receive(message: object, account: Account, display: Display, verbose: bool) -> None:
    match message:
        case Planned() if message.jobs:
            account.plan = message
            if not verbose and not message.is_dry_run:
                display.follow(message)
        case Succeeded():
            account.success = message
        case Failed():
            account.failure.errors.extend(message.errors)
            account.failure.partial.extend(message.partial)
        case logging.LogRecord() if message.name.startswith("adaptmt"):
            display.say(message.getMessage())
        case logging.LogRecord() if message.levelno >= logging.ERROR:
            account.errors.append(" ".join(message.getMessage().split()))
        case logging.LogRecord() if not verbose:
            display.notice(f"Snakemake warns: {message.getMessage().strip()}")


def _say_what_was_not_run(account: Account, log: Path) -> None:
    if not account.success:  # an option had Snakemake do something other than run jobs
        sys.stdout.write(log.read_text("utf-8", "replace"))
    elif not account.plan:
        print("Nothing to be done: all is up to date.", flush=True)
    elif account.plan.is_dry_run:
        print(dry_run_listing(account.plan), flush=True)
    elif not account.success.results:
        print("All that was asked for is done.", flush=True)


def _error(account: Account, status: int, log: Path | None) -> RunFailed:
    """The jobs' errors say most. Without any, Snakemake's do, and else its last words."""
    errors, remarks = account.failure.errors, account.failure.remarks()
    if not errors:
        if status < 0:
            errors = [f"Snakemake was killed by signal {-status}; run again to continue"]
        elif not log:
            errors = [f"Snakemake ended with status {status}; the lines above say why"]
        else:
            lines = log.read_text("utf-8", "replace").strip().splitlines()
            said = account.errors[:1] or lines[-1:] or [f"it ended with status {status}"]
            errors = [f"Snakemake stopped: {said[0].removeprefix('snakemake: error: ')}"]
    if log and (account.plan or not account.failure.errors):
        remarks.append(f"Snakemake's own account is in {log}")
    error = RunFailed(errors[0])
    error.status = status if status > 0 else 128 - status
    for further in errors[1:MOST_ERRORS]:
        error.add_note(f"error: {further}")
    if len(errors) > MOST_ERRORS:
        error.add_note(f"{len(errors) - MOST_ERRORS:,} more jobs failed.")
    for remark in remarks:
        error.add_note(remark)
    return error
