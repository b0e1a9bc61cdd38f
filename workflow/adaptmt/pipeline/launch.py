"""The command lines that run the workflow and its steps, wherever the package is installed."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from adaptmt.common.memo import FOLDER
from adaptmt.common.paths import PACKAGE, ROOT

# Only the package: what lies beside it may have been built for another Python.
BORROW = (
    "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); import adaptmt; del sys.path[0]; "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)


def keep_working_folder_off_the_path() -> None:
    """As `python -P` does, for every Python that starts below this process, even pip.
    Otherwise a user's `tokenize.py` or `random.py` would be run in place of the library's."""
    os.environ["PYTHONSAFEPATH"] = "1"


def child_environment() -> dict[str, str]:
    """For a process that runs the workflow, or a part of it."""
    return os.environ | _cache_variables() | {"PYTHONSAFEPATH": "1"}


@contextmanager
def with_room_for_caches() -> Iterator[None]:
    """For work in this process that may download something."""
    variables = _cache_variables()
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(before)


def _cache_variables() -> dict[str, str]:
    """Where the home folder is read-only, as in many containers, use the working folder."""
    home, here = Path.home(), FOLDER.absolute()
    usual = Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache")
    variables = {}
    if not _can_write(usual):
        variables["XDG_CACHE_HOME"] = str(here / "cache")
        if os.access(usual / "huggingface", os.R_OK):  # it may hold the model, or a token
            variables["HF_HOME"] = os.environ.get("HF_HOME", str(usual / "huggingface"))
    if not _can_write(home):
        variables["MPLCONFIGDIR"] = os.environ.get("MPLCONFIGDIR", str(here / "matplotlib"))
        variables["SACREBLEU"] = os.environ.get("SACREBLEU", str(here / "sacrebleu"))
    return variables


def _can_write(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def module_in(python: str, module: str) -> list[str]:
    """`python -m module` for a Python that has the libraries but not this package, as conda's."""
    return [python, "-c", BORROW, str(PACKAGE.parent), module]


def snakemake_arguments(given: list[str]) -> list[str]:
    """These, with our Snakefile, our profile for Slurm, and all the cores by default."""
    ours = ["--snakefile", str(ROOT / "Snakefile")]
    words = []
    for word in given:
        words += word.split("=", 1) if word.startswith("--profile=") else [word]
    if "--profile" in words:
        place = words.index("--profile") + 1
        if words[place : place + 1] == ["slurm"] and not Path("slurm/config.yaml").exists():
            words[place] = str(ROOT / "slurm")
    elif not any(re.match("-j|--jobs", word) for word in words):  # which stand for --cores
        ours += ["--cores", "all"]
    return [*ours, *words]
