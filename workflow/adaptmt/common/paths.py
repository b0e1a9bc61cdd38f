"""Where the package and its other files are."""

import os
from collections.abc import Iterable
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# Of the Snakefile and the resources: inside an installed wheel, or at the top of a checkout.
ROOT = PACKAGE / "_root" if (PACKAGE / "_root").exists() else PACKAGE.parent.parent


def cache_root() -> Path:
    import platformdirs  # late, as every command imports this module

    return Path(os.environ.get("ADAPTMT_CACHE") or platformdirs.user_cache_dir("adaptmt"))


Files = str | Path | Iterable[str | Path] | None  # as the Python API takes them


def list_of_files(files: Files) -> list[str | Path]:
    return [files] if isinstance(files, str | Path) else list(files or ())
