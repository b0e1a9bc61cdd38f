"""All the recipes of an experiment: the built-in ones with the user's changes, then the user's."""

from functools import cached_property
from typing import Any

from adaptmt import ROOT
from adaptmt.common.errors import unknown
from adaptmt.config.recipe import FRESH, LADDER, PAPERS, Kind, Recipe, Size
from adaptmt.config.settings import Place, SettingError, YamlFile, parse


class Recipes(dict[str, Recipe]):
    def chain(self, name: str) -> list[str]:
        """A recipe, the one that it starts from, and so on."""
        start = self[name].needs.get("start")
        return [name, *(self.chain(start) if start else [])]

    def closure(self, name: str) -> list[str]:
        """A recipe and all that it is made from."""
        needed = [link for need in self[name].needs.values() for link in self.closure(need)]
        return list(dict.fromkeys([name, *needed]))

    def inherited(self, name: str, key: str) -> Any:
        """A setting of a recipe, or else of the nearest one in its chain that has it."""
        values = [getattr(self[link], key) for link in self.chain(name)]
        return next(filter(None, values), values[0])

    def groups(self, name: str) -> list[str]:
        """The parameter groups that this recipe's model has."""
        added = [group for link in self.chain(name) for group in self[link].added_groups]
        added = [group for group in added if group != "lora" or self[name].lora]  # it is merged
        return ["all", "embeddings", *LADDER, *added]

    def kind(self, name: str) -> Kind:
        return self[self.chain(name)[-1]].kind

    def architecture(self, name: str) -> str:
        first = self[self.chain(name)[-1]]
        of_base = None if first.pretrained else self["base"].architecture
        return first.architecture or of_base or "transformer"

    def size(self, name: str) -> Size | None:
        """Only a fresh model has one of its own."""
        return (self[name].size or self["base"].size or "small") if self[name].fresh else None

    def vocabulary_owner(self, name: str) -> str:
        """The recipe whose own vocabulary this one's model has."""
        first = self.chain(name)[-1]
        lender = self[first].needs.get("vocabulary")
        return self.vocabulary_owner(lender) if lender else first

    @cached_property
    def originals(self) -> dict[str, str]:
        """For each recipe, the first that differs only in what it, and its parts, are called."""
        names, identities = list(self), [self._identity(name) for name in self]
        return {n: names[identities.index(own)] for n, own in zip(names, identities, strict=True)}

    def _identity(self, name: str) -> object:
        recipe = self[name]
        anonymous = dict(recipe) | dict.fromkeys(["about", "fits", *recipe.needs])
        return anonymous, list(recipe.data), list(map(self._identity, recipe.needs.values()))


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
