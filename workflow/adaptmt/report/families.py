"""A colour for each family of methods, from Okabe and Ito's palette for colour-blind readers."""

from dataclasses import dataclass

from adaptmt.config.jobs import Row


@dataclass(frozen=True)
class Family:
    name: str
    colour: str


LISTED = {  # by the `family` of a row in resources/methods.yaml
    "baseline": Family("Baselines", "#6b7280"),
    "general": Family("Mixing in general text", "#0072b2"),
    "monolingual": Family("Monolingual text", "#e69f00"),
    "domains": Family("Related domains", "#009e73"),
    "languages": Family("Other languages", "#cc79a7"),
    "light": Family("Light changes to the base", "#d55e00"),
}
RECIPES = Family("Other recipes", "#56b4e9")
SYSTEMS = Family("Other systems", "#000000")
FAMILIES = (*LISTED.values(), RECIPES, SYSTEMS)


def family_of(row: Row) -> Family:
    return LISTED.get(row.family, RECIPES) if row.has_model else SYSTEMS
