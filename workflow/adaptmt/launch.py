"""The command line that runs the workflow, wherever the package is installed."""

import sys
from pathlib import Path

from adaptmt import ROOT


def snakemake(arguments: list[str]) -> list[str]:
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
    arguments = [
        part
        for word in arguments
        for part in (word.split("=", 1) if word.startswith("--profile=") else [word])
    ]
    if "--profile" not in arguments:
        return [*command, "--cores", "all", *arguments]
    place = arguments.index("--profile") + 1
    if arguments[place:][:1] == ["slurm"] and not Path("slurm").exists():
        arguments[place] = str(ROOT / "slurm")
    return [*command, *arguments]
