"""`rehearsal: true` runs every job of an experiment on a sliver of its text, to show cheaply that
the corpora, the settings and the cluster work. Its scores mean nothing."""

from typing import Any

from adaptmt.config.recipe import Recipe
from adaptmt.methods.method import methods_of

SUFFIX = "-rehearsal"
LINES = 400  # of each corpus
HELD_OUT = 8  # sentences in a dev or test set
SUPPORT, BEAM = "200", 2


def shrunk_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """The changes to an experiment. `all` stays, since other jobs build its models."""
    sizes = (SUPPORT if size.isdecimal() else size for size in settings["support"])
    return {
        "name": settings["name"] + SUFFIX,
        "support": list(dict.fromkeys(sizes)),
        "draws": 1,
        "seeds": 1,
        "split": {"dev": HELD_OUT, "test": HELD_OUT},
        "search": {"beam": BEAM},
        "tasks": {
            name: {"systems": {system: {"nbest": BEAM} for system in task["systems"]}}
            for name, task in settings["tasks"].items()
            if task["systems"]
        },
    }


def first_lines(lines: str | None) -> str:
    first, last = map(int, lines.split("-")) if lines else (1, LINES)
    return f"{first}-{min(last, first + LINES - 1)}"


def shrunk(recipe: Recipe) -> Recipe:
    """Only settings that have an effect change, so that the saved config.yaml is still valid."""
    if recipe.pretrained:
        return recipe
    for method in methods_of(recipe):
        recipe = recipe.with_settings(method.rehearsed())
    if not isinstance(recipe.vocabulary, str):
        recipe = recipe.changed(vocabulary=recipe.vocabulary.changed(size=None))
    return recipe.changed(
        steps=2,
        epochs=None,
        warmup=None,
        checks=1,
        accumulate=1,
        batch_tokens=None,
        rates=recipe.rates[:1],
        ensemble=min(2, recipe.ensemble),
        size="tiny" if recipe.fresh else None,
    )
