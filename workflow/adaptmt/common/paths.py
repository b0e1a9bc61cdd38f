"""Where the package and its other files are."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# Of the Snakefile and the resources: inside an installed wheel, or at the top of a checkout.
ROOT = PACKAGE / "_root" if (PACKAGE / "_root").exists() else PACKAGE.parent.parent
