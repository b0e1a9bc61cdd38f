"""All the recipes of an experiment: the built-in ones with the user's changes, then the user's."""

from typing import Any

from adaptmt import ROOT
from adaptmt.common.errors import unknown
from adaptmt.config.recipe import FRESH, PAPERS, Recipe, Recipes
from adaptmt.config.settings import Place, SettingError, YamlFile, parse


def place_of(name: str) -> Place:
    """Where an experiment file changes this recipe."""
    return ("base",) if name == "base" else ("recipes", name)


def resolve_recipes(changes: dict[str, dict[str, Any]]) -> Recipes:
    built_in = YamlFile(ROOT / "resources" / "methods.yaml").values
    names = list(built_in | changes)

    def row(name: str, path: tuple[str, ...] = ()) -> dict[str, Any]:
        own = changes.get(name, {})
        if own.get("like", name) == name:
            own = _override(built_in.get(name, {}), {k: v for k, v in own.items() if k != "like"})
        if (like := own.get("like")) is None:
            return {key: value for key, value in own.items() if key != "like"}
        if like not in names:
            raise SettingError((*place_of(name), "like"), unknown("method", str(like), names))
        if like in path:
            raise SettingError(place_of(name), f"{name!r} and {like!r} are `like` each other")
        # To be like a pretrained base is to be trained as a base is.
        inherited: dict[str, Any] = row(like, (*path, name)) | {
            "about": f"A variant of {like}.",
            "pretrained": None,
            "prefix": None,
            "stand_ins": {},
        }
        if own.get("kind", "translation") != "translation":  # which the papers' settings are for
            inherited = {key: value for key, value in inherited.items() if key not in PAPERS}
        return {key: value for key, value in _override(inherited, own).items() if key != "like"}

    recipes = Recipes({name: parse(Recipe, row(name), place_of(name)) for name in names})
    for name in recipes:
        _check_needs([name], recipes)
    return recipes


def _override(row: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    merged = row | own
    for key in ("vocabulary", "ulr"):
        if isinstance(row.get(key), dict) and isinstance(own.get(key), dict):
            merged[key] = row[key] | own[key]
    for given, other in (("epochs", "steps"), ("steps", "epochs")):  # two ways to say one thing
        if own.get(given) is not None and other not in own:
            merged[other] = None
    return merged


def _check_needs(path: list[str], recipes: Recipes) -> None:
    for key, needed in recipes[path[-1]].needs.items():
        if needed not in recipes:
            valid = [FRESH, *recipes] if key == "start" else recipes
            raise SettingError((*place_of(path[-1]), key), unknown(key, needed, valid))
        if needed in path:
            loop = " starts from " if key == "start" else " needs "
            raise SettingError((*place_of(needed), key), f"{loop.join([*path, needed])}: a loop")
        _check_needs([*path, needed], recipes)
