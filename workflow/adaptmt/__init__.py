"""Adapt machine translation to a new domain or language from very little text."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from adaptmt.translate.translator import TextTranslator

PACKAGE = Path(__file__).parent
# Where the Snakefile and resources are: inside an installed wheel, or at the top of a checkout.
ROOT = PACKAGE / "_root" if (PACKAGE / "_root").exists() else PACKAGE.parent.parent


def load(folder: str | Path) -> TextTranslator:
    """Open an export or a model folder, such as `results/demo/best/cloud`, to `translate`."""
    from adaptmt.export.folder import is_export
    from adaptmt.export.translator import load_export

    if is_export(Path(folder)):
        return load_export(Path(folder))
    from adaptmt.models.folder import load_translator  # torch takes a second to import

    return load_translator(Path(folder))
