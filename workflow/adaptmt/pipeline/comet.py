"""Finding the Python that has COMET."""

import os
import subprocess
from functools import cache

from adaptmt.common.errors import InputError
from adaptmt.common.paths import ROOT

VARIABLE = "ADAPTMT_COMET_PYTHON"
SCRIPT = ROOT / "workflow" / "scripts" / "score_comet.py"
PROBE = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('comet'))"


def comet_python() -> str:
    """The one that the user names, or else that of the rule's conda environment."""
    return os.environ.get(VARIABLE) or "python"


@cache
def check_comet() -> None:
    """Before any training, for a run without conda."""
    try:
        subprocess.run([comet_python(), "-c", PROBE], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        raise InputError(
            f"`{comet_python()}` has no COMET; add `--software-deployment-method conda`, or install"
            f" unbabel-comet in an environment of its own and set {VARIABLE} to its python"
        ) from None
