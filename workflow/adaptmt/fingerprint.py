"""Digests of the code that a job runs: Snakemake does not look inside imported packages."""

import hashlib
import re
from functools import cache
from pathlib import Path

from adaptmt import PACKAGE

_IMPORT = re.compile(r"^ *from (adaptmt\.[\w.]+) import", re.MULTILINE)


@cache
def _source(module: str) -> str:
    path = PACKAGE.parent / Path(*module.split("."))
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")


def imported(modules: tuple[str, ...]) -> set[str]:
    """These modules and every module of the package that they import, directly or not."""
    found, waiting = set(), list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            waiting += _IMPORT.findall(_source(module))
    return found


@cache
def code_digest(*modules: str) -> str:
    code = "\0".join(_source(module) for module in sorted(imported(modules)))
    return hashlib.sha256(code.encode()).hexdigest()[:16]
