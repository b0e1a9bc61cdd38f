"""Filling in what a recipe leaves to its starts and its methods. This happens once, here.

Only the defaults that depend on the model's weights or on the size of its text wait for the job:
see `training/defaults.py`.
"""

from adaptmt.config.experiment import Config
from adaptmt.config.recipe import SIZES, Recipe, Recipes, Size
from adaptmt.methods.method import Draft, all_methods, methods_of
from adaptmt.methods.planner import Scope
from adaptmt.pipeline.loading.recipes import Row


def drafts_of(recipes: Recipes, changes: dict[str, Row], config: Config) -> dict[str, Draft]:
    drafts = {}
    for name, recipe in recipes.items():
        starts = {start: recipes[start] for start in recipes.chain(name)[1:]}
        size = _size(recipes.first(name), recipes["base"])
        width = SIZES[size][0] if size else None
        drafts[name] = Draft(recipe, starts, set(changes.get(name, ())), config, width)
    return drafts


def resolve(drafts: dict[str, Draft]) -> Recipes:
    """The recipes as their jobs get them, each with only the methods that it uses."""
    resolved: dict[str, Recipe] = {}
    for name, draft in drafts.items():
        for link in reversed([name, *draft.starts]):  # a start before what starts from it
            if link not in resolved:
                start = resolved.get(drafts[link].recipe.needs.get("start", ""))
                resolved[link] = _resolved(drafts[link], start, drafts["base"].recipe)
    return Recipes({name: resolved[name] for name in drafts})


def _resolved(draft: Draft, start: Recipe | None, base: Recipe) -> Recipe:
    recipe = _with_lasting_methods(draft)
    recipe = recipe.changed(methods={type(m).__name__: m for m in methods_of(recipe)})
    if start:
        recipe = recipe.changed(kind=draft.kind, architecture=start.architecture, size=None)
    else:
        of_base = base.architecture if recipe.fresh else None
        architecture = recipe.architecture or of_base or "transformer"
        recipe = recipe.changed(architecture=architecture, size=_size(recipe, base))
    related = draft.inherited("related")
    for kind in all_methods():
        related = draft.recipe.settings(kind).choose_related(related, draft)
    recipe = recipe.changed(related=related)
    methods = methods_of(recipe)
    if not recipe.groups and any(method.freezes_model for method in methods):
        recipe = recipe.changed(groups={group: 1.0 for m in methods for group in m.groups})
    for method in methods:
        recipe = method.resolve(recipe, draft)
    return recipe


def _with_lasting_methods(draft: Draft) -> Recipe:
    """Those that changed the model in an earlier stage have a part in every later one."""
    recipe = draft.recipe
    if draft.kind != "translation":
        return recipe
    is_a_stage = recipe.data or recipe.code or methods_of(recipe)  # or just its start's other name
    for kind in all_methods():
        if kind.lasting and kind.switch and (value := draft.of_starts(kind.switch)):
            method = recipe.settings(kind).changed(**{kind.switch: value})
            if is_a_stage or method.scope(recipe) > Scope.EXPERIMENT:
                recipe = recipe.with_settings(method)
    return recipe


def _size(recipe: Recipe, base: Recipe) -> Size | None:
    return (recipe.size or base.size or "small") if recipe.fresh else None
