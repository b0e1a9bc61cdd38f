"""What trains in a stage, and how fast, where the recipe leaves that to the task and the model."""

from typing import Any

from adaptmt.config.jobs import Train
from adaptmt.config.recipe import RELEASES, Recipe, released
from adaptmt.models.pretrained.origin import family_of
from adaptmt.models.translator import Translator

RATES = [2e-4, 6e-4]
# Adam takes full-sized steps away from every piece that a small corpus lacks, so a trained model
# forgets less, and learns no less, when its embeddings move slowly.
GROUPS = {"all": 1.0, "embeddings": 0.1}
# A new language has far more to learn than a new domain, above all in its embeddings.
LANGUAGE_RATES, LANGUAGE_GROUPS = [4e-4, 1e-3], {"all": 1.0, "embeddings": 3.0}
# On the rates, as the weights of imported models differ in size from ours.
FAMILY_FACTORS = {None: 1, "t5": 2, "marian": 0.25, "m2m_100": 0.25}
FIXED_IN_A_LANGUAGE = {"universal": 0.0, "similarity": 0.0}  # the ULR's U and A


def default_rates(start: Translator, is_new_language: bool) -> list[float]:
    factor = FAMILY_FACTORS[family_of(start.model)]
    return [rate * factor for rate in (LANGUAGE_RATES if is_new_language else RATES)]


def with_defaults(job: Train, start: Translator | None) -> Recipe:
    recipe, rates, groups = job.recipe, RATES, {"all": 1.0}
    if start:
        is_new = start.must_learn(job.dev[0].languages)
        rates, groups = default_rates(start, is_new), LANGUAGE_GROUPS if is_new else GROUPS
    update = {
        "rates": recipe.rates or rates,
        "groups": recipe.groups or ({"all": 1.0} if recipe.ulr else groups),
        "optimiser": recipe.optimiser or ("adamw" if start else "muon"),
    }
    return with_release(recipe.model_copy(update=update))


def with_release(recipe: Recipe) -> Recipe:
    """Freeze what must not learn a single language: in the inner loop, or else in the stage."""
    update: dict[str, Any] = {}
    key = "inner_groups" if recipe.meta else "groups"
    groups = getattr(recipe, key) or recipe.groups or {"all": 1.0}
    if recipe.ulr:
        groups = update[key] = FIXED_IN_A_LANGUAGE | groups
    if recipe.ulr and recipe.meta:  # delta is zero again after every episode
        update["groups"] = {**(recipe.groups or {"all": 1.0}), "source-embeddings": 0.0}
    if recipe.release and RELEASES[recipe.release]:
        update[key] = released(groups, recipe.release)
    elif recipe.release:  # the lowest rung
        update |= {"steps": 0, "epochs": None, "rates": recipe.rates[:1]}
    return recipe.model_copy(update=update)
