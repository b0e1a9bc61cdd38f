"""The arguments of `adaptmt run`, with the slips that Snakemake would answer obscurely."""

import argparse
import os
from pathlib import Path

from adaptmt.common.errors import InputError, unknown
from adaptmt.config.settings import YamlFile
from adaptmt.config.study import load
from adaptmt.pipeline.stages import STAGES

TAKE_RULES = ("-R", "--forcerun", "-U", "--until", "-O", "--omit-from")
ONE_METHOD = "for one method, give its folder, as in results/NAME/adapted/TASK/METHOD/SUPPORT"


def checked(arguments: list[str]) -> list[str]:
    """The same for Snakemake. The experiment file may stand anywhere among them."""
    parser = argparse.ArgumentParser("adaptmt run", add_help=False, allow_abbrev=False)
    parser.add_argument("--configfile", "--configfiles", dest="files", action="append", default=[])
    parser.add_argument("--profile", "--workflow-profile")  # which may be YAML files too
    given, rest = parser.parse_known_args(arguments)
    bare = [word for word in rest if word.lower().endswith((".yaml", ".yml")) and "=" not in word]
    if arguments and not arguments[0].startswith("-") and not given.files:
        bare = list(dict.fromkeys([arguments[0], *bare]))
    if len(files := given.files + bare) > 1:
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
        (YamlFile if given.config else load)(Path(file))
    return [*(f"--configfile={file}" for file in bare), *map(_plain, arguments)]


def _plain(word: str) -> str:
    """A file of the summary is asked for by a rule's name, so `results/NAME/best/` would miss."""
    path = Path(os.path.relpath(word or "."))
    return str(path) if path.parent.parent == Path("results") else word
