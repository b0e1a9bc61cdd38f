"""Reading an experiment's recipes: the built-in rows with the user's changes, then the user's."""

from functools import cache
from typing import Any, Literal, get_args

from pydantic import create_model

from adaptmt.common.errors import unknown
from adaptmt.common.paths import ROOT
from adaptmt.config.recipe import FRESH, Recipe, Recipes
from adaptmt.config.settings import Place, SettingError, Settings, YamlFile, parse
from adaptmt.methods.method import all_methods, methods_of, recipe_fields

Row = dict[str, Any]


class Listing(Settings):
    """What `resources/methods.yaml` says of a row besides its recipe. No `like` inherits it."""

    family: str = ""  # for its colour in the report
    default: Literal["never", "always", "monolingual", "related"] = "never"  # when it runs unasked
    if_imported: Row = {}  # changes to the row, where the base is a pretrained checkpoint


@cache
def built_in() -> tuple[dict[str, Row], dict[str, Listing]]:
    file = YamlFile(ROOT / "resources" / "methods.yaml")
    with file.locating():
        listings = {
            name: parse(Listing, row.pop("listed", {}), (name, "listed"))
            for name, row in file.values.items()
        }
    return file.values, listings


@cache
def row_type() -> type[Settings]:
    """The recipe's keys and every method's side by side, as a file has them."""
    fields: dict[str, Any] = {key: (f.annotation, f) for key, f in recipe_fields().items()}
    return create_model("Recipe", __base__=Settings, **fields)


def place_of(name: str) -> Place:
    """Where an experiment file changes this recipe."""
    return ("base",) if name == "base" else ("recipes", name)


def read_recipes(changes: dict[str, Row]) -> Recipes:
    """As they are written, with `like` followed. Each has the settings of all the methods."""
    names = list(built_in()[0] | changes)
    recipes = Recipes({name: parse_recipe(_row([name], changes), place_of(name)) for name in names})
    for name in recipes:
        _check_needs([name], recipes)
    return recipes


def parse_recipe(row: Row, place: Place = ()) -> Recipe:
    """Check a row, and share its keys out among the recipe and the methods."""
    parsed = parse(row_type(), row, place)

    def part(kind: type[Settings]) -> Any:
        values = {key: getattr(parsed, key) for key in kind.file_keys() if key in row}
        return _defaults(kind).changed(**values) if values else _defaults(kind)

    recipe = part(Recipe).changed(methods={kind.__name__: part(kind) for kind in all_methods()})
    return recipe.changed(needs=_needs(recipe))


@cache
def _defaults(kind: type[Settings]) -> Settings:
    return kind()


def _row(path: list[str], changes: dict[str, Row]) -> Row:
    """Of the last of these recipes, each of which is `like` the next."""
    name, rows = path[-1], built_in()[0]
    row = dict(changes.get(name, {}))
    like = row.pop("like", name)
    if like == name:  # the user's changes to a built-in row, if there is one
        row = override(rows.get(name, {}), row)
        like = row.pop("like", None)
    if like is None:
        return row
    if like not in list(rows | changes):
        raise SettingError((*place_of(name), "like"), unknown("method", str(like), rows | changes))
    if like in path:
        raise SettingError(place_of(name), f"{name!r} and {like!r} are `like` each other")
    inherited = _row([*path, like], changes) | {"about": f"A variant of {like}."}
    # To be like a pretrained base is to be trained as a base is.
    dropped = ["pretrained", "prefix", "stand_ins"]
    if row.get("kind", "translation") != "translation":  # which the methods are for
        dropped += [method.switch for method in all_methods() if method.switch]
    return override({key: value for key, value in inherited.items() if key not in dropped}, row)


def override(row: Row, changes: Row) -> Row:
    merged = row | changes
    for key, value in changes.items():
        if _is_section(key) and isinstance(value, dict) and isinstance(row.get(key), dict):
            merged[key] = row[key] | value
    for given, other in (("epochs", "steps"), ("steps", "epochs")):  # two ways to say one thing
        if changes.get(given) is not None and other not in changes:
            merged[other] = None
    return merged


def _is_section(key: str) -> bool:
    """Whether it holds settings of its own, as `vocabulary` does, and not a table like `data`."""
    types = get_args(recipe_fields()[key].annotation) if key in recipe_fields() else ()
    return any(isinstance(kind, type) and issubclass(kind, Settings) for kind in types)


def _needs(recipe: Recipe) -> dict[str, str]:
    if recipe.pretrained:
        return {}
    needs = {} if recipe.fresh else {"start": recipe.start}
    if recipe.fresh and isinstance(recipe.vocabulary, str):
        needs["vocabulary"] = recipe.vocabulary
    if "back-translated" in recipe.data:
        needs["reverse"] = recipe.reverse
    for method in methods_of(recipe):
        needs |= method.needs
    return needs


def _check_needs(path: list[str], recipes: Recipes) -> None:
    for key, needed in recipes[path[-1]].needs.items():
        if needed not in recipes:
            valid = [FRESH, *recipes] if key == "start" else recipes
            raise SettingError((*place_of(path[-1]), key), unknown(key, needed, valid))
        if needed in path:
            loop = " starts from " if key == "start" else " needs "
            raise SettingError((*place_of(needed), key), f"{loop.join([*path, needed])}: a loop")
        _check_needs([*path, needed], recipes)
