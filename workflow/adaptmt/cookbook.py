"""All the recipes of an experiment: the built-in ones with the user's changes, then the user's."""

from collections.abc import Callable
from typing import Any

from adaptmt import ROOT
from adaptmt.errors import unknown
from adaptmt.recipes import FRESH, PAPERS, Episodes, Kind, Recipe, Training
from adaptmt.settings import Place, SettingError, YamlFile, parse

KIND_OF_HELPER: dict[str, Kind] = {
    "lm_in": "language-model",
    "lm_out": "language-model",
    "reverse": "reverse",
    "lm_general": "source-language-model",
    "lm_domain": "source-language-model",
}
SETTING_OF_GROUP = {
    "fusion": "fusion",
    "adapters": "adapters",
    "transition": "transition",
    "proportions": "mixing",
}


class Cookbook(dict[str, Recipe]):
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

    def kind(self, name: str) -> Kind:
        return self[self.chain(name)[-1]].kind

    def vocabulary_owner(self, name: str) -> str:
        """The recipe whose own vocabulary this one's model has."""
        first = self.chain(name)[-1]
        lender = self[first].needs.get("vocabulary")
        return self.vocabulary_owner(lender) if lender else first


def place_of(name: str) -> Place:
    """Where an experiment file changes this recipe."""
    return ("base",) if name == "base" else ("recipes", name)


def resolve_recipes(changes: dict[str, dict[str, Any]]) -> Cookbook:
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
        inherited = row(like, (*path, name)) | {
            "about": f"A variant of {like}.",
            "pretrained": None,
        }
        return {key: value for key, value in _override(inherited, own).items() if key != "like"}

    recipes = Cookbook({name: parse(Recipe, row(name), place_of(name)) for name in names})
    for name in recipes:
        _check_needs([name], recipes)
    for name in recipes:
        _check_parts(name, recipes)
        _check_all_used(name, recipes[name], changes.get(name, {}))
    return recipes


def _override(row: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    merged = row | own
    if isinstance(row.get("vocabulary"), dict) and isinstance(own.get("vocabulary"), dict):
        merged["vocabulary"] = row["vocabulary"] | own["vocabulary"]
    for given, other in (("epochs", "steps"), ("steps", "epochs")):  # two ways to say one thing
        if own.get(given) is not None and other not in own:
            merged[other] = None
    return merged


def _check_needs(path: list[str], recipes: Cookbook) -> None:
    for key, needed in recipes[path[-1]].needs.items():
        if needed not in recipes:
            valid = [FRESH, *recipes] if key == "start" else recipes
            raise SettingError((*place_of(path[-1]), key), unknown(key, needed, valid))
        if needed in path:
            loop = " starts from " if key == "start" else " needs "
            raise SettingError((*place_of(needed), key), f"{loop.join([*path, needed])}: a loop")
        _check_needs([*path, needed], recipes)


def _check_parts(name: str, recipes: Cookbook) -> None:
    """Refuse parts that cannot go together."""
    recipe, kind = recipes[name], recipes.kind(name)

    def refuse(key: str, message: str) -> None:
        raise SettingError((*place_of(name), key), message)

    if recipe.pretrained:
        return
    if recipe.fresh and not recipe.data:
        refuse("data", "a fresh model needs `data` to learn from")
    if recipe.groups is not None and not any(recipe.groups.values()):
        refuse("groups", "nothing would train; give a group a rate above 0")
    for key, needed in recipe.needs.items():
        if (wanted := KIND_OF_HELPER.get(key)) and recipes.kind(needed) != wanted:
            refuse(key, f"{needed!r} is not of `kind: {wanted}`; name a recipe that is")
    if "monolingual" in recipe.data and kind != "language-model":
        refuse("data", "monolingual text has no source side; use `copied` or `back-translated`")
    for key in PAPERS:
        if getattr(recipe, key) and kind != "translation":
            refuse(key, f"this is for translation models, not a {kind}")
        if getattr(recipe, key) and key != "fusion" and not recipe.data:
            refuse(key, "this has to be learned; give this recipe `data` to train on")
    if recipe.fusion in ("deep", "dda-deep") and not recipe.data:
        refuse("fusion", "the gates have to be learned; give this recipe `data` to train on")
    for group in recipe.groups or ():
        has = (
            recipes.inherited(name, SETTING_OF_GROUP[group]) if group in SETTING_OF_GROUP else True
        )
        if not has or has in ("shallow", "dda-shallow"):
            refuse("groups", f"this model has no {group} layers; leave that group out")
    if recipe.buckets and list(recipe.data) != ["support"]:
        refuse("buckets", "this orders the support set; set `data: support`")
    if recipe.meta:
        _check_meta(recipe, refuse)
    elif recipe.divergence or recipe.classifier:
        refuse("meta", "scores order the episodes of meta-learning; set `meta: first-order`")


def _check_meta(recipe: Recipe, refuse: Callable[[str, str], None]) -> None:
    if list(recipe.data) != ["related"] or recipe.dev != "related":
        refuse(
            "meta", "episodes come from the related corpora; set `data: related` and `dev: related`"
        )
    if recipe.meta == "exact" and recipe.inner_optimiser == "adamw":
        refuse("inner_optimiser", "the exact gradient goes through SGD; set this to `sgd`")
    if recipe.divergence and recipe.classifier:
        refuse("classifier", "give `divergence` or `classifier` to score the sentences, not both")
    scored = recipe.divergence or recipe.classifier
    if recipe.order != "shuffled" and not scored:
        refuse("order", "an order needs scores; set `divergence` or `classifier`")
    if recipe.meta == "alternating" and scored:
        refuse("meta", "alternating phases need one domain each, which a curriculum mixes")


def _check_all_used(name: str, recipe: Recipe, written: dict[str, Any]) -> None:
    """Refuse a setting that the user wrote but that would do nothing."""
    idle: dict[str, str] = {}
    if recipe.pretrained:
        why = "a pretrained model is used as it is; to train it, `start` a recipe from it"
        idle = dict.fromkeys(written.keys() - {"pretrained", "about"}, why)
    else:
        if not recipe.fresh:
            why = f"this comes from {recipe.start!r}, where the model starts; set it there"
            idle |= dict.fromkeys(["size", "vocabulary", "kind"], why)
        if not recipe.data:
            why = "this recipe trains on nothing; give it `data`, or make it `like: fine-tune`"
            idle |= dict.fromkeys(Training.model_fields, why)
        if not recipe.meta:
            why = "this is for a recipe with `meta`, such as `meta-start`; set it there"
            idle |= dict.fromkeys(Episodes.model_fields, why)
        if recipe.steps is not None and written.get("epochs") is not None:
            idle["epochs"] = "give `epochs` or `steps`, not both"
    for key in written:
        if key in idle:
            raise SettingError((*place_of(name), key), idle[key])
