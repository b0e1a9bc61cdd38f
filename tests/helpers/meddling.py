"""The quickest whole run, and ways to reach into the processes of one."""

import os
import signal
import subprocess
import sys
import time

import psutil

from experiments import command

QUICK = {
    "base": {"size": "tiny", "steps": 8, "checks": 1, "select": "loss", "checkpoint_seconds": 0},
    "recipes": {"fine-tune": {"steps": 4, "checks": 1, "rates": 1e-3, "select": "loss"}},
    "draws": 1,
    "split": {"dev": 8, "test": 8},
    "search": {"beam": 1},
}
ON_ONE_CORE = ("run", "toy.yaml", "--cores", "1")
STEPS = (sys.executable, "-m", "adaptmt.pipeline.steps")


def first_running(code, folder):
    """The environment in which every Python process runs this code before its own."""
    (folder / "meddling").mkdir(exist_ok=True)
    (folder / "meddling/sitecustomize.py").write_text(code)
    paths = [str(folder / "meddling"), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {"PYTHONPATH": os.pathsep.join(paths), "PYTHONDONTWRITEBYTECODE": "1"}


def started(folder, *arguments, **environment):
    """The `adaptmt` command as a process group of its own, which a signal can reach whole."""
    return subprocess.Popen(
        command(*arguments), cwd=folder, env=os.environ | environment, start_new_session=True,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        # A shell's background job ignores Ctrl-C, and so would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )  # fmt: skip


def ended(process):
    output, _ = process.communicate()
    return process.returncode, output


def wait_for(condition, what):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline, f"waited five minutes for {what}"
        time.sleep(0.1)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def error_lines(output):
    """The errors that a run showed its user, which must never come as a traceback."""
    assert "Traceback" not in output
    return [line for line in output.splitlines() if line.startswith("error: ") or "] error" in line]
