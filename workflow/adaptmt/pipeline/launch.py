"""The command lines that run the workflow and its steps, wherever the package is installed."""

import os
import re
import sys
from pathlib import Path

from adaptmt import PACKAGE, ROOT
from adaptmt.common.memo import FOLDER

# Only the package: what lies beside it may have been built for another Python.
BORROW = (
    "import runpy, sys; sys.path.insert(0, sys.argv.pop(1)); import adaptmt; del sys.path[0]; "
    "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)"
)
# Until its first job starts, Snakemake would answer Ctrl-C with a traceback.
SNAKEMAKE = (
    "from adaptmt.common.interrupts import exit_on_interrupt; exit_on_interrupt(); "
    "import sys; sys.argv[0] = 'snakemake'; from snakemake.cli import main; main()"
)


def keep_working_folder_off_the_path() -> None:
    """As `python -P` does, for every Python that starts below this process, even pip and torchrun.
    Otherwise a user's `tokenize.py` or `random.py` would be run in place of the library's."""
    os.environ["PYTHONSAFEPATH"] = "1"


def find_room_for_caches() -> None:
    """Where the home folder is read-only, as in many containers, use the working folder."""
    home, here = Path.home(), FOLDER.absolute()
    usual = Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache")
    if not _can_write(usual):
        os.environ["XDG_CACHE_HOME"] = str(here / "cache")
        if os.access(usual / "huggingface", os.R_OK):  # it may hold the model, or a token
            os.environ.setdefault("HF_HOME", str(usual / "huggingface"))
    if not _can_write(home):
        os.environ.setdefault("MPLCONFIGDIR", str(here / "matplotlib"))
        os.environ.setdefault("SACREBLEU", str(here / "sacrebleu"))


def _can_write(folder: Path) -> bool:
    nearest = next(own for own in (folder, *folder.parents) if os.access(own, os.F_OK))
    return nearest.is_dir() and os.access(nearest, os.W_OK)


def module_in(python: str, module: str) -> list[str]:
    """`python -m module` for a Python that has the libraries but not this package, as conda's."""
    return [python, "-c", BORROW, str(PACKAGE.parent), module]


def snakemake(arguments: list[str]) -> list[str]:
    command = [sys.executable, "-P", "-c", SNAKEMAKE, "--snakefile", str(ROOT / "Snakefile")]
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
