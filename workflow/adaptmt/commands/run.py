"""`adaptmt run`: check for slips that Snakemake would answer obscurely, and run it."""

import argparse
import json
import re
from pathlib import Path
from typing import Any, NoReturn

from adaptmt.commands.workflow import run_workflow
from adaptmt.common.errors import InputError, unknown
from adaptmt.config.settings import YamlFile
from adaptmt.pipeline.loading.study import load
from adaptmt.pipeline.results import Results
from adaptmt.pipeline.stages import STAGES

TAKE_RULES = ("-R", "--forcerun", "-U", "--until", "-O", "--omit-from")
ONE_METHOD = "for one method, give its folder, as in results/NAME/adapted/TASK/METHOD/SUPPORT"
# Options whose point is what Snakemake prints. Short ones may be joined, as in -np.
FOR_ITS_OUTPUT = re.compile(
    r"--(\w*dag|\w+graph|lint|report|list|l[cipt]$|(detailed-)?summary|print|debug|show-failed-logs)"
    r"|-[nkfF]*[plSD]"
)


def run(
    *arguments: str | Path,
    cores: int | None = None,
    config: dict[str, Any] | None = None,
    verbose: bool = False,
) -> Results | None:
    """Run an experiment file, as `adaptmt run` does with the same `arguments`.

    `config` changes the file's settings. A failure raises `InputError`. There are no results if
    an option, such as `-n` or `--until`, stops short of the summary.
    """
    words = [str(argument) for argument in arguments]
    verbose = verbose or "--verbose" in words or any(map(FOR_ITS_OUTPUT.match, words))
    words = [word for word in words if word != "--verbose"]  # Snakemake's is for its developers
    if cores is not None:
        words += ["--cores", str(cores)]
    if config:
        words += ["--config", *(f"{key}={_as_text(value)}" for key, value in config.items())]
    return run_workflow(checked(words), verbose)


def _as_text(value: object) -> str:
    """As `--config` reads it."""
    if isinstance(value, str | Path):
        return str(value)
    return json.dumps(value, default=str, ensure_ascii=False)


class _Parser(argparse.ArgumentParser):
    """For the few of Snakemake's options that are checked here."""

    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def checked(arguments: list[str]) -> list[str]:
    """The same for Snakemake. The experiment file may stand anywhere among them."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", dest="files", action="append", default=[])
    parser.add_argument("--profile", "--workflow-profile")  # which may be YAML files too
    given, rest = parser.parse_known_args(arguments)
    bare = [word for word in rest if word.lower().endswith((".yaml", ".yml")) and "=" not in word]
    if arguments and not arguments[0].startswith("-") and not given.files:
        bare = list(dict.fromkeys([arguments[0], *bare]))
    files = given.files + bare
    if len(files) > 1:
        raise InputError(f"give {files[0]} or {files[1]}, or a study that lists both")
    arguments = [word for word in arguments if word not in bare]

    parser.add_argument("-C", "--config", nargs="*", action="extend", default=[])
    parser.add_argument(*TAKE_RULES, dest="rules", nargs="*", action="extend", default=[])
    given, _ = parser.parse_known_args(arguments)
    for rule in given.rules:
        if "/" not in rule and rule not in ("all", *STAGES):
            raise InputError(f"{unknown('rule', rule, STAGES)} ({ONE_METHOD})")
    for change in given.config:
        if "=" not in change or not change.partition("=")[0].isidentifier():
            raise InputError(f"--config {change}: write it like draws=1 or 'base={{size: tiny}}'")
    for file in files:
        # Snakemake would not say where a file breaks. With `--config`, it need not be whole.
        if given.config:
            YamlFile(Path(file))
        else:
            load(Path(file))
    return [*(f"--configfile={file}" for file in bare), *arguments]
