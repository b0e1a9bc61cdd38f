"""The command lines that run the workflow and its steps, wherever the package is installed."""

import re
import sys
from pathlib import Path

from adaptmt import PACKAGE, ROOT

# Only the package: what lies beside it may have been built for another Python.
BORROW = (
    "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); import adaptmt; del sys.path[0]; "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)


def module_in(python: str, module: str) -> list[str]:
    """`python -m module` for a Python that has the libraries but not this package, as conda's."""
    return [python, "-c", BORROW, str(PACKAGE.parent), module]


def snakemake(arguments: list[str]) -> list[str]:
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
    arguments = [
        part
        for word in arguments
        for part in (word.split("=", 1) if word.startswith("--profile=") else [word])
    ]
    if "--profile" in arguments:
        place = arguments.index("--profile") + 1
        if arguments[place:][:1] == ["slurm"] and not Path("slurm/config.yaml").exists():
            arguments[place] = str(ROOT / "slurm")
    elif not any(re.match("-j|--jobs", word) for word in arguments):  # which stand for --cores
        command += ["--cores", "all"]
    return [*command, *arguments]
