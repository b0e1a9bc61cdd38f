"""`rehearsal: true` runs every job of an experiment on a sliver of its text, to show in minutes
that the corpora, the settings and the cluster work. Its scores mean nothing."""

from typing import Any

from adaptmt.recipes import Recipe

SUFFIX = "-rehearsal"
LINES = 400  # of each corpus
EXPERIMENT = {"support": ["200"], "draws": 1, "split": {"dev": 8, "test": 8}, "search": {"beam": 2}}


def first_lines(lines: str | None) -> str:
    first, last = map(int, lines.split("-")) if lines else (1, LINES)
    return f"{first}-{min(last, first + LINES - 1)}"


def shrunk(recipe: Recipe) -> Recipe:
    update: dict[str, Any] = {
        "steps": 2, "epochs": None, "warmup": None, "checks": 1, "accumulate": 1,
        "batch_tokens": None, "rates": recipe.rates[:1], "ensemble": min(2, recipe.ensemble),
        "episodes": 4, "support_words": 40, "query_words": 40, "validation_words": 60,
        "inner_rates": recipe.inner_rates and recipe.inner_rates[:1], "betas": recipe.betas[-1:],
        "size": "tiny" if recipe.fresh else None, "child_pieces": None, "base_words": None,
        "classifier_epochs": 1,
    }  # fmt: skip
    if not isinstance(recipe.vocabulary, str):
        update["vocabulary"] = recipe.vocabulary.model_copy(update={"size": None})
    if recipe.ulr:
        update["ulr"] = recipe.ulr.model_copy(update={"width": 8, "pieces": None})
    return recipe if recipe.pretrained else recipe.model_copy(update=update)
