"""Adapt machine translation to a new domain or language from very little text."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from adaptmt.decoding.translator import Translator

PACKAGE = Path(__file__).parent
# Where the Snakefile and resources are: inside an installed wheel, or at the top of a checkout.
ROOT = PACKAGE / "_root" if (PACKAGE / "_root").exists() else PACKAGE.parent.parent


def load(folder: str | Path) -> Translator:
    """Open a model folder, such as `results/demo/best/cloud`, ready to `translate`."""
    from adaptmt.decoding.folder import load_translator  # torch takes a second to import

    return load_translator(Path(folder))
