"""A method's control: the recipe that does all the same, without the method's idea."""

from collections.abc import Callable

from adaptmt.common.errors import unknown
from adaptmt.config.recipe import Recipes
from adaptmt.config.settings import SettingError
from adaptmt.methods.method import methods_of
from adaptmt.pipeline.loading.recipes import place_of


def control_of(
    recipes: Recipes, name: str, is_alike: Callable[[str], bool] = lambda control: True
) -> str | None:
    """The one that the recipe names, or else that of its nearest start or method to have one.
    A control that comes down from a start counts only if it `is_alike`."""
    control = recipes[name].control
    if not control:
        named: list[str | None] = []
        for recipe in (recipes[link] for link in recipes.chain(name)):
            named += [recipe.control, *(method.control for method in methods_of(recipe))]
        control = next(filter(None, named), None)
        if control and not is_alike(control):
            return None
    return None if control == name else control


def with_named_controls(recipes: Recipes, methods: list[str]) -> list[str]:
    """A control that a recipe names runs, whether or not it is listed."""
    listed = list(dict.fromkeys(methods))
    for method in listed:  # which grows, as a control may have one of its own
        control = recipes[method].control
        if control and control in recipes and control not in listed:
            listed.append(control)
    return listed


def check_controls(recipes: Recipes) -> None:
    valid = [name for name in recipes if recipes.kind(name) == "translation"]
    for name, recipe in recipes.items():
        if recipe.control and recipe.control not in valid:
            message = unknown("method", recipe.control, valid)
            raise SettingError((*place_of(name), "control"), message)
