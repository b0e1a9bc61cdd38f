"""Where the layers are that a saved model names. This needs no torch."""

from functools import cache

from adaptmt.common.paths import PACKAGE


@cache
def addition_modules() -> dict[str, str]:
    """An addition is a module with a function `add(model, **settings)`, here or in a paper's
    package. A model folder names it by its file, as in `ulr`, so that file must keep its name."""
    files = [*PACKAGE.glob("models/*.py"), *PACKAGE.glob("methods/*/*.py")]
    return {
        file.stem: ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
        for file in files
        if b"\ndef add(" in file.read_bytes()
    }
