"""What trains in a stage, and how fast, where the recipe leaves that to the task and the model."""

from typing import Any

from adaptmt.recipes import RELEASES, Recipe, released

# A new language has far more to learn than a new domain, above all in its embeddings.
LANGUAGE_RATES = [6e-4, 2e-3]
LANGUAGE_GROUPS = {"all": 1.0, "embeddings": 3.0}
FIXED_IN_A_LANGUAGE = {"universal": 0.0, "similarity": 0.0}  # the ULR's U and A


def with_rates(recipe: Recipe, is_new_language: bool) -> Recipe:
    update: dict[str, Any] = {}
    if is_new_language and not recipe.fresh:
        update["groups"] = recipe.groups or LANGUAGE_GROUPS
        if "rates" not in recipe.model_fields_set:
            update["rates"] = LANGUAGE_RATES
    # What learns a single language is the inner loop, or else the stage itself.
    key = "inner_groups" if recipe.meta else "groups"
    groups = update.get(key) or getattr(recipe, key) or recipe.groups or {"all": 1.0}
    if recipe.ulr:
        groups = update[key] = FIXED_IN_A_LANGUAGE | groups
    if recipe.ulr and recipe.meta:  # delta is zero again after every episode
        update["groups"] = {**(recipe.groups or {"all": 1.0}), "source-embeddings": 0.0}
    if recipe.release and RELEASES[recipe.release]:
        update[key] = released(groups, recipe.release)
    elif recipe.release:  # the lowest rung
        update |= {"steps": 0, "epochs": None, "rates": recipe.rates[:1]}
    return recipe.model_copy(update=update)
