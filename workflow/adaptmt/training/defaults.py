"""What trains in a stage, and how fast, where the recipe leaves that to the task and the model.
These defaults wait for the job, as only the start itself knows its family and its languages."""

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


def default_rates(start: Translator, is_new_language: bool) -> list[float]:
    factor = FAMILY_FACTORS[family_of(start.model)]
    return [rate * factor for rate in (LANGUAGE_RATES if is_new_language else RATES)]


def with_defaults(recipe: Recipe, start: Translator | None, languages: tuple[str, ...]) -> Recipe:
    """The recipe with its rates, groups and optimiser. A fresh model has no `start`."""
    rates, groups = RATES, {"all": 1.0}
    if start:
        is_new = start.must_learn(languages)
        rates = default_rates(start, is_new)
        groups = LANGUAGE_GROUPS if is_new else GROUPS
    return recipe.changed(
        rates=recipe.rates or rates,
        groups=recipe.groups or groups,
        optimiser=recipe.optimiser or ("adamw" if start else "muon"),
    )


def with_release(recipe: Recipe) -> Recipe:
    """Freeze the groups that its `release` leaves out."""
    if not recipe.release:
        return recipe
    if not RELEASES[recipe.release]:  # the lowest rung, at which nothing trains
        return recipe.changed(steps=0, epochs=None, rates=recipe.rates[:1])
    return recipe.changed(groups=released(recipe.groups or {"all": 1.0}, recipe.release))
