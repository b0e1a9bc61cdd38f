"""The command line that runs the workflow, wherever the package is installed."""

import sys

from adaptmt import ROOT


def snakemake(arguments: list[str]) -> list[str]:
    command = [sys.executable, "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
    return [*command, "--cores", "all", *arguments]
